"""Fit and measure NWP over the grid of w_inst and strength."""

from nashfair.studies.judge.frontier import Point, frontier_table
from nashfair.studies.judge.overview import small_groups
from nashfair.studies.judge.trials import metrics_table
from nashfair.tables.files import load, load_shards
from nashfair.tables.results import keep_table
from support.job import Job, run
from support.studying import method_settings, splits

_SWEPT = ("strength", "institution_weight")


def main(job: Job) -> None:
    settings, metrics = job.params.settings, metrics_table(load_shards(job.input.trials))
    small = small_groups(load(job.input.cases), settings["test_share"], settings["small_group"])
    points = [
        Point(
            {"method": "nwp", **{key: point["nwp"][key] for key in _SWEPT}}, method_settings(point)
        )
        for point in settings["points"]
    ]
    table = frontier_table(splits(job), points, metrics, small, settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
