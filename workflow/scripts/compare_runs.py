"""Set the paper's policies beside others: the controls, or a user's own."""

from support.job import Job, run

from nashfair.paper import tables
from nashfair.paper.runs import Runs
from nashfair.tables.writing import write_csv


@run
def main(job: Job) -> None:
    others = (Runs(shards) for key, shards in job.input.items() if key != "paper")
    named = dict(zip(job.params.names, others, strict=True))
    write_csv(getattr(tables, job.params.table)(Runs(job.input.paper), named), job.output[0])
