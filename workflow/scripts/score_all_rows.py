"""Train or calibrate on every row that has an outcome."""

from support.job import Job, run

import numpy as np

from nashfair.study.scoring import score_split
from support.kept import load, save
from support.learning import learner


def main(job: Job) -> None:
    cases = load(job.input.cases)
    model = learner(job.params.settings)
    save([score_split(cases, 0, np.zeros(len(cases), dtype=bool), model)], job.output[0])


if __name__ == "__main__":
    run(main)
