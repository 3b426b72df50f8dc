"""Write the numbers that Figure 4 draws."""

from support.job import Job, run

from nashfair.paper.claims import error_differences
from nashfair.tables.writing import write_csv
from support.kept import read_csv


@run
def main(job: Job) -> None:
    write_csv(error_differences(read_csv(job.input.metrics)), job.output[0])
