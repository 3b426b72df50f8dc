"""Average every metric over the replicates."""

from support.job import Job, run

import pandas as pd

from nashfair.simulation.runs import Runs
from nashfair.simulation.summary import simulation_table
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    tables = [simulation_table(Runs(job.input.paper))]
    for k, name in enumerate(job.params.names):
        with_svm = simulation_table(Runs(job.input[f"policy_{k}"]))
        tables.append(with_svm[with_svm["policy"] == name])
    write_csv(pd.concat(tables), job.output[0])


if __name__ == "__main__":
    run(main)
