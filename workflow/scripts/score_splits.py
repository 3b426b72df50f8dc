"""Train or calibrate on each split's training rows, and score every row."""

from support.job import Job, run

from nashfair.progress import reported
from nashfair.study.scoring import score_split
from support.kept import load, save
from support.learning import learner


def main(job: Job) -> None:
    cases, tests = load(job.input.cases), load(job.input.splits)
    model = learner(job.params.settings)
    splits = reported(tests.items(), len(tests), "Splits")
    save([score_split(cases, number, test, model) for number, test in splits], job.output[0])


if __name__ == "__main__":
    run(main)
