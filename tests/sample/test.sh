#!/bin/sh
. ./price.sh

if [ "$(total 3 250)" = 750 ]; then
  echo "1 test passed"
else
  echo "3 items at 250 should cost 750, not $(total 3 250)"
  exit 1
fi
