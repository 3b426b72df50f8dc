"""`nashfair decide` and `monitor` beside what pandas alone takes, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scale import NASHFAIR, ROOT, at_most, awaited

RULE, BOOK = "results/studies/loans/rule.json", "data/synthetic_loans.csv"
#: Reading the result back is off the clock.
PANDAS = """
import sys, time, pandas as pd
result = pd.read_csv("decided.csv")
start = time.process_time()
pd.read_csv(sys.argv[1])
result.to_csv("copy.csv", index=False)
print(time.process_time() - start)
"""
#: A million cases with twelve inputs, and a rule that gives reasons, fitted on the first of them.
INPUTS = """
import numpy as np, pandas as pd, nashfair
rng, rows = np.random.default_rng(0), 1_000_000
book = pd.DataFrame(rng.normal(size=(rows, 8)).round(3)).add_prefix("x")
book = book.assign(home=rng.choice(["own", "rent"], rows), job=rng.choice(list("abcde"), rows))
book = book.assign(income=rng.integers(20_000, 90_000, rows), amount=rng.integers(500, 9_000, rows))
features, book["sex"] = list(book), np.where(book["x0"] + rng.normal(size=rows) > 0, "f", "m")
book.to_csv("inputs.csv", index=False)
past = book.head(20_000)
past = past.assign(paid=past.iloc[:, :8].sum(axis=1) / 2 + 2 > rng.logistic(size=len(past)))
nashfair.Study(
    past, outcome={"column": "paid", "good": True}, groups=["sex"], features=features,
    model="logistic", splits=1, limits={"grant_rate": 0.3, "impact_ratio": 0.8},
    utilities={"lending": {"amount": "amount", "income": "income", "interest": 0.1, "loss": 0.6}},
).rule.save("inputs.json")
"""
#: The log gains a date, and an outcome for each grant.
LOG = """
import numpy as np, pandas as pd
log, rng = pd.read_csv("decided.csv", dtype=str), np.random.default_rng(0)
paid = pd.Series(rng.random(len(log)) < log["probability"].astype(float), dtype=str)
days = (np.datetime64("2024-01-01") + np.arange(len(log)) * 366 // len(log)).astype(str)
log.assign(applied=days, paid=paid.where(log["decision"] == "1")).to_csv("log.csv", index=False)
"""
READ_LOG = "import pandas, matplotlib.pyplot; pandas.read_csv('log.csv')"


def used(command, folder, statuses=(0,)) -> tuple[float, float]:
    """A command's CPU seconds and peak megabytes."""
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    status, seconds, megabytes = awaited(process)
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(f"{command} failed.")
    return seconds, megabytes


def monitoring(folder, rule: str, what: str) -> Iterator[str]:
    """Of the million decisions just made. The floor is the CPU time of `READ_LOG`."""
    used([sys.executable, "-c", LOG], folder)
    monitor = [*NASHFAIR, "monitor", rule, "log.csv"]
    commands = [sys.executable, "-c", READ_LOG], monitor, [*monitor, "--by", "applied"]
    turns = [[used(command, folder, statuses=(0, 3)) for command in commands] for _ in range(3)]
    (floor, _), plain, by = map(min, zip(*turns, strict=True))
    for name, (seconds, megabytes), most in (("`monitor`", plain, 3), ("`monitor --by`", by, 4)):
        yield at_most(f"{name} with {what}, in times the floor", seconds / floor, most)
        yield at_most(f"{name} with {what}, in MB", megabytes, 1000)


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
        used([sys.executable, "-c", INPUTS], folder)
        megabytes, watched = 0.0, []
        for what, rule, table in (
            ("a score", RULE, BOOK),
            ("12 inputs", "inputs.json", "inputs.csv"),
        ):
            ours, peak = used([*NASHFAIR, "decide", rule, table, "-o", "decided.csv"], folder)
            theirs = subprocess.check_output([sys.executable, "-c", PANDAS, table], cwd=folder)
            name = f"A million rows with {what} and their reasons, against reading and writing them"
            rows[name], megabytes = [ours, float(theirs)], max(megabytes, peak)
            watched += monitoring(folder, rule, what)

    print("\n| `nashfair decide` | Our time | pandas | Ratio | Target |\n" + "| --- " * 5 + "|")
    for what, (ours, theirs) in rows.items():
        missed = " (MISSED)" * (ours > 2 * theirs)
        print(
            f"| {what} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} | at most 2{missed} |"
        )
    print(f"\nA million rows need {megabytes:,.0f} MB. The target is under 1,000.")
    print("", *watched, sep="\n")
