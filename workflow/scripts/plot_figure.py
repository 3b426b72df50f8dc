"""Draw one figure from its tables."""

from functools import partial
from importlib import import_module

from support.job import job, read_csv

from nashfair.display.style import save_drawings

draw = getattr(import_module(job.params.module), job.params.figure)
save_drawings(partial(draw, *map(read_csv, job.input)), job.output)
