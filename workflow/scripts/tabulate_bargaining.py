"""Write the tables of the bargaining extension."""

from support.job import job, load, save, settings

import pandas as pd

from nashfair.paper.bargaining.tables import tabulate

shards, settled = [pd.read_pickle(path) for path in job.input.runs], load("terms")
for name, table in tabulate(shards, settled, **settings).items():
    save(table, name)
