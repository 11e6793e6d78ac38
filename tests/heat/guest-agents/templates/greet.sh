#!/bin/sh
# The script hook passes a config's inputs, and where its outputs go, as variables.
echo "greeting ${who:?} ✓"
echo 'no news' >&2
printf 'hello %s' "$who" >"${heat_outputs_path:?}.result"
echo "$who" >>"${GREETED:?}"
