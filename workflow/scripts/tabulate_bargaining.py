"""Write the tables of the bargaining extension."""

from support.job import load, load_shards, save, settings

from nashfair.paper.bargaining.tables import tabulate

shards, settled = list(load_shards("runs")), load("terms")
for name, table in tabulate(shards, settled, **settings).items():
    save(table, name)
