"""CPU time beside the peers', in one process and on one thread."""

import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

from benchmarks import work
from nashfair.scores.rates import Confusion

warnings.simplefilter("ignore")
logging.disable(logging.WARNING)  # the peers announce each optional package that they lack
from benchmarks import peers  # noqa: E402

MILLION = 1_000_000
#: These peers take long and are far behind, so their rows are not run again without AVX-512.
NATIVE_ONLY = ("fairlearn", "metrics")


def timed(*jobs, repeats: int = 5):
    """Each job's least CPU time, and its result. They take turns, so all meet the same load."""
    least, results = [np.inf] * len(jobs), [None] * len(jobs)
    for _ in range(repeats):
        for place, job in enumerate(jobs):
            start = time.process_time()
            results[place] = job()
            least[place] = min(least[place], time.process_time() - start)
    return least, results


def faster(what: str, ours: float, peer: str, theirs: float, target: float) -> None:
    ratio = theirs / ours
    row(
        what, ours, peer, theirs, f"{ratio:.1f} times faster", f"at least {target}", ratio >= target
    )


def within(what: str, ours: float, floor: str, theirs: float, target: float) -> None:
    ratio = ours / theirs
    row(
        what,
        ours,
        floor,
        theirs,
        f"{ratio:.1f} times as long",
        f"at most {target}",
        ratio <= target,
    )


def row(what: str, ours: float, peer: str, theirs: float, ratio: str, target: str, met: bool):
    target += "" if met else " (MISSED)"
    print(f"| {what} | {ours:.3f} s | {peer} | {theirs:.3f} s | {ratio} | {target} |", flush=True)


def gap(rows: work.Rows, granted) -> float:
    return float(Confusion.tally(granted == 1, rows.y == 1, rows.group, 2).gap)


def impact(rows: work.Rows, granted) -> float:
    rates = np.bincount(rows.group, granted) / np.bincount(rows.group)
    return rates.min() / rates.max()


def nwp(data: Path) -> None:
    rows = work.Rows.draw(MILLION)
    rivals = {
        "error-parity": peers.error_parity(rows),
        "OxonFair": peers.oxon(rows, gap(rows, work.nwp(rows, balanced=True)())),
        "AIF360": peers.aif360(rows),
    }
    (ours, *others), _ = timed(work.nwp(rows), *rivals.values())
    for peer, theirs in zip(rivals, others, strict=True):
        faster("NWP", ours, peer, theirs, 5)


def fairlearn(data: Path) -> None:
    rows = work.Rows.draw(MILLION)
    (ours, theirs), _ = timed(work.nwp(rows), peers.fairlearn(rows), repeats=2)
    faster("NWP", ours, "fairlearn ThresholdOptimizer", theirs, 60)


def balanced(data: Path) -> None:
    rows = work.Rows.draw(MILLION)
    job = work.nwp(rows, balanced=True)
    (ours, theirs), decisions = timed(job, peers.oxon(rows, gap(rows, job())))
    own, other = (gap(rows, granted) for granted in decisions)
    faster(f"Balanced NWP, gap {own:.4f}", ours, f"OxonFair, gap {other:.4f}", theirs, 1)


def pleiss(data: Path) -> None:
    rows = work.Rows.draw(MILLION)
    (ours, theirs), rates = timed(work.pleiss(rows), peers.aif360(rows))
    np.testing.assert_allclose(*rates, atol=1e-9)
    faster("Pleiss", ours, "AIF360, same mix rates", theirs, 5)


def metrics(data: Path) -> None:
    rows = work.Rows.draw(10_000)
    with tempfile.TemporaryDirectory() as folder:
        (ours,), _ = timed(work.group_metrics(rows, Path(folder), 1000))
    (theirs,), _ = timed(peers.metric_frame(rows, 100), repeats=1)
    faster("Group metrics, 1,000 resamples", ours, "fairlearn MetricFrame, only 100", theirs, 100)


def programme(data: Path) -> None:
    rows = work.Rows.draw(100_000)
    (ours, theirs), ((value, _), best) = timed(work.optimal(rows), peers.programme(rows), repeats=3)
    np.testing.assert_allclose(value, best, rtol=1e-6)
    faster("Optimal rule, 100,000 rows", ours, "the full programme, same optimum", theirs, 20)


