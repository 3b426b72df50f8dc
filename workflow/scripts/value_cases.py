"""Evaluate a study's utilities and standings on its rows."""

from nashfair.studies.valuation import LoanColumns, Values, value_table
from nashfair.tables.files import load, save
from nashfair.welfare.lending import Lending
from support.job import Job, run


def main(job: Job) -> None:
    utilities = dict(job.params.settings["utilities"])
    if rates := dict(utilities.get("lending", {})):
        utilities["lending"] = LoanColumns(
            rates.pop("amount"), rates.pop("income"), Lending(**rates)
        )
    values = Values(**utilities, standing=job.params.settings.get("standing"))
    save(value_table(load(job.input.cases).table(values.wanted), values), job.output[0])


if __name__ == "__main__":
    run(main)
