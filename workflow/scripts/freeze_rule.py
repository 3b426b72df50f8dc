"""Fit the study's method on all rows, and store it."""

from support.job import Job, run

from support.studying import method_settings, splits


def main(job: Job) -> None:
    settings = job.params.settings
    rule = next(splits(job)).frozen(settings["method"], method_settings(settings), settings["seed"])
    rule.save(job.output[0])


if __name__ == "__main__":
    run(main)
