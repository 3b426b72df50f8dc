"""Write the tables of the bargaining extension."""

from support.job import Job, run

from nashfair.paper.bargaining import tables as bargaining
from nashfair.tables.writing import write_csv
from support.kept import load
from support.sweeps import DEFAULT_WORLD


def main(job: Job) -> None:
    kept = bargaining.joined([load(shard) for shard in job.input.runs])
    default = kept["outcomes"][DEFAULT_WORLD]
    tables = {
        "policies": bargaining.policy_table(default, job.params.settings["groups"]),
        "parts": bargaining.parts_table(default),
        "worlds": bargaining.worlds_table(kept["outcomes"]),
        "loans": bargaining.loans_table(kept["loans"][DEFAULT_WORLD]),
        "people": bargaining.people_table(kept["prospects"]),
        "choice": bargaining.choice_table(load(job.input.terms)["agreements"]),
    }
    for name, table in tables.items():
        write_csv(table, job.output[name])


if __name__ == "__main__":
    run(main)
