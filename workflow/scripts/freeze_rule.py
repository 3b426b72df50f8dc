"""Fit the study's method on all rows, and store it."""

from support.job import Job, run

from nashfair.deploy.frozen import freeze
from nashfair.deploy.storing import save_rule
from support.studying import method_settings, splits


def main(job: Job) -> None:
    settings = job.params.settings
    rule = freeze(
        next(splits(job)), settings["method"], method_settings(settings), settings["seed"]
    )
    save_rule(rule, job.output[0])


if __name__ == "__main__":
    run(main)
