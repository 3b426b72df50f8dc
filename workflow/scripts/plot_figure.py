"""Draw one figure from its tables."""

from functools import partial
from importlib import import_module

from support.job import Job, run

from nashfair.display.style import save_drawings
from support.kept import read_csv


@run
def main(job: Job) -> None:
    draw = getattr(import_module(job.params.module), job.params.figure)
    save_drawings(partial(draw, *map(read_csv, job.input)), job.output)
