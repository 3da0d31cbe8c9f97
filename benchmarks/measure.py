"""Time each stage and each interface of scoiget, with peak memory, and other tools beside it.

Every row with a memory figure is a whole process, imports included, after a first run that warms the caches. The
memory is that of its largest process. This script imports nothing heavy, since children start as a copy.
"""

import csv
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

CHECKOUT = Path(__file__).resolve().parents[1]
SCOIGET = [sys.executable, "-m", "scoiget"]
CASES = {  # options of `scoiget simulate`
    "small": "--spots 800 --depth 5000",
    "deep": "--spots 3800 --depth 20000",
    "ten-sections": "--spots 3800 --depth 20000 --sections 10",
    "hd-50k": "--hd --spots 50000",
    "hd-500k": "--hd --spots 500000",
    "slide": "--hd --spots 700000 --depth 400 --clones 4",  # then split into 11 million bins of 2 um
}
INTERFACES = ("command", "python", "stages", "nextflow")
PYTHON_RUN = """
import sys
from scoiget.stages.run import run
run(sys.argv[4:], sys.argv[1], report=sys.argv[2] == "True", threads=int(sys.argv[3]))
"""
ESTIMATE = r"about (\d+) (\w+) on two cores, and about ([\d.]+) GB"
RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # macOS counts bytes, Linux KiB


@dataclass(frozen=True)
class Job:
    inputs: list[Path]
    scratch: Path
    threads: int
    report: bool

    @property
    def outdir(self) -> Path:
        return self.scratch / "results"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float | None = None


Rows = Iterator[tuple[str, Cost]]


def measure(command: list, job: Job) -> Cost:
    """Run one process to its end."""
    environment = os.environ | {"OMP_NUM_THREADS": str(job.threads), "PYTHONDONTWRITEBYTECODE": ""}
    log = job.scratch / "log"
    with log.open("w") as file:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, log.read_text(errors="replace")[-1000:])
    return Cost(seconds, usage.ru_maxrss / RSS_PER_MB)


def time_command(job: Job) -> Rows:
    """`scoiget run`, and the stages inside it by its own clock."""
    switch = "--report" if job.report else "--no-report"
    total = measure([*SCOIGET, "run", *job.inputs, "--outdir", job.outdir, switch], job)
    yield "total", total
    timings = json.loads((job.outdir / "summary.json").read_text())["timings"]
    yield from ((stage, Cost(seconds)) for stage, seconds in timings.items())
    yield "imports and other", Cost(total.seconds - sum(timings.values()))
    if job.report:
        measure([*SCOIGET, "check", *job.inputs], job)
        number, unit, gigabytes = re.findall(ESTIMATE, (job.scratch / "log").read_text())[0]
        yield (
            "as `scoiget check` expects",
            Cost(int(number) * (60 if unit == "minutes" else 1), 1000 * float(gigabytes)),
        )


def time_python(job: Job) -> Rows:
    yield "total", measure([sys.executable, "-c", PYTHON_RUN, job.outdir, job.report, job.threads, *job.inputs], job)


def time_stages(job: Job) -> Rows:
    """A process for each stage, as Nextflow and Galaxy run them."""
    files = [job.scratch / f"prepare{index}.h5ad" for index in range(len(job.inputs))]
    costs = {
        "prepare": add_up(
            [
                measure([*SCOIGET, "prepare", path, "-o", file], job)
                for path, file in zip(job.inputs, files, strict=True)
            ]
        )
    }
    for stage in ["integrate", "infer", "call"] + ["evolve", "markers"] * job.report:
        costs[stage] = measure([*SCOIGET, stage, *files, "-o", job.scratch / f"{stage}.h5ad"], job)
        files = [job.scratch / f"{stage}.h5ad"]
    switch = "--report" if job.report else "--no-report"
    costs["export"] = measure([*SCOIGET, "export", *files, "-o", job.outdir, switch], job)
    yield "total", add_up(list(costs.values()))
    yield from costs.items()


def time_nextflow(job: Job) -> Rows:
    sheet = job.scratch / "samplesheet.csv"
    with sheet.open("w", newline="") as file:
        rows = [(f"section{number}", "patient", path) for number, path in enumerate(job.inputs, 1)]
        csv.writer(file).writerows([("sample", "patient", "spaceranger_dir"), *rows])
    launch = ["env", "-C", job.scratch, "nextflow", "run", CHECKOUT, "--input", sheet, "--outdir", job.outdir]
    yield "total", measure([*launch, "--report", str(job.report).lower(), "--threads", job.threads], job)


