"""Find the rows of Adult that belong to the simulated groups."""

from support.job import Job, run

from nashfair.paper.applicants import applicants
from support.kept import read_csv, save


def main(job: Job) -> None:
    adult, groups = read_csv(job.input.adult), job.params.settings["groups"]
    parts = {part: applicants(adult, part, groups)._asdict() for part in ("train", "test")}
    save(parts, job.output[0])


if __name__ == "__main__":
    run(main)
