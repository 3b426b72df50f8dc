"""Value each method's decisions under other gains and harms."""

from support.job import Job, run

from nashfair.study.values import values_table
from nashfair.tables.files import load_shards
from nashfair.tables.results import keep_table
from support.studying import splits


def main(job: Job) -> None:
    settings, trials = job.params.settings, list(load_shards(job.input.trials))
    table = values_table(lambda: splits(job), trials, settings["resamples"], settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
