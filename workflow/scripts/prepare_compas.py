"""Keep the columns of COMPAS that name nobody."""

from support.job import Job, run

from nashfair.paper import datasets
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    write_csv(datasets.compas(job.input[0]), job.output[0])


if __name__ == "__main__":
    run(main)
