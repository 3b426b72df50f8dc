"""Run a shard of replicates over the grid of w_inst and strength."""

from nashfair.evidence.tradeoff import METRICS, swept
from nashfair.simulation.runs import save_runs
from support.job import Job, run
from support.simulating import lenders, traces


def main(job: Job) -> None:
    policies = swept(lenders(job), **job.params.settings["tradeoff"])
    save_runs(traces(job, policies, keep=METRICS), job.output[0])


if __name__ == "__main__":
    run(main)
