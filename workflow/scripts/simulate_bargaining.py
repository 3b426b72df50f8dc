"""Run a shard of replicates in each world, under the terms that were settled."""

from support.job import load, save, settings

from nashfair.paper.bargaining.experiment import simulate_worlds

people = load("population"), load("classifier")["margin"]
save([simulate_worlds(load("terms"), *people, settings)])
