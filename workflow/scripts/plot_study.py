"""Draw one figure of a study's report."""

from importlib import import_module

from nashfair.figures.style import house_style, save_figure
from nashfair.tables.files import load
from support.job import Job, run


def main(job: Job) -> None:
    summary = load(job.input.summary)
    table = load(job.input.table[0]) if job.input.table else summary.intervals
    with house_style():
        figure = import_module(job.params.module).draw(table, summary)
        save_figure(figure, job.output[0])


if __name__ == "__main__":
    run(main)
