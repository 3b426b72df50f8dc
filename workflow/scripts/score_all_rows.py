"""Train or calibrate on every row that has an outcome."""

import numpy as np

from nashfair.scores.svm import Svm
from nashfair.studies.folds import ScoredSplit
from nashfair.studies.scoring import fit_scorer
from nashfair.tables.files import load, save
from support.job import Job, run


def main(job: Job) -> None:
    cases = load(job.input.cases)
    svm = Svm(**job.params.settings["svm"]) if job.params.settings else None
    scorer = fit_scorer(cases, cases.labelled, svm)
    save(scorer, job.output.scorer)
    no_test_rows = np.zeros(len(cases), dtype=bool)
    save([ScoredSplit(0, no_test_rows, scorer(cases.inputs))], job.output.scores)


if __name__ == "__main__":
    run(main)
