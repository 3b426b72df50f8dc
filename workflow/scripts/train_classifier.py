"""Train the bank's SVM on adult.data, and score all of Adult."""

from support.job import job, logger, read_csv, save, settings

from nashfair.paper.applicants import features, high_income
from nashfair.scores.models import Svm

adult = read_csv(job.input.adult)
seen, label = features(adult, settings["features"]), high_income(adult)
train = (adult["part"] == "train").to_numpy()
margin = Svm(**settings["svm"]).fit(seen[train], label[train])(seen)
accuracy = float(((margin >= 0) == label)[~train].mean())
logger.info("The SVM's accuracy on adult.test is %.4f", accuracy)
save({"margin": margin, "accuracy": accuracy})
