"""Write a study's metrics by split, method and group."""

from support.job import Job, run

from nashfair.study.trials import metrics_table
from nashfair.tables.files import load_shards
from nashfair.tables.results import write_csv


def main(job: Job) -> None:
    write_csv(metrics_table(load_shards(job.input)), job.output[0])


if __name__ == "__main__":
    run(main)
