"""`nashfair decide` beside what pandas alone takes, each in a process of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scale import ROOT, awaited

NASHFAIR = [sys.executable, "-c", "from nashfair.cli import main; main()"]
RULE, BOOK = "results/studies/loans/rule.json", "data/synthetic_loans.csv"
#: Reading the result back is off the clock.
PANDAS = f"""
import time, pandas as pd
result = pd.read_csv("decided.csv")
start = time.process_time()
pd.read_csv("{BOOK}")
result.to_csv("copy.csv", index=False)
print(time.process_time() - start)
"""


def used(command, folder) -> tuple[float, float]:
    """A command's CPU seconds and peak megabytes."""
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    status, seconds, megabytes = awaited(process)
    if status:
        sys.exit(f"{command} failed.")
    return seconds, megabytes


def main() -> None:
    examples = ROOT / "config/examples"
    make = [sys.executable, examples / "make_lending.py"]
    with tempfile.TemporaryDirectory() as folder:
        used(make, folder)
        used([*NASHFAIR, RULE, "--cores", "2", "--configfile", examples / "loans.yaml"], folder)
        Path(folder, "one.csv").write_text("\n".join(Path(folder, BOOK).read_text().split()[:2]))
        decide = [*NASHFAIR, "decide", RULE, "-o", "decided.csv"]
        pair = ([*decide, "one.csv"], [sys.executable, "-c", "import pandas"])
        turns = [[used(command, folder)[0] for command in pair] for _ in range(7)]
        rows = {"One row, against importing pandas": list(map(min, zip(*turns, strict=True)))}

        used([*make, "--rows", "1000000"], folder)
        ours, megabytes = used([*decide, BOOK], folder)
        theirs = float(subprocess.check_output([sys.executable, "-c", PANDAS], cwd=folder))
        rows["A million rows, against pandas reading them and writing the result"] = [ours, theirs]

    print("\n| `nashfair decide` | Our time | pandas | Ratio | Target |\n" + "| --- " * 5 + "|")
    for what, (ours, theirs) in rows.items():
        missed = " (MISSED)" * (ours > 2 * theirs)
        print(
            f"| {what} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} | at most 2{missed} |"
        )
    print(f"\nA million rows need {megabytes:,.0f} MB. The target is under 1,000.")
