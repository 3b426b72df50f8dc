"""Follow a study's own borrowers over the epochs, with the first split's scores and rules."""

from nashfair.studies.outlook import Outlook, outlook_table
from nashfair.tables.files import load_shards
from nashfair.tables.results import keep_table
from support.job import Job, run
from support.studying import folds


def main(job: Job) -> None:
    settings, rules = job.params.settings, next(load_shards(job.input.trials)).rules
    outlook = Outlook(**settings["simulation"])
    table = outlook_table(next(folds(job)), rules, outlook, settings["seed"])
    keep_table(table, job.output.csv, job.output.kept)


if __name__ == "__main__":
    run(main)
