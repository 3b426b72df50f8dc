"""Write what each lending policy does to the FICO groups, and the numbers that its figure draws."""

from support.job import job, save

import pandas as pd

from nashfair.paper import datasets, fico

rows = fico.applicants(datasets.fico(**job.input))
policies = fico.policy_outcomes(rows)
save(policies, "policies")
save(pd.concat([policies, fico.cutoff_outcomes(rows)]), "curves")
