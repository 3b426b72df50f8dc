"""Decide the cases of `apply_to`."""

from support.job import Job, run

from nashfair.deploy.cap import Cap
from nashfair.errors import InputError
from nashfair.messages import texts
from nashfair.tables.writing import write_csv
from support.kept import save
from support.studying import method_settings, splits


def main(job: Job) -> None:
    if not job.input.new_cases:
        raise InputError(
            f"Add `apply_to`, a file of new cases, to the study {job.wildcards.study}."
        )
    settings = job.params.settings
    rule = next(splits(job)).frozen(settings["method"], method_settings(settings), settings["seed"])
    table = rule.reader.table(str(job.input.new_cases), settings.get("apply_to_sheet"))
    decided = rule.decided(table, Cap())
    write_csv(decided.table, job.output.csv)
    save([*texts(decided.messages, "warning"), *texts(decided.messages, "note")], job.output.kept)


if __name__ == "__main__":
    run(main)
