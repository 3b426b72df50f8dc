"""Run a shard of replicates under each policy."""

from nashfair.simulation.runs import save_runs
from support.job import Job, run
from support.simulating import lenders, traces


def main(job: Job) -> None:
    save_runs(traces(job, lenders(job)), job.output[0])


if __name__ == "__main__":
    run(main)
