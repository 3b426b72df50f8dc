"""Value each method's decisions under other gains and harms."""

from support.job import Job, run

from nashfair.study.values import values_table
from support.kept import keep_table, load_shards
from support.studying import splits


def main(job: Job) -> None:
    settings, trials = job.params.settings, list(load_shards(job.input.trials))
    table = values_table(lambda: splits(job), trials, settings["resamples"], settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
