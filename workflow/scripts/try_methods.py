"""Fit every method on each split's training rows, and measure it on the test rows."""

from support.job import Job, run

from nashfair.progress import reported
from nashfair.study.splits import Split
from nashfair.study.trials import try_methods
from support.kept import load, save


@run
def main(job: Job) -> None:
    cases, valued, shard = load(job.input.cases), load(job.input.stakes), load(job.input.scores)
    splits = (Split(cases, scored, valued) for scored in reported(shard, len(shard), "Splits"))
    save([try_methods(split, *job.params.settings) for split in splits], job.output[0])
