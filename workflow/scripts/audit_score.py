"""Count what the user's own rule does on all rows."""

from nashfair.studies.judge.audit import audit_table
from nashfair.tables.files import load
from nashfair.tables.results import keep_table
from support.job import Job, run


def main(job: Job) -> None:
    [whole] = load(job.input.scores)
    table = audit_table(load(job.input.cases), whole.scorer.scale.read(whole.score))
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
