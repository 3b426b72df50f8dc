"""Draw one figure of a study's report."""

from functools import partial
from importlib import import_module

from support.job import Job, run

from nashfair.display.style import save_drawings
from support.kept import load


def main(job: Job) -> None:
    summary = load(job.input.summary)
    table = load(job.input.table[0]) if job.input.table else summary.intervals
    save_drawings(partial(import_module(job.params.module).draw, table, summary), job.output)


if __name__ == "__main__":
    run(main)
