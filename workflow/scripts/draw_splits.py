"""Choose the test rows of a shard of splits."""

from nashfair.studies.fit.drawing import draw_split
from nashfair.tables.files import load, save
from support.job import Job, run, shard


def main(job: Job) -> None:
    settings, strata = job.params.settings, load(job.input.cases).strata
    tests = {k: draw_split(strata, settings["test_share"], settings["seed"], k) for k in shard(job)}
    save(tests, job.output[0])


if __name__ == "__main__":
    run(main)
