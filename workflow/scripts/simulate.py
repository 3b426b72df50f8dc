"""Run a shard of replicates under each policy."""

from support.job import Job, run

from nashfair.paper.experiment import World, simulate_policies
from nashfair.paper.runs import save_runs
from support.kept import load


@run
def main(job: Job) -> None:
    settings, margin = job.params.settings, load(job.input.classifier)["margin"]
    world = World.of(settings, load(job.input.population), margin, settings["seed"])
    save_runs(simulate_policies(world, load(job.input.comparators), settings), job.output[0])
