"""The claims table of one run, from a job's inputs."""

from support.job import Job

import pandas as pd

from nashfair.paper.claims import claims_table
from nashfair.paper.recidivism import combined_errors
from nashfair.simulation.runs import Runs
from nashfair.study.trials import metrics_table
from support.kept import load_shards


def judged(job: Job, position: int) -> pd.DataFrame:
    """For the run at this position among the job's inputs."""
    trials = job.input.get(f"trials_{position}")
    errors = combined_errors(metrics_table(load_shards(trials))) if trials else None
    runs = Runs(job.input[f"runs_{position}"])
    return claims_table(runs, errors, job.params.test_shares[position])
