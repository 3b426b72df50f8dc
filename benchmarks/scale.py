"""Wall time and peak memory of the workflow and of a study, as whole processes."""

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
EXAMPLES = ROOT / "config/examples"
NASHFAIR = [sys.executable, "-c", "from nashfair.cli import main; main()"]
IMPORTS = "import pandas, scipy.optimize, matplotlib.pyplot, jinja2"
SUMMARY = "import sys, nashfair; nashfair.Study.from_config(sys.argv[1], 'loans').summary"


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def awaited(process: subprocess.Popen) -> tuple[int, float, float]:
    """Its status, its CPU seconds, and the peak megabytes of its largest process."""
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return status, usage.ru_utime + usage.ru_stime, megabytes


def timed(command: list, folder: Path) -> Run:
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        status, cpu, megabytes = awaited(
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        )
    if status:
        sys.exit((folder / "log").read_text())
    return Run(time.perf_counter() - start, cpu, megabytes)


def shown(what: str, run: Run) -> Run:
    times = f"{run.seconds:.1f} s | {run.cpu_seconds:.1f} s"
    print(f"| {what} | {times} | {run.megabytes:,.0f} MB |", flush=True)
    return run


def measure(what: str, folder: Path, *targets: str, **config) -> Run:
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", *targets]
    return shown(what, timed([*command, "--cores", "4", "--configfile", "config.yaml"], folder))


def at_most(what: str, value: float, target: float) -> str:
    return (
        f"{what}: {value:,.1f}. The target is at most {target:,}{' (MISSED)' * (value > target)}."
    )


def workflow(folder: Path) -> list[str]:
    whole = measure("`all`, once the data is there", folder, "all")
    idle = measure("`all` again, with nothing to do", folder, "all")
    shutil.rmtree(folder / "results")
    figures = measure("Figures 1 to 4 alone", folder, *(f"figure{k}" for k in (1, 2, 3, 4)))
    return [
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


def study(folder: Path) -> list[str]:
    """The guide's study. The three commands take turns, and each counts by its quickest run."""
    timed([sys.executable, EXAMPLES / "make_lending.py"], folder)
    guide = str(EXAMPLES / "loans.yaml")
    commands = {
        "Importing the libraries alone": [sys.executable, "-c", IMPORTS],
        "`nashfair report` on the guide's study": [*NASHFAIR, "report", "--cores", "2", guide],
        "`Study(...).summary` on the same": [sys.executable, "-c", SUMMARY, guide],
    }
    turns = [{what: timed(each, folder) for what, each in commands.items()} for _ in range(5)]
    imports, whole, summary = (shown(what, min(t[what] for t in turns)) for what in commands)
    return [
        at_most("The report's time over the imports'", whole.seconds / imports.seconds, 6),
        at_most("The summary's time over the imports'", summary.seconds / imports.seconds, 2.5),
    ]


def report(folder: Path) -> list[str]:
    command, runs = [*NASHFAIR, "report", "--cores", "2", EXAMPLES / "lending.yaml"], []
    for rows in (100_000, 1_000_000):
        timed([sys.executable, EXAMPLES / "make_lending.py", "--rows", str(rows)], folder)
        runs.append(shown(f"`nashfair report` on {rows:,} scored rows", timed(command, folder)))
    small, large = runs
    return [
        f"Ten times the rows take {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU.",
        at_most("The large report's megabytes", large.megabytes, 1000),
    ]


ROWS = {runs.__name__: runs for runs in (workflow, populations, study, report)}


def main(data: Path, names: list[str]) -> None:
    print("\n| Run | Wall time | CPU time | Largest job |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(data, Path(scratch, "data"))
        findings = [line for name in names for line in ROWS[name](Path(scratch))]
    print("", *findings, sep="\n")
