"""Run a shard of replicates under a user's own policy, and under the SVM in the same world."""

from support.job import job, load, settings

from nashfair.paper.experiment import run, world_of
from nashfair.paper.own_policy import OwnLender
from nashfair.paper.runs import save_runs
from nashfair.simulation.lenders import Lender
from nashfair.welfare.settings import NashSettings

margin = load("classifier")["margin"]
world = world_of(settings, load("population"), margin, settings["seed"])
name, nash = job.wildcards.policy, NashSettings(**settings["nwp"])
own = OwnLender.load(name, job.params.path, nash)
save_runs(run(world, {name: own, "svm": Lender(nash)}), job.output[0])
