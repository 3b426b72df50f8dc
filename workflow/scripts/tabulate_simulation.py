"""Write the numbers that Figure 1, 2 or 3 or the trade-off draws."""

from support.job import Job, run

from nashfair.paper.runs import Runs
from nashfair.paper.tables import DRAWN
from nashfair.tables.writing import write_csv


@run
def main(job: Job) -> None:
    tabulate = DRAWN[job.wildcards.figure]
    write_csv(tabulate(Runs(job.input), job.params.settings["groups"]), job.output[0])
