"""Give each claim its verdict, by default or under each variant."""

from support.job import Job, run

import pandas as pd

from nashfair.paper.claims import claims_table
from nashfair.paper.runs import Runs
from nashfair.study.trials import metrics_table
from nashfair.tables.writing import write_csv
from support.kept import load_shards


@run
def main(job: Job) -> None:
    tables = []
    for k, test_share in enumerate(job.params.test_shares):
        trials = job.input.get(f"trials_{k}")
        metrics = metrics_table(load_shards(trials)) if trials else None
        tables.append(claims_table(Runs(job.input[f"runs_{k}"]), metrics, test_share))
    if variants := job.params.get("variants"):
        tables = [pd.concat(tables, keys=variants, names=["variant"]).reset_index(level=0)]
    write_csv(tables[0], job.output[0])
