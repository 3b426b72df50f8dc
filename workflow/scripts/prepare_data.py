"""Make one plain table from a data set's raw files."""

from support.job import Job, run

from nashfair.paper import datasets
from nashfair.tables.writing import write_csv


@run
def main(job: Job) -> None:
    write_csv(getattr(datasets, job.params.dataset)(*job.input), job.output[0])
