#!/bin/sh
# Double-click to open Stepglass.
exec python3 "$(dirname "$0")/start.py" "$@"
