"""Choose the test rows of a shard of splits."""

from support.job import load, save, settings, shard

from nashfair.study.drawing import held_out

cases = load("cases")
save({k: held_out(cases, k, *settings) for k in shard()})
