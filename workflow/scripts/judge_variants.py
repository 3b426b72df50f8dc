"""Give each claim its verdict under each variant."""

from support.job import Job, run

import pandas as pd

from nashfair.tables.writing import write_csv
from support.judging import judged


def main(job: Job) -> None:
    tables = {name: judged(job, position) for position, name in enumerate(job.params.names)}
    write_csv(pd.concat(tables, names=["variant"]).reset_index(level=0), job.output[0])


if __name__ == "__main__":
    run(main)