def time_peer(template: str, job: Job) -> Rows:
    """Another tool's command, with its placeholders filled."""
    job.outdir.mkdir()
    words = [word.replace("{outdir}", str(job.outdir)) for word in shlex.split(template)]
    yield "total", measure([word.replace("{input}", str(job.inputs[0])) for word in words], job)


def add_up(costs: list[Cost]) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs))


def make_inputs(case: str, folder: Path) -> list[Path]:
    if case not in CASES:
        return [Path(case).resolve()]
    subprocess.run([*SCOIGET, "simulate", "-o", folder, *CASES[case].split()], check=True, stdout=subprocess.DEVNULL)
    if case == "slide":
        subprocess.run([sys.executable, CHECKOUT / "benchmarks/slide.py", folder / "section1/outs"], check=True)
        return [folder / "section1/outs/binned_outputs/square_002um"]
    return sorted(folder.glob("section*/outs"))


def print_rows(case: str, tool: str, repeats: list[dict[str, Cost]], ours: float | None) -> None:
    """Median seconds and greatest memory; the ratio is the tool's time over that of `scoiget run`."""
    for step, first in repeats[0].items():
        seconds = [repeat[step].seconds for repeat in repeats]
        median = statistics.median(seconds)
        peak = "" if first.peak_mb is None else f"{max(repeat[step].peak_mb for repeat in repeats):,.0f}"
        ratio = f"{median / ours:.2f}" if ours and step == "total" else ""
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}" if len(seconds) > 1 else ""
        click.echo(f"| {case} | {tool} | {step} | {median:.2f} | {spread} | {peak} | {ratio} |")


@click.command(help=f"CASES are paths to real sections, or simulated inputs: {', '.join(CASES)}.\n\n{__doc__}")
@click.argument("cases", nargs=-1)
@click.option("--interface", "interfaces", type=click.Choice(INTERFACES), multiple=True, help="By default, all.")
@click.option("--peer", "peers", nargs=2, multiple=True, metavar="NAME COMMAND", help="May hold {input} and {outdir}.")
@click.option("--report/--no-report", default=True)
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=1, show_default=True)
@click.option("--warmups", type=click.IntRange(0), default=1, show_default=True)
def main(cases, interfaces, peers, report, threads, repeats, warmups):
    if unknown := [case for case in cases if case not in CASES and not Path(case).exists()]:
        raise click.BadParameter(f"{unknown[0]} is neither a path nor one of {', '.join(CASES)}.")
    timers = {"command": time_command, "python": time_python, "stages": time_stages, "nextflow": time_nextflow}
    tools = {name: timer for name, timer in timers.items() if name in (interfaces or INTERFACES)}
    if "nextflow" in tools and not shutil.which("nextflow"):
        click.echo("Skipping Nextflow, which is not on PATH.", err=True)
        del tools["nextflow"]
    tools |= {name: lambda job, template=template: time_peer(template, job) for name, template in peers}

    click.echo("| Case | Interface or tool | Step | Seconds | Range | Peak MB | Ratio to `scoiget run` |")
    click.echo("|---|---|---|--:|--:|--:|--:|")
    failed = False
    for case in cases or ("small", "deep", "hd-50k"):
        with tempfile.TemporaryDirectory() as data:
            inputs, ours = make_inputs(case, Path(data)), None
            for tool, timer in tools.items():
                found = []
                try:
                    for _ in range(warmups + repeats):
                        with tempfile.TemporaryDirectory() as scratch:
                            found.append(dict(timer(Job(inputs, Path(scratch), threads, report))))
                except (subprocess.CalledProcessError, OSError) as error:
                    failed = True
                    click.echo(f"| {case} | {tool} | failed | | | | |")
                    click.echo(f"{error}\n{getattr(error, 'output', '')}", err=True)
                    continue
                found = found[warmups:]
                if tool == "command":
                    ours = statistics.median(repeat["total"].seconds for repeat in found)
                print_rows(case, tool, found, ours)
    sys.exit(failed)


if __name__ == "__main__":
    main()
