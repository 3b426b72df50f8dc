"""Train or calibrate on each split's training rows, and score every row."""

from support.job import load, save, settings

from nashfair.progress import reported
from nashfair.study.drawing import score_split

cases, tests = load("cases"), load("splits")
splits = reported(tests.items(), len(tests), "Splits")
save([score_split(cases, *each, *settings) for each in splits])
