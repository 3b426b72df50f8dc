"""Draw one figure from its table."""

from importlib import import_module

from nashfair.figures.style import house_style, save_figure
from nashfair.tables.results import read_csv
from support.job import Job, run


def main(job: Job) -> None:
    with house_style():
        figure = import_module(job.params.module).draw(read_csv(job.input.table))
        for path in job.output:
            save_figure(figure, path)


if __name__ == "__main__":
    run(main)
