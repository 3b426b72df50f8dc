"""Wall time and peak memory of the real workflow, on large inputs."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from nashfair.bundle import workflow_root

ROOT = workflow_root()
SIMULATION = "results/tables/simulation.csv"
REPORT = "results/studies/synthetic_loans/report.html"
RELEASE = "70685d3"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def awaited(process: subprocess.Popen) -> tuple[int, float, float]:
    """Its status, its CPU seconds, and the peak megabytes of its largest process."""
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return status, usage.ru_utime + usage.ru_stime, megabytes


def measure(what: str, folder: Path, *targets: str, root: Path = ROOT, **config) -> Run:
    """Run the checkout at `root`. Print its times, and the peak memory of its largest process."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", *targets]
    command += ["--cores", "4", "--configfile", "config.yaml"]
    environment = os.environ | {"PYTHONPATH": str(root / "src")}
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        status, cpu, megabytes = awaited(process)
    seconds = time.perf_counter() - start
    if status:
        sys.exit((folder / "log").read_text())
    print(f"| {what} | {seconds:.1f} s | {cpu:.1f} s | {megabytes:,.0f} MB |", flush=True)
    return Run(seconds, cpu, megabytes)


def released(what: str, folder: Path, *targets: str, **config) -> Run:
    """The same for the release, which git supplies, on a copy of the folder's data."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        sys.exit(f"Comparing with the release needs git and commit {RELEASE}.")
    release = Path(tempfile.mkdtemp(dir=folder))
    subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
    shutil.copytree(folder / "data", release / "data", dirs_exist_ok=True)
    return measure(what, release, *targets, root=release, **config)


def workflow(folder: Path) -> list[str]:
    whole = measure("`all`, once the data is there", folder, "all")
    ratio = whole.seconds / released("The release's `all`", folder, "all").seconds
    idle = measure("`all` again, with nothing to do", folder, "all")
    shutil.rmtree(folder / "results")
    figures = measure("Figures 1 to 4 alone", folder, *(f"figure{k}" for k in (1, 2, 3, 4)))
    return [
        f"`all` takes {ratio:.2f} times the release's time. The target is at most 1"
        f"{'' if ratio <= 1 else ' (MISSED)'}.",
        f"`all` takes {whole.seconds / idle.seconds:.0f} times a run with nothing to do.",
        f"The figures take {figures.seconds / idle.seconds:.0f} times that run.",
    ]


def populations(folder: Path) -> list[str]:
    for replicates in (10_000, 100_000):
        config = {"simulation": {"replicates": replicates}, "shards": {"replicates": 10_000}}
        again = ("--forcerun", "simulate")
        measure(f"{replicates:,} replicates", folder, SIMULATION, *again, **config)
    for people in (100_000, 1_000_000):
        simulation = {"population": people, "replicates": 1}
        measure(f"One population of {people:,}", folder, SIMULATION, simulation=simulation)
    return []


def report(folder: Path) -> list[str]:
    """The release gets the same table and study, and each version runs its default methods."""
    study, runs = yaml.safe_load((ROOT / "config/examples/lending.yaml").read_text()), []
    for rows in (100_000, 1_000_000):
        script = [sys.executable, ROOT / "config/examples/make_lending.py", "--rows", str(rows)]
        subprocess.run(script, cwd=folder, check=True)
        runs.append(measure(f"A report on {rows:,} scored rows", folder, REPORT, **study))
    small, large = runs
    growth = f"Ten times the rows take {large.seconds / small.seconds:.1f} times as long."

    before = released("The same report under the release", folder, REPORT, **study)
    ratio, cpu = large.seconds / before.seconds, large.cpu_seconds / before.cpu_seconds
    return [
        growth,
        f"The large report takes {ratio:.2f} times the release's time, and {cpu:.2f} times its CPU "
        f"time. The target is at most 1.5{'' if ratio <= 1.5 else ' (MISSED)'}.",
        f"It needs {large.megabytes:,.0f} MB. The target is under 1,000"
        f"{'' if large.megabytes < 1000 else ' (MISSED)'}.",
    ]


ROWS = {runs.__name__: runs for runs in (workflow, populations, report)}


def main(data: Path, names: list[str]) -> None:
    print("\n| Run | Wall time | CPU time | Largest job |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(data, Path(scratch, "data"))
        findings = [line for name in names for line in ROWS[name](Path(scratch))]
    print("", *findings, sep="\n")
