"""Evaluate a study's utilities and standings on its rows."""

from support.job import Job, run

from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.cases.valuing import value_cases
from support.kept import load, save


def main(job: Job) -> None:
    utilities = dict(job.params.settings["utilities"])
    if "lending" in utilities:
        utilities["lending"] = LoanColumns(**utilities["lending"])
    given = StudyUtilities(**utilities, standing=job.params.settings.get("standing"))
    save(value_cases(load(job.input.cases), given), job.output[0])


if __name__ == "__main__":
    run(main)
