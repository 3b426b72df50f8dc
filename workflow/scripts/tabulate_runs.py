"""Write one table of simulated runs: the paper's, and any others that are set beside them."""

from pathlib import Path

from support.job import job, save, settings

from nashfair.paper.runs import Runs
from nashfair.paper.tables import TABLES

paper, tabulate = Runs(job.input.paper), TABLES[Path(job.output[0]).stem]
others = {name: Runs(job.input[f"runs_{k}"]) for k, name in enumerate(job.params.others)}
save(tabulate(paper, others, settings["groups"]))
