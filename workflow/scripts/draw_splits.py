"""Choose the test rows of a shard of splits."""

from support.job import Job, run, shard

from nashfair.study.drawing import draw_split
from support.kept import load, save


def main(job: Job) -> None:
    settings, cases = job.params.settings, load(job.input.cases)
    drawn = cases.strata, settings["test_share"], settings["seed"]
    tests = {k: cases.in_later_file if cases.later else draw_split(*drawn, k) for k in shard(job)}
    save(tests, job.output[0])


if __name__ == "__main__":
    run(main)
