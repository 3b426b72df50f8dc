"""Run a shard of replicates under a user's own policy, and under the SVM in the same world."""

from support.job import Job, run

from nashfair.paper.own_policy import OwnLender
from nashfair.simulation.lenders import Lender
from nashfair.simulation.runs import save_runs
from nashfair.welfare.settings import NashSettings
from support.simulating import traces


def main(job: Job) -> None:
    name, nash = job.wildcards.policy, NashSettings(**job.params.settings["nwp"])
    own = OwnLender.load(name, job.params.path, nash)
    save_runs(traces(job, {name: own, "svm": Lender(nash)}), job.output[0])


if __name__ == "__main__":
    run(main)
