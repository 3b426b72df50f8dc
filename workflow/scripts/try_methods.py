"""Fit every method on each split's training rows, and measure it on the test rows."""

from support.job import load, save, settings

from nashfair.progress import reported
from nashfair.study.splits import Split
from nashfair.study.trials import try_methods

cases, valued, scores = load("cases"), load("stakes"), load("scores")
splits = (Split(cases, scored, valued) for scored in reported(scores, len(scores), "Splits"))
save([try_methods(split, *settings) for split in splits])
