# Sourced by the set-up scripts, which set $python.

# hold_lock FILE: wait until no other set-up holds FILE, then hold it until the next call or the end of the script.
hold_lock() {
    mkdir -p "$(dirname "$1")"
    exec 9> "$1"
    "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' # macOS has no flock command
}

# install_once FOLDER PIP_ARGUMENT...: make a Python environment there, unless it is complete or another set-up does it.
install_once() {
    [ -e "$1/complete" ] || hold_lock "$1.lock"
    [ ! -e "$1/complete" ] || return 0
    target=$1
    shift
    echo "Installing locked dependencies into $target. This takes a few minutes, once." >&2
    "$python" -m venv --clear "$target" >&2
    "$target/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps "$@" >&2
    touch "$target/complete"
}
