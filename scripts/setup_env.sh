#!/bin/sh
# Make .venv, which runs this checkout's code on the locked dependencies.
# The dependencies (about 6 GB, mostly torch) are installed once for each lock file, in a cache that checkouts share.
set -eu
cd "$(dirname "$0")/.."
python=${PYTHON:-python$(cat .python-version)}
if ! command -v "$python" > /dev/null; then
    echo "$python was not found. Install it with pyenv, uv or conda, or give its path: make PYTHON=/path/to/python" >&2
    exit 1
fi
. scripts/hold_lock.sh

key=$("$python" - <<'PY'
import hashlib, pathlib, sys
if sys.version_info < (3, 14):
    sys.exit(f"scoiget needs Python 3.14, and this is {sys.version.split()[0]}. Try: make PYTHON=python3.14")
lock = pathlib.Path("locks/dev.txt").read_bytes()
print(hashlib.sha256(lock + f"{sys.base_prefix} {sys.version}".encode()).hexdigest()[:12])
PY
)
deps=${SCOIGET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/scoiget}/env-$key

install_once "$deps" --requirement locks/dev.txt
deps=$(cd "$deps" && pwd)

stamp="$deps $PWD $(cat pyproject.toml src/scoiget/__init__.py | cksum)"
[ "$(cat .venv/stamp 2> /dev/null)" != "$stamp" ] || exit 0
hold_lock .venv.lock
if [ -e .venv ] && [ ! -e .venv/stamp ]; then
    echo "$PWD/.venv was not made by this script. Move it away, and run make again." >&2
    exit 1
fi
if [ ! -e .venv/stamp ] || [ "$(cat .venv/stamp)" != "$stamp" ]; then
    rm -rf .venv
    mkdir .venv && touch .venv/stamp
    "$deps/bin/python" -m venv --without-pip .venv
    ln -s "$deps" .venv/deps
    site='import sysconfig; print(sysconfig.get_path("purelib"))'
    "$deps/bin/python" -c "$site" > "$(.venv/bin/python -c "$site")/dependencies.pth"
    .venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
    .venv/bin/python -m compileall -q src
    echo "$stamp" > .venv/stamp
fi
