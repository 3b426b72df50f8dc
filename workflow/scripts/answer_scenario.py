"""Find the report's opening table for one scenario of `what_if`."""

from support.job import Job, run

from nashfair.study.answer import answer
from support.kept import load_shards, save
from support.studying import splits


def main(job: Job) -> None:
    settings, trials = job.params.settings, list(load_shards(job.input.trials))
    found = answer(lambda: splits(job), trials, settings["resamples"], settings["seed"])
    save(found.table, job.output[0])


if __name__ == "__main__":
    run(main)
