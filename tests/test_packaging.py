"""The wheel, and setting up twice at once."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_the_notice_of_every_table(tmp_path):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        (notice,) = (wheel.read(name).decode() for name in wheel.namelist() if "licenses/" in name and "NOTICE" in name)
        tables = {Path(name).name for name in wheel.namelist() if "/data/" in name} - {"NOTICE"}
    assert {table for table in tables if table not in notice} == set()
    assert "atlas.npz" in tables and "CC BY-SA 3.0" in notice and "CC BY 4.0" in notice


def test_of_two_set_ups_at_once_one_installs_and_the_other_waits(tmp_path):
    """This Python only notes its installs, and each is slow enough for the other set-up to start."""
    python = tmp_path / "python"
    python.write_text(f"""#!/bin/sh
case $2 in
    venv) rm -rf "$4"; mkdir -p "$4/bin"; cp "$0" "$4/bin/python" ;;
    pip) sleep 0.5; echo installed >> '{tmp_path}/installs' ;;
    *) exec '{sys.executable}' "$@" ;;
esac
""")
    python.chmod(0o755)
    environment = os.environ | {"PYTHON": str(python), "SCOIGET_CACHE": str(tmp_path / "cache")}
    set_ups = [subprocess.Popen([ROOT / "galaxy/testing/install.sh", "planemo"], env=environment) for _ in range(2)]
    assert [set_up.wait() for set_up in set_ups] == [0, 0]
    assert (tmp_path / "installs").read_text() == "installed\n"
