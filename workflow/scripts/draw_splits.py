"""Choose the test rows of a shard of splits."""

from support.job import Job, run, shard

from nashfair.study.drawing import held_out
from support.kept import load, save


@run
def main(job: Job) -> None:
    cases = load(job.input.cases)
    save({k: held_out(cases, k, *job.params.settings) for k in shard(job)}, job.output[0])
