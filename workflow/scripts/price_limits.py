"""Fit the best rule without each limit in turn, to see what that limit costs."""

from support.job import Job, run

from nashfair.errors import InputError
from nashfair.rules.limits import ALL_LIMITS
from nashfair.study.prices import limits_table
from support.kept import keep_table
from support.studying import point, splits


def main(job: Job) -> None:
    study = job.params.settings
    points = {each["name"]: point(each) for each in study["points"]}
    settings = points[ALL_LIMITS].settings
    if not settings.limits.given:
        raise InputError(f"Add `limits` to the study {job.wildcards.study}.")
    table = limits_table(lambda: splits(job), points, settings, study["resamples"], study["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
