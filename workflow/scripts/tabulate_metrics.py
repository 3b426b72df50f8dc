"""Write a study's metrics by split, method and group."""

from support.job import Job, run

from nashfair.study.trials import metrics_table
from nashfair.tables.writing import write_csv
from support.kept import load_shards


@run
def main(job: Job) -> None:
    write_csv(metrics_table(load_shards(job.input.trials)), job.output[0])
