"""Read a study's table, and check its outcomes, groups and features or score."""

from support.job import Job, run

from nashfair.cases.cases import read_cases
from support.kept import save


@run
def main(job: Job) -> None:
    save(read_cases(*job.params.settings), job.output[0])
