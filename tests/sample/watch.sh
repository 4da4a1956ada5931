#!/bin/sh
round=0
while :; do
  round=$((round + 1))
  echo "round $round: $(sh test.sh)"
  sleep 1
done
