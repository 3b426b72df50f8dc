"""Run a shard of replicates in each world, under the terms that were settled."""

from support.job import Job, run

from nashfair.paper.bargaining.experiment import simulate_worlds
from support.kept import load, save


@run
def main(job: Job) -> None:
    people = load(job.input.population), load(job.input.classifier)["margin"]
    save(simulate_worlds(load(job.input.terms), *people, job.params.settings), job.output[0])
