"""Fit the two equalized-odds policies on the training rows."""

from support.job import Job, run

from nashfair.paper.comparators import fit_comparators
from support.kept import load, save


@run
def main(job: Job) -> None:
    settings, train = job.params.settings, load(job.input.applicants)["train"]
    rules = fit_comparators(
        load(job.input.classifier)["margin"][train.rows],
        train.group,
        settings["groups"],
        settings["outcome_noise"],
        settings["pleiss"]["cost"],
        settings["seed"],
    )
    save(rules, job.output[0])
