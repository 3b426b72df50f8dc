"""Write a study's metrics by split, method and group."""

from support.job import load_shards, save

from nashfair.study.trials import metrics_table

save(metrics_table(load_shards("trials")))
