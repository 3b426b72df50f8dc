"""Count what the user's own rule does on all rows."""

from support.job import Job, run

from nashfair.measures.audit import audit_table
from support.kept import keep_table
from support.studying import splits


def main(job: Job) -> None:
    settings, whole = job.params.settings, next(splits(job))
    # The groups that the rest of the report judges: those with `small_group` test rows.
    tested = whole.cases.in_later_file.mean() or settings["test_share"]
    table = audit_table(whole, settings["small_group"] / tested)
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
