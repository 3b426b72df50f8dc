"""Fit every method on each split's training rows, and measure it on the test rows."""

from support.job import Job, run

from nashfair.study.trials import try_methods
from support.kept import save
from support.studying import method_settings, splits


def main(job: Job) -> None:
    study = job.params.settings
    chosen = study["methods"], method_settings(study), study["seed"]
    save([try_methods(split, *chosen) for split in splits(job)], job.output[0])


if __name__ == "__main__":
    run(main)
