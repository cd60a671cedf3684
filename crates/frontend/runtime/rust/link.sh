#!/bin/sh
# Stands in for rustc's linker. It writes its arguments to the output, with a null byte after each. rustc removes
# its objects afterwards, so they are copied, and the copies are named in their place.
set -eu
previous=
for word; do
  [ "$previous" = -o ] && output=$word
  previous=$word
done
count=0
# shellcheck disable=SC2094 # The loop only compares the name.
for word; do
  case $word in
    *.rcgu.o)
      count=$((count + 1))
      cp -- "$word" "$output.$count.o"
      printf '%s\0' "$output.$count.o"
      ;;
    *.o | "$output") ;;
    *) printf '%s\0' "$word" ;;
  esac
done >"$output"
