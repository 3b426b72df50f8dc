"""Evaluate a study's utilities and standings on its rows."""

from support.job import Job, run

from nashfair.cases.cases import value_cases
from support.kept import load, save


@run
def main(job: Job) -> None:
    save(value_cases(load(job.input.cases), *job.params.settings), job.output[0])
