"""Wall time and peak memory of the real workflow, on large inputs."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from nashfair.cli import workflow_root

ROOT = workflow_root()
SIMULATION = "results/tables/simulation.csv"


def measure(what: str, folder: Path, *targets: str, **config) -> float:
    """Run Snakemake. Print the wall time, and the peak memory of its largest process."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", *targets]
    command += ["--cores", "4", "--configfile", "config.yaml"]
    start = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit((folder / "log").read_text())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"| {what} | {seconds:.1f} s | {megabytes:,.0f} MB |", flush=True)
    return seconds


def main(data: Path) -> None:
    print("\n| Run | Wall time | Largest job |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(data, folder / "data")
        whole = measure("`all`, once the data is there", folder, "all")
        idle = measure("`all` again, with nothing to do", folder, "all")
        shutil.rmtree(folder / "results")
        figures = measure("Figures 1 to 4 alone", folder, *(f"figure{k}" for k in (1, 2, 3, 4)))

        for replicates in (10_000, 100_000):
            config = {"simulation": {"replicates": replicates}, "shards": {"replicates": 10_000}}
            again = ("--forcerun", "simulate")
            measure(f"{replicates:,} replicates", folder, SIMULATION, *again, **config)
        for people in (100_000, 1_000_000):
            simulation = {"population": people, "replicates": 1}
            measure(f"One population of {people:,}", folder, SIMULATION, simulation=simulation)

        study, seconds = yaml.safe_load((ROOT / "config/examples/lending.yaml").read_text()), []
        for rows in (100_000, 1_000_000):
            script = [sys.executable, ROOT / "config/examples/make_lending.py", "--rows", str(rows)]
            subprocess.run(script, cwd=folder, check=True)
            report = "results/studies/synthetic_loans/report.html"
            seconds.append(measure(f"A report on {rows:,} scored rows", folder, report, **study))
    print(f"\n`all` takes {whole / idle:.0f} times a run with nothing to do.")
    print(f"The figures take {figures / idle:.0f} times that run.")
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long.")
