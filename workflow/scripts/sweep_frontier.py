"""Fit and measure NWP, the best rule and the plain cut-off over their settings."""

from typing import Any

from support.job import Job, run

from nashfair.study.frontier import frontier_table
from nashfair.study.trials import metrics_table
from support.kept import keep_table, load_shards
from support.studying import point, splits


def main(job: Job) -> None:
    settings, trials = job.params.settings, list(load_shards(job.input.trials))
    points = [(columns(each), point(each)) for each in settings["points"]]
    metrics = metrics_table(trials)
    table = frontier_table(splits(job), points, metrics, trials[0].settings, settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


def columns(found: dict[str, Any]) -> dict[str, Any]:
    swept = found["nwp"] if found["name"] == "nwp" else found["optimal"]
    return {key: swept.get(key) for key in ("strength", "institution_weight")} | {
        "sweep": found["name"]
    }


if __name__ == "__main__":
    run(main)
