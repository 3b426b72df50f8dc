"""Write the numbers that the trade-off figure draws."""

from support.job import Job, run

from nashfair.paper.tradeoff import tradeoff_table
from nashfair.simulation.runs import Runs
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    write_csv(tradeoff_table(Runs(job.input), **job.params.settings), job.output[0])


if __name__ == "__main__":
    run(main)
