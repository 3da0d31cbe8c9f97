#!/bin/sh
# install.sh NAME: print the folder of a Python environment with locks/NAME.txt, and install it there the first time.
# Galaxy and planemo pin other releases than SCOIGET and each other, so each has its own, in the checkouts' cache.
set -eu
root=$(dirname "$0")/../..
python=${PYTHON:-python$(cat "$root/.python-version")}
lock=$root/locks/$1.txt
. "$root/scripts/hold_lock.sh"

key=$("$python" -c 'import sys; print(sys.base_prefix, sys.version)' | cat - "$lock" | cksum | cut -d' ' -f1)
folder=${SCOIGET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/scoiget}/$1-$key

install_once "$folder" --no-compile --requirement "$lock"
cd "$folder" && pwd
