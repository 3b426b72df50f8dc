"""Evaluate a study's utilities and standings on its rows."""

from nashfair.studies.read.utilities import LoanColumns, StudyUtilities
from nashfair.tables.files import load, save
from nashfair.welfare.lending import Lending
from support.job import Job, run


def main(job: Job) -> None:
    utilities = dict(job.params.settings["utilities"])
    if rates := dict(utilities.get("lending", {})):
        utilities["lending"] = LoanColumns(
            rates.pop("amount"), rates.pop("income"), Lending(**rates)
        )
    given = StudyUtilities(**utilities, standing=job.params.settings.get("standing"))
    save((given, *given.stakes(load(job.input.cases).table(given.wanted))), job.output[0])


if __name__ == "__main__":
    run(main)
