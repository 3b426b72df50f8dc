"""Draw the figure of the bargaining extension from its tables."""

from functools import partial

from support.job import Job, run

from nashfair.display.style import save_drawings
from nashfair.paper.figures.bargaining import draw
from support.kept import read_csv


def main(job: Job) -> None:
    save_drawings(partial(draw, read_csv(job.input.choice), read_csv(job.input.loans)), job.output)


if __name__ == "__main__":
    run(main)