def optimal(data: Path) -> None:
    rows = work.Rows.draw(MILLION)
    peer = peers.oxon_impact(rows, work.LIMITS.impact_ratio)
    (ours, theirs), ((_, granted), their_grants) = timed(work.optimal(rows), peer)
    own, other = impact(rows, granted), impact(rows, their_grants)
    faster(f"Optimal rule, impact ratio {own:.2f}", ours, f"OxonFair, {other:.2f}", theirs, 1)


def groups(data: Path) -> None:
    (many, two), _ = timed(*(work.optimal(work.Rows.draw(MILLION, count)) for count in (100, 2)))
    within("Optimal rule, 100 groups", many, "the same in 2 groups", two, 5)


def more_groups(data: Path) -> None:
    tables = [work.Rows.draw(100_000, count) for count in (500, 50)]
    for limits in work.MIXES:
        (many, few), _ = timed(*(work.optimal_fit(rows, limits) for rows in tables), repeats=3)
        within(f"Optimal fit, 500 groups, {', '.join(limits.given)}", many, "50 groups", few, 12)


def safest(data: Path) -> None:
    rows, tables = work.Rows.draw(MILLION), [work.Rows.draw(100_000, count) for count in (500, 50)]
    for limits in work.MIXES[0], work.MIXES[1], work.MIXES[3]:
        name, cutoffs = ", ".join(limits.given), replace(limits, safest_first=True)
        (own, other), _ = timed(*(work.optimal_fit(rows, k) for k in (cutoffs, limits)), repeats=3)
        within(f"Safest-first fit, {name}", own, "the fit by gain", other, 1.5)
        (many, few), _ = timed(*(work.optimal_fit(each, cutoffs) for each in tables), repeats=2)
        within(f"Safest-first fit, 500 groups, {name}", many, "50 groups", few, 15)


def confidence(data: Path) -> None:
    rows = work.Rows.draw(100_000)
    for limits in work.MIXES[0], work.MIXES[1], work.MIXES[3]:
        jobs = (work.optimal_fit(rows, replace(limits, confidence=c)) for c in (0.95, None))
        (sure, plain), _ = timed(*jobs)
        within(f"Optimal fit with confidence, {', '.join(limits.given)}", sure, "without", plain, 3)


def simulation(data: Path) -> None:
    pair = (work.simulation(data, 10_000), work.random_numbers(6_000_000))
    (ours, floor), _ = timed(*pair, repeats=20)
    within("NWP simulation, 6 million decisions", ours, "its random numbers alone", floor, 4)


ROWS = {
    contest.__name__: contest
    for contest in (
        nwp,
        fairlearn,
        balanced,
        pleiss,
        metrics,
        programme,
        optimal,
        groups,
        more_groups,
        safest,
        confidence,
        simulation,
    )
}


def avx512() -> list[str]:
    """The kinds of AVX-512 code that NumPy is using."""
    wide = (name for name in __cpu_dispatch__ if name.startswith(("AVX512", "X86_V4")))
    return [name for name in wide if __cpu_features__[name]]


def table(data: Path, names: list[str]) -> None:
    code = np.lib.introspect.opt_func_info("^log$")["log"]["dd"]["current"]
    print(f"\n{'With' if avx512() else 'Without'} AVX-512 (NumPy's logarithm runs as {code}):\n")
    print("| Work | nashfair | Peer or floor | Its time | Ratio | Target |\n" + "| --- " * 6 + "|")
    for name in names:
        ROWS[name](data)


def main(data: Path, names: list[str]) -> None:
    table(data, names)
    if avx512() and (again := [name for name in names if name not in NATIVE_ONLY]):
        environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": " ".join(avx512())}
        subprocess.run([sys.executable, "-m", __name__, data, *again], env=environment, check=True)


if __name__ == "__main__":
    if avx512():
        sys.exit(f"NPY_DISABLE_CPU_FEATURES did not turn off {', '.join(avx512())}.")
    table(Path(sys.argv[1]), sys.argv[2:])
