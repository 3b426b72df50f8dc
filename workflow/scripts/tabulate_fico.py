"""Write what each lending policy does to the FICO groups, and the numbers that its figure draws."""

from support.job import Job, run

import pandas as pd

from nashfair.paper import datasets, fico
from nashfair.tables.writing import write_csv


@run
def main(job: Job) -> None:
    rows = fico.applicants(datasets.fico(**job.input))
    policies = fico.policy_outcomes(rows)
    write_csv(policies, job.output.policies)
    write_csv(pd.concat([policies, fico.cutoff_outcomes(rows)]), job.output.curves)
