"""Write the numbers that Figure 4 draws."""

from support.job import Job, run

from nashfair.paper.recidivism import error_differences
from nashfair.tables.writing import write_csv
from support.kept import read_csv


def main(job: Job) -> None:
    write_csv(error_differences(read_csv(job.input.metrics)), job.output[0])


if __name__ == "__main__":
    run(main)
