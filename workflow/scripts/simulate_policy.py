"""Run a shard of replicates under a user's own policy, and under the SVM in the same world."""

from support.job import Job, run

from nashfair.paper.experiment import World
from nashfair.paper.own_policy import OwnLender
from nashfair.paper.runs import save_runs
from nashfair.simulation.lenders import Lender
from nashfair.welfare.settings import NashSettings
from support.kept import load


@run
def main(job: Job) -> None:
    settings, margin = job.params.settings, load(job.input.classifier)["margin"]
    world = World.of(settings, load(job.input.population), margin, settings["seed"])
    name, nash = job.wildcards.policy, NashSettings(**settings["nwp"])
    own = OwnLender.load(name, job.params.path, nash)
    save_runs(world.run({name: own, "svm": Lender(nash)}), job.output[0])
