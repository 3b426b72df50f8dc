"""Train or calibrate on each split's training rows, and score every row."""

from support.job import Job, run

from nashfair.progress import reported
from nashfair.study.drawing import score_split
from support.kept import load, save


@run
def main(job: Job) -> None:
    cases, tests = load(job.input.cases), load(job.input.splits)
    splits = reported(tests.items(), len(tests), "Splits")
    save([score_split(cases, *each, *job.params.settings) for each in splits], job.output[0])
