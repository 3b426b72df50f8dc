"""CPU time beside the peers', in one process and on one thread."""

import logging
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks import work
from nashfair.scores.rates import Confusion


def timed(job, repeats: int = 5):
    """The least CPU time of several calls, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result


def faster(what: str, ours: float, peer: str, theirs: float, target: float) -> None:
    ratio = theirs / ours
    row(
        what, ours, peer, theirs, f"{ratio:.1f} times faster", f"at least {target}", ratio >= target
    )


def row(what: str, ours: float, peer: str, theirs: float, ratio: str, target: str, met: bool):
    target += "" if met else " (MISSED)"
    print(f"| {what} | {ours:.3f} s | {peer} | {theirs:.3f} s | {ratio} | {target} |", flush=True)


def main(data: Path) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)  # the peers announce each optional package that they lack
    from benchmarks import peers

    rows = work.Rows.draw(1_000_000)

    def gap(granted) -> float:
        return float(Confusion.tally(granted == 1, rows.y == 1, rows.group, 2).gap)

    print(
        "\n| Work | nashfair | Peer or floor | Its time | Ratio | Target |\n" + "| --- " * 6 + "|"
    )
    balanced, decisions = timed(work.nwp(rows, balanced=True))
    oxon, theirs = timed(peers.oxon(rows, gap(decisions)))
    aif360, their_rates = timed(peers.aif360(rows))
    ours, what = timed(work.nwp(rows))[0], "NWP fit + predict"
    faster(what, ours, "fairlearn ThresholdOptimizer", timed(peers.fairlearn(rows), 2)[0], 60)
    faster(what, ours, "error-parity", timed(peers.error_parity(rows))[0], 3)
    faster(what, ours, "OxonFair", oxon, 3)
    faster(what, ours, "AIF360 CalibratedEqOddsPostprocessing", aif360, 3)
    what = f"Balanced NWP, gap {gap(decisions):.4f}"
    faster(what, balanced, f"OxonFair, gap {gap(theirs):.4f}", oxon, 1)

    ours, rates = timed(work.pleiss(rows))
    np.testing.assert_allclose(rates, their_rates, atol=1e-9)
    faster("Pleiss fit + predict", ours, "AIF360, same mix rates", aif360, 5)

    few = work.Rows.draw(10_000)
    with tempfile.TemporaryDirectory() as folder:
        ours = timed(work.group_metrics(few, Path(folder), 1000))[0]
    frame = timed(peers.metric_frame(few, 100), 1)[0]
    faster("Group metrics, 1,000 resamples", ours, "fairlearn MetricFrame, only 100", frame, 100)

    pair = (work.simulation(data, 10_000), work.random_numbers(6_000_000))
    ours, floor = np.min([[timed(job, 1)[0] for job in pair] for _ in range(20)], axis=0)
    ratio = f"{ours / floor:.1f} times the floor"
    what = "NWP simulation, 6 million decisions"
    row(what, ours, "its random numbers alone", floor, ratio, "at most 6", ours <= 6 * floor)
