"""Run a shard of replicates under each policy."""

from support.job import Job, run

from nashfair.simulation.runs import save_runs
from nashfair.welfare.settings import NashSettings
from support.simulating import lenders, traces


def main(job: Job) -> None:
    nash = NashSettings(**job.params.settings["nwp"])
    save_runs(traces(job, lenders(job, nash)), job.output[0])


if __name__ == "__main__":
    run(main)
