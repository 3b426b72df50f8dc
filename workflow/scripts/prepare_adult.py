"""Join Adult's two raw files into one table."""

from support.job import Job, run

from nashfair.paper import datasets
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    write_csv(datasets.adult(job.input.train, job.input.test), job.output[0])


if __name__ == "__main__":
    run(main)
