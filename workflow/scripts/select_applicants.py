"""Find the rows of Adult that belong to the simulated groups."""

from support.job import Job, run

from nashfair.paper.applicants import applicants
from support.kept import read_csv, save


@run
def main(job: Job) -> None:
    adult, groups = read_csv(job.input.adult), job.params.settings["groups"]
    save({part: applicants(adult, part, groups) for part in ("train", "test")}, job.output[0])
