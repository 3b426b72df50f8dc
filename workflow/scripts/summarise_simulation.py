"""Average every metric over the replicates."""

from nashfair.simulation.runs import Runs
from nashfair.simulation.summary import simulation_table
from nashfair.tables.results import write_csv
from support.job import Job, run


def main(job: Job) -> None:
    write_csv(simulation_table(Runs(job.input)), job.output[0])


if __name__ == "__main__":
    run(main)
