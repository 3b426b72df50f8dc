"""Run a shard of replicates under each policy."""

from support.job import job, load, settings

from nashfair.paper.experiment import simulate_policies, world_of
from nashfair.paper.runs import save_runs

margin = load("classifier")["margin"]
world = world_of(settings, load("population"), margin, settings["seed"])
save_runs(simulate_policies(world, load("comparators"), settings), job.output[0])
