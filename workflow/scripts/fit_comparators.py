"""Fit the two equalized-odds policies on the training rows."""

import logging

from nashfair.policies.pleiss import PleissRule
from nashfair.simulation.comparators import fit_comparators
from nashfair.tables.files import load, save
from support.job import Job, run


def main(job: Job) -> None:
    settings, train = job.params.settings, load(job.input.applicants)["train"]
    rules = fit_comparators(
        load(job.input.lender)["margin"][train["rows"]],
        train["group"],
        settings["groups"],
        settings["outcome_noise"],
        settings["pleiss"]["cost"],
        settings["seed"],
    )
    pleiss = rules["calibrated_eq_odds"]
    if isinstance(pleiss, PleissRule) and (shortfall := pleiss.shortfall(settings["groups"])):
        logging.getLogger("nashfair").warning(shortfall)
    save(rules, job.output[0])


if __name__ == "__main__":
    run(main)
