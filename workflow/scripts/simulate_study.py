"""Follow a study's own borrowers over the epochs, with the first split's scores and rules."""

from support.job import Job, run

from nashfair.study.simulation import StudyRuns, simulation_table
from support.kept import keep_table, load_shards
from support.studying import splits


def main(job: Job) -> None:
    settings, trial = job.params.settings, next(load_shards(job.input.trials))
    runs = StudyRuns(**settings["simulation"])
    table = simulation_table(next(splits(job)), trial, runs, settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
