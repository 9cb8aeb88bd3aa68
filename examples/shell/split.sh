#!/bin/sh
# Splits the penguins by year into the folders small, large and holdout: split.sh DIR
set -eu
table="$(dirname "$0")/../penguins.csv"
mkdir -p "$1/small" "$1/large" "$1/holdout"
grep -E '(year|2007)$' "$table" > "$1/small/penguins.csv"
grep -E '(year|2007|2008)$' "$table" > "$1/large/penguins.csv"
grep -E '(year|2009)$' "$table" > "$1/holdout/penguins.csv"
