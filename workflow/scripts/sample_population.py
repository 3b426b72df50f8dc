"""Draw the people and incomes of a shard of replicates from adult.test."""

from support.job import Job, run, shard

from nashfair.simulation.population import Incomes, sample_with_labels
from support.kept import load, save


def main(job: Job) -> None:
    settings, test = job.params.settings, load(job.input.applicants)["test"]
    population = sample_with_labels(
        test["group"],
        test["high_income"],
        settings["population"],
        Incomes(**settings["incomes"]),
        shard(job),
        settings["seed"],
    )
    save(population, job.output[0])


if __name__ == "__main__":
    run(main)
