"""A study's splits and settings, from a job's inputs and its part of the config."""

from collections.abc import Iterator, Mapping
from typing import Any

from support.job import Job

from nashfair.progress import reported
from nashfair.rules.limits import Limits
from nashfair.rules.settings import Objective, Search, Settings
from nashfair.study.split import Split
from nashfair.study.sweeping import Point
from nashfair.welfare.settings import NashSettings
from support.kept import load


def splits(job: Job) -> Iterator[Split]:
    """The splits of every shard among the job's `scores`, in order."""
    cases, valued = load(job.input.cases), load(job.input.stakes)
    for path in [job.input.scores] if isinstance(job.input.scores, str) else job.input.scores:
        shard = load(path)
        yield from (Split(cases, each, valued) for each in reported(shard, len(shard), "Splits"))


def method_settings(study: Mapping[str, Any]) -> Settings:
    return Settings(
        NashSettings(**study["nwp"]),
        study["epochs"],
        Search(**study.get("balance", {})),
        study["pleiss"]["cost"],
        Objective(**study["optimal"]),
        Limits(**study.get("limits", {})),
        study["small_group"],
    )


def point(found: Mapping[str, Any]) -> Point:
    return Point(found["method"], method_settings(found))
