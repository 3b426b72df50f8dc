"""Give each claim its verdict, by default or under each variant."""

from support.job import job, load_shards, save

import pandas as pd

from nashfair.config.loading import DEFAULT
from nashfair.paper.claims import claims_table
from nashfair.paper.runs import Runs
from nashfair.study.trials import metrics_table

tables = []
for k, test_share in enumerate(job.params.test_shares):
    metrics = metrics_table(load_shards(f"trials_{k}")) if job.input.get(f"trials_{k}") else None
    tables.append(claims_table(Runs(job.input[f"runs_{k}"]), metrics, test_share))
if variants := job.params.get("variants"):
    table = pd.concat(tables, keys=list(variants), names=["variant"]).reset_index(level=0)
    rows = zip(table["variant"], table["claim"], strict=True)
    save(table[[name == DEFAULT or claim in variants[name] for name, claim in rows]], "bearing")
    tables = [table]
save(tables[0])
