"""Launching the pipeline as a user does: `nextflow run scoiget`, from the parent of a clone of that name."""

import csv
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
FOLDERS = ("assets", "bin", "conf", "locks", "modules", "subworkflows")
FILES = ("main.nf", "nextflow.config", "nextflow_schema.json")
QUIET = {"NXF_OFFLINE": "true", "NXF_DISABLE_CHECK_LATEST": "true", "NXF_ANSI_LOG": "false"}
SBATCH = 'CUDA_VISIBLE_DEVICES=3 SLURM_JOB_GPUS=3 bash "${@: -1}" > .command.log 2>&1; echo "Submitted batch job $$"'


@dataclass(frozen=True)
class Task:
    name: str  # such as "prepare P1.1"
    status: str
    folder: Path
    memory: str  # as asked for, such as "2 GB"
    time: str

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Launch:
    status: int
    text: str
    tasks: list[Task]

    @property
    def ran(self) -> set[str]:
        return {task.name for task in self.tasks if task.status != "CACHED"}

    def find(self, name: str) -> list[Task]:
        """Every attempt at a task."""
        return [task for task in self.tasks if task.name == name]


class Site:
    """A launch folder, with a copy of the pipeline in it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.outdir, self.programs = folder, folder / "my results", folder / "programs"
        for name in FOLDERS:
            shutil.copytree(CHECKOUT / name, folder / "scoiget" / name, symlinks=True)
        for name in FILES:
            shutil.copy(CHECKOUT / name, folder / "scoiget")
        self.programs.mkdir()

    def write_sheet(self, rows: list[dict]) -> Path:
        path = self.folder / "samplesheet.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def write_stub_sheet(self, patients: int) -> Path:
        """Patients P1, P2, ... of one section, whose data a stub run never opens."""
        (self.folder / "outs").mkdir(exist_ok=True)
        return self.write_sheet([{"sample": f"P{n + 1}", "spaceranger_dir": "outs"} for n in range(patients)])

    def add_program(self, name: str, script: str) -> None:
        (self.programs / name).write_text(f"#!/bin/bash\n{script}\n")
        (self.programs / name).chmod(0o755)

    def add_slurm(self) -> None:
        """Stand-ins that run each job at once, on this machine."""
        for name, script in {"sbatch": SBATCH, "squeue": "", "scancel": ""}.items():
            self.add_program(name, script)

    def run(self, *arguments: object, config: str = "") -> Launch:
        (self.folder / "site.config").write_text(f"trace.fields = 'name,status,workdir,memory,time'\n{config}\n")
        trace = self.outdir / "pipeline_info" / "trace.tsv"
        trace.unlink(missing_ok=True)
        command = ["nextflow", "run", "scoiget", "-c", "site.config", "--outdir", self.outdir.name, *arguments]
        environment = os.environ | QUIET | {"PATH": f"{self.programs}:{os.environ['PATH']}"}
        done = subprocess.run(
            list(map(str, command)), cwd=self.folder, env=environment, capture_output=True, text=True, timeout=1200
        )
        text = done.stdout + done.stderr
        print(text[-5000:])  # pytest shows it when the test fails
        rows = [line.split("\t") for line in trace.read_text().splitlines()[1:]] if trace.exists() else []
        tasks = [Task(_shorten(name), status, Path(folder), *asked) for name, status, folder, *asked in rows]
        return Launch(done.returncode, text, tasks)


def _shorten(name: str) -> str:
    stage, tag = re.search(r"SCOIGET_(\w+) \((.*)\)$", name).groups()
    return stage.lower() if stage in ("CHECK", "COHORT") else f"{stage.lower()} {tag}"
