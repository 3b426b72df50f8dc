"""Put the study and its scenarios in one table."""

from support.job import Job, run

import pandas as pd

from support.kept import keep_table, load


def main(job: Job) -> None:
    tables = {"default": load(job.input.summary).table}
    tables |= zip(job.params.names, map(load, job.input.scenarios), strict=True)
    table = pd.concat(tables, names=["scenario"]).reset_index(level=0)
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
