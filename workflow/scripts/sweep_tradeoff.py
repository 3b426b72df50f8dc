"""Run a shard of replicates over the grid of w_inst and strength."""

from support.job import Job, run

from nashfair.paper.tradeoff import METRICS, grid_name
from nashfair.simulation.lenders import BorrowersLender, NashLender
from nashfair.simulation.runs import save_runs
from nashfair.welfare.settings import NashSettings
from support.simulating import lenders, traces


def main(job: Job) -> None:
    nash = NashSettings(**job.params.settings["nwp"])
    policies = {name: lender for name, lender in lenders(job, nash).items() if name != "nwp"}
    policies["borrower"] = BorrowersLender(nash)
    for point in job.params.settings["points"]:
        nash = NashSettings(**point["nwp"])
        policies[grid_name(nash)] = NashLender(nash)
    save_runs(traces(job, policies, keep=METRICS), job.output[0])


if __name__ == "__main__":
    run(main)
