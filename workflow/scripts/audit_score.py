"""Count what the user's own rule does on all rows."""

from nashfair.studies.judge.audit import audit_table
from nashfair.tables.results import keep_table
from support.job import Job, run
from support.studying import splits


def main(job: Job) -> None:
    table = audit_table(next(splits(job)), job.params.settings["small_group"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
