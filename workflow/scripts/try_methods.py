"""Fit every method on each split's training rows, and measure it on the test rows."""

from nashfair.studies.trials import try_methods
from nashfair.tables.files import save
from support.job import Job, run
from support.studying import fitting, folds


def main(job: Job) -> None:
    methods, seed = job.params.settings["methods"], job.params.settings["seed"]
    save([try_methods(fold, methods, fitting(job), seed) for fold in folds(job)], job.output[0])


if __name__ == "__main__":
    run(main)
