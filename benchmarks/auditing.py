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
controls = pd.DataFrame(rng.normal(size=(rows, 8)).round(3)).add_prefix("x")
merit = 1 + controls.sum(axis=1) / 2 - 0.2 * race
table = pd.DataFrame({
    "race": np.array(races)[race],
    "sex": rng.choice(["Female", "Male", "Not available"], rows, p=[0.45, 0.5, 0.05]),
    "age": rng.choice(["under 25", "25 to 44", "45 to 61", "62 or over"], rows),
    "action": np.where(rng.logistic(size=rows) < merit, "approved", "denied"),
})
table.to_csv("decisions.csv", index=False)
table = table.join(controls).assign(home=rng.choice(["own", "rent"], rows))
table["job"] = rng.choice(list("abcde"), rows)
table.to_csv("million.csv", index=False)
table.head(10**5).to_csv("tenth.csv", index=False)
"""
FLOOR = "import sys, pandas, matplotlib.figure; pandas.read_csv(sys.argv[1])"
OPTIONS = "--decision action --granted approved --groups race sex age --unknown".split()
AUDIT = [*NASHFAIR, "audit", *OPTIONS, "Not available", "-o", "out"]
CONTROLS = "--controls x0 x1 x2 x3 x4 x5 x6 x7 home job".split()
COMMANDS = [
    [*AUDIT, "decisions.csv"],
    [sys.executable, "-c", FLOOR, "decisions.csv"],
    [*AUDIT, "million.csv", *CONTROLS],
    [sys.executable, "-c", FLOOR, "million.csv"],
    [*AUDIT, "tenth.csv", *CONTROLS],
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        used([sys.executable, "-c", MAKE], folder)
        turns = [[used(command, folder) for command in COMMANDS] for _ in range(3)]
    plain, floor, controlled, wide_floor, tenth = map(min, zip(*turns, strict=True))
    rows = [
        ("By three attributes", plain, "Imports and reading", floor, 3),
        ("With 10 controls and pairs", controlled, "Imports and reading", wide_floor, 10),
        ("The same", controlled, "A tenth of the rows", tenth, 12),
    ]
    print(
        "\n| `nashfair audit`, on a million rows | Our time | Beside | Its time | Ratio | Target |"
    )
    print("| --- " * 6 + "|")
    for what, (ours, _), beside, (theirs, _), most in rows:
        target = f"at most {most}" + " (MISSED)" * (ours > most * theirs)
        cells = what, f"{ours:.2f} s", beside, f"{theirs:.2f} s", f"{ours / theirs:.2f}", target
        print("|", " | ".join(cells), "|")
    print(f"\nIt needs {plain[1]:,.0f} MB, and {controlled[1]:,.0f} MB with the controls.", end=" ")
    print("The targets are under 1,000 and under 1,500.")
