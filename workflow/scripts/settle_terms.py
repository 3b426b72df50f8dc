"""Solve each world's plans, and choose Nash's terms on populations drawn from adult.data."""

from support.job import Job, run

from nashfair.paper.bargaining.experiment import settle
from support.kept import load, save


@run
def main(job: Job) -> None:
    train, margin = load(job.input.applicants)["train"], load(job.input.classifier)["margin"]
    save(settle(train, margin, job.params.settings), job.output[0])
