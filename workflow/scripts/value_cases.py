"""Evaluate a study's utilities and standings on its rows."""

from support.job import load, save, settings

from nashfair.cases.cases import value_cases

save(value_cases(load("cases"), *settings))
