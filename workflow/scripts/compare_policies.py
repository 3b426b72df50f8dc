"""Write how each of a user's own policies differs from the SVM."""

from support.job import Job, run

import pandas as pd

from nashfair.errors import InputError
from nashfair.paper.runs import Runs
from nashfair.paper.tables import differences_table
from nashfair.tables.writing import write_csv


@run
def main(job: Job) -> None:
    if not job.params.names:
        raise InputError("There is no policy to compare. Name yours under `simulation.policies`.")
    tables = [
        differences_table(Runs(job.input[f"policy_{k}"]), name, **job.params.settings)
        for k, name in enumerate(job.params.names)
    ]
    write_csv(pd.concat(tables), job.output[0])
