"""Write the numbers that Figure 1, 2 or 3 draws."""

from functools import partial

from support.job import Job, run

from nashfair.simulation import summary
from nashfair.simulation.runs import Runs
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    tabulate = {
        "figure2": summary.product_table,
        "figure3": summary.error_table,
    }.get(job.wildcards.figure, partial(summary.distribution_table, **job.params.settings))
    write_csv(tabulate(Runs(job.input)), job.output[0])


if __name__ == "__main__":
    run(main)
