"""Set NWP beside the SVM and beside itself with parts switched off."""

from support.job import Job, run

from nashfair.paper.controls import controls_table
from nashfair.simulation.runs import Runs
from nashfair.tables.writing import write_csv


def main(job: Job) -> None:
    controls = {name: Runs(job.input[f"runs_{k}"]) for k, name in enumerate(job.params.names)}
    write_csv(controls_table(Runs(job.input.main), controls), job.output[0])


if __name__ == "__main__":
    run(main)
