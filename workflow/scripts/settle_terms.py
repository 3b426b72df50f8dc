"""Solve each world's plans, and choose Nash's terms on populations drawn from adult.data."""

from support.job import load, save, settings

from nashfair.paper.bargaining.experiment import settle

train, margin = load("applicants")["train"], load("classifier")["margin"]
save(settle(train, margin, settings))
