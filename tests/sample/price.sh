# shellcheck shell=sh
# Prices are in cents.

total() {
  echo $(($1 + $2))
}
