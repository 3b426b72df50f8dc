"""Pool a study's splits, with intervals, and gather what a reader must be warned of."""

from support.job import Job, run

import pandas as pd

from nashfair.report.words import Words
from nashfair.study.summary import summarise
from nashfair.tables.writing import write_csv
from support.kept import load_shards, save
from support.studying import splits


def main(job: Job) -> None:
    settings, trials = job.params.settings, list(load_shards(job.input.trials))
    summary = summarise(
        lambda: splits(job),
        trials,
        settings["resamples"],
        settings["seed"],
        Words(**settings.get("labels", {})),
    )
    write_csv(summary.table, job.output.summary)
    both = {"own": summary.intervals, "equal": summary.at_equal_rates}
    write_csv(pd.concat(both, names=["grant_rate"]).reset_index(level=0), job.output.csv)
    save(summary, job.output.kept)


if __name__ == "__main__":
    run(main)
