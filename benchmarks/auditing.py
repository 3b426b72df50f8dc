"""`nashfair audit` beside importing pandas and Matplotlib and reading the file."""

import sys
import tempfile

from benchmarks.deciding import used
from benchmarks.scale import NASHFAIR

#: In a process of its own, since a child's peak memory is never below its parent's.
MAKE = """
import numpy as np, pandas as pd
rng, rows = np.random.default_rng(0), 10**6
races = ["White", "Black", "Asian", "Hispanic", "Native American", "Not available"]
race = rng.choice(6, rows, p=[0.55, 0.15, 0.08, 0.14, 0.01, 0.07])
pd.DataFrame({
    "race": np.array(races)[race],
    "sex": rng.choice(["Female", "Male", "Not available"], rows, p=[0.45, 0.5, 0.05]),
    "age": rng.choice(["under 25", "25 to 44", "45 to 61", "62 or over"], rows),
    "action": np.where(rng.random(rows) < 0.7 - 0.04 * race, "approved", "denied"),
}).to_csv("decisions.csv", index=False)
"""
FLOOR = "import pandas, matplotlib.figure; pandas.read_csv('decisions.csv')"
OPTIONS = "decisions.csv --decision action --granted approved --groups race sex age --unknown"


def main() -> None:
    pair = [*NASHFAIR, "audit", *OPTIONS.split(), "Not available"], [sys.executable, "-c", FLOOR]
    with tempfile.TemporaryDirectory() as folder:
        used([sys.executable, "-c", MAKE], folder)
        turns = [[used(command, folder) for command in pair] for _ in range(3)]
    (ours, megabytes), (floor, _) = map(min, zip(*turns, strict=True))
    what, missed = "A million rows by three attributes, with the page", ours > 3 * floor
    print("\n| `nashfair audit` | Our time | Imports and reading | Ratio | Target |")
    print("| --- " * 5 + "|")
    target = "at most 3" + " (MISSED)" * missed
    print(f"| {what} | {ours:.2f} s | {floor:.2f} s | {ours / floor:.2f} | {target} |")
    print(f"\nIt needs {megabytes:,.0f} MB. The target is under 1,000.")
