#!/bin/sh
# Double-click to open Stepglass. The first start needs a terminal, for progress and a password.
here=$(dirname "$(readlink -f "$0")")
if [ ! -t 0 ] && [ $# -eq 0 ] && [ ! -e "$here/../.venv/installed.txt" ]; then
    if [ -n "$DISPLAY$WAYLAND_DISPLAY" ] && command -v x-terminal-emulator >/dev/null; then
        exec x-terminal-emulator -e sh -c 'python3 "$0" || read -r _' "$here/start.py"
    fi
fi
exec python3 "$here/start.py" "$@"
