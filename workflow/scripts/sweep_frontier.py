"""Fit and measure NWP over the grid of w_inst and strength."""

from nashfair.studies.frontier import frontier_table
from nashfair.studies.overview import small_groups
from nashfair.studies.trials import metrics_table
from nashfair.tables.files import load, load_shards
from nashfair.tables.results import keep_table
from support.job import Job, run
from support.studying import fitting, folds


def main(job: Job) -> None:
    settings, metrics = job.params.settings, metrics_table(load_shards(job.input.trials))
    small = small_groups(load(job.input.cases), settings["test_share"], settings["small_group"])
    table = frontier_table(folds(job), metrics, fitting(job), small, **settings["frontier"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
