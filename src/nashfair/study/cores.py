"""Taking a study's slow steps ahead of their use, on several cores if asked."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from nashfair.study import page, steps
from nashfair.study.work import Step, Task, Work

#: The slow step behind each file, the longest first.
_SLOW: dict[str, Step[[], Any]] = {
    "simulation.csv": steps.simulation_csv,
    "options.csv": steps.options,
    "frontier.csv": steps.frontier_csv,
    "limits.csv": steps.limits_csv,
    "summary.csv": steps.losses,
    "rule.json": steps.fitted,
    "intervals.csv": steps.at_equal_rates,
    "values.csv": steps.values_tables,
    "swaps.csv": steps.swaps_csv,
    "score.csv": steps.score_tables,
}
_adopted: Work


def rounds(work: Work) -> list[dict[Task, str]]:
    """The tasks that can run side by side, each with its name."""
    files, splits = work.keys.results, range(work.keys.split_count)
    fits = {steps.trial.task(k): f"split {k + 1} of {len(splits)}" for k in splits}
    if "options.csv" in files:
        fits |= {steps.tried.task(k): f"other limits on split {k + 1}" for k in splits}
    tables = {step.task(): file for file, step in _SLOW.items() if file in files}
    tables |= {steps.scenario.task(name): f"what if: {name}" for name in work.entry.scenarios}
    return [fits, tables, {page.figure.task(f): f for f in files if f.endswith(".svg")}]


def run(work: Work, cores: int) -> Iterator[str]:
    """Yields the tasks' names as they end."""
    for tasks in rounds(work):
        if (size := min(cores, len(tasks))) < 2:
            for (step, arguments), name in tasks.items():
                step(work, *arguments)
                yield name
            continue
        with ProcessPoolExecutor(size, initializer=_adopt, initargs=(work,)) as pool:
            for name, done in zip(tasks.values(), pool.map(_do, tasks), strict=True):
                work.done |= done
                yield name


def _adopt(work: Work) -> None:
    """In a new process, which ends quietly at Ctrl-C, and does not outlive its parent."""
    global _adopted
    _adopted = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()


def _do(task: Task) -> dict[Task, Any]:
    """Its result, and any other that it had to work out."""
    before, (step, arguments) = set(_adopted.done), task
    step(_adopted, *arguments)
    return {new: _adopted.done[new] for new in _adopted.done.keys() - before if not new[0].local}
