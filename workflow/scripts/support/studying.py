"""A study's folds and fitting choices, from a job's inputs and settings."""

from collections.abc import Iterator

from nashfair.policies.balance import Search
from nashfair.progress import reported
from nashfair.studies.folds import Fold
from nashfair.studies.methods import Fitting
from nashfair.tables.files import load
from nashfair.welfare.settings import NashSettings
from support.job import Job


def folds(job: Job) -> Iterator[Fold]:
    """The folds of every shard among the job's `scores`, in order."""
    cases, valuation = load(job.input.cases), load(job.input.valuation)
    for path in [job.input.scores] if isinstance(job.input.scores, str) else job.input.scores:
        splits = load(path)
        yield from (Fold(cases, valuation, s) for s in reported(splits, len(splits), "Splits"))


def fitting(job: Job) -> Fitting:
    settings = job.params.settings
    return Fitting(
        NashSettings(**settings["nwp"]),
        settings["epochs"],
        Search(**settings.get("balance", {})),
        settings["pleiss"]["cost"],
    )
