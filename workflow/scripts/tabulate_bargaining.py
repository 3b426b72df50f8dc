"""Write the tables of the bargaining extension."""

from support.job import Job, run

from nashfair.paper.bargaining.tables import tabulate
from nashfair.tables.writing import write_csv
from support.kept import load


@run
def main(job: Job) -> None:
    shards, settled = [load(path) for path in job.input.runs], load(job.input.terms)
    for name, table in tabulate(shards, settled, **job.params.settings).items():
        write_csv(table, job.output[name])
