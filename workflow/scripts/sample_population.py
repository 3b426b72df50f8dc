"""Draw the people and incomes of a shard of replicates from adult.test."""

from support.job import load, save, settings, shard

from nashfair.paper.applicants import Eligible

test: Eligible = load("applicants")["test"]
save(test.sample(settings, shard(), settings["seed"]))
