"""Fit the two equalized-odds policies on the training rows."""

from support.job import load, save, settings

from nashfair.paper.comparators import fit_comparators

train = load("applicants")["train"]
margin, groups = load("classifier")["margin"][train.rows], settings["groups"]
noise, cost = settings["outcome_noise"], settings["pleiss"]["cost"]
save(fit_comparators(margin, train.group, groups, noise, cost, settings["seed"]))
