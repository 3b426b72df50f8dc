"""Train the bank's SVM on adult.data, and score all of Adult."""

import logging

from support.job import Job, run

from nashfair.paper.applicants import features, high_income
from nashfair.scores.models import Svm
from support.kept import read_csv, save


@run
def main(job: Job) -> None:
    settings, adult = job.params.settings, read_csv(job.input.adult)
    seen, label = features(adult, settings["features"]), high_income(adult)
    train = (adult["part"] == "train").to_numpy()
    margin = Svm(**settings["svm"]).fit(seen[train], label[train])(seen)
    accuracy = float(((margin >= 0) == label)[~train].mean())
    logging.getLogger("nashfair").info("The SVM's accuracy on adult.test is %.4f", accuracy)
    save({"margin": margin, "accuracy": accuracy}, job.output[0])
