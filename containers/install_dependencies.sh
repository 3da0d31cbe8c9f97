#!/bin/sh
# Install Python and the locked dependencies into a folder. Usage: install_dependencies.sh cpu|cuda PREFIX
set -eu
variant=$1 prefix=$2
locks=$(dirname "$0")/../locks
scratch=$(mktemp -d)
export SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt MAMBA_ROOT_PREFIX="$scratch/mamba" PIP_NO_CACHE_DIR=1

# pip's torch for Linux needs 3 GB of CUDA libraries and conda-forge's does not, so a conda client is fetched through pip.
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet py-rattler==0.30.2
"$scratch/venv/bin/python" - "$scratch" <<'PY'
import asyncio, pathlib, sys
import rattler

async def fetch(scratch):
    records = await rattler.solve(["conda-forge"], ["micromamba=2"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, scratch / "client", cache_dir=scratch / "cache", show_progress=False)

asyncio.run(fetch(pathlib.Path(sys.argv[1])))
PY
mamba() { "$scratch/client/bin/micromamba" "$@" --yes --prefix "$prefix" --channel conda-forge; }

# Nextflow measures a task with ps.
case $variant in
    cpu)
        mamba create --file "$locks/conda.yml"
        mamba install --freeze-installed procps-ng
        ;;
    cuda)
        mamba create python=3.14 pip procps-ng
        "$prefix/bin/pip" install --quiet --no-deps --requirement "$locks/runtime.txt"
        ;;
    *)
        echo "VARIANT is '$variant'. Choose cpu or cuda." >&2
        exit 2
        ;;
esac
"$prefix/bin/pip" check

rm -rf "$scratch" "$prefix/include" "$prefix/share/doc" "$prefix/share/man"
find "$prefix" -name '*.a' -delete
# The image is read-only, so what is not compiled now would be compiled again in every task.
"$prefix/bin/python" -m compileall -qq -j 0 -x /tests/ "$prefix/lib/python3.14" || true
