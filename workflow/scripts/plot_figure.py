"""Draw one figure from its table."""

from functools import partial
from importlib import import_module

from support.job import Job, run

from nashfair.display.style import save_drawings
from support.kept import read_csv


def main(job: Job) -> None:
    draw = import_module(job.params.module).draw
    save_drawings(partial(draw, read_csv(job.input.table)), job.output)


if __name__ == "__main__":
    run(main)
