"""Draw the people and incomes of a shard of replicates from adult.test."""

from support.job import Job, run, shard

from nashfair.paper.applicants import Eligible
from support.kept import load, save


@run
def main(job: Job) -> None:
    settings = job.params.settings
    test: Eligible = load(job.input.applicants)["test"]
    save(test.sample(settings, shard(job), settings["seed"]), job.output[0])
