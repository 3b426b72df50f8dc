"""Train or calibrate on every row that has an outcome."""

import numpy as np

from nashfair.scores.svm import Svm
from nashfair.studies.fit.scoring import score_split
from nashfair.tables.files import load, save
from support.job import Job, run


def main(job: Job) -> None:
    cases = load(job.input.cases)
    svm = Svm(**job.params.settings["svm"]) if job.params.settings else None
    save([score_split(cases, 0, np.zeros(len(cases), dtype=bool), svm)], job.output[0])


if __name__ == "__main__":
    run(main)
