#!/bin/sh
. ./price.sh

echo "Total: $(total "$1" "$2") cents"
