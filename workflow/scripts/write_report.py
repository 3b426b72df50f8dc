"""Finish a study from its shards: its report, its rule, and its other tables and figures."""

import logging
from pathlib import Path

from support.job import Job, run

from nashfair.study.sources import Sources
from nashfair.study.steps import cases, scored, trial, valued
from nashfair.study.study import Study
from nashfair.study.work import Task, Work
from support.kept import load, load_shards


@run
def main(job: Job) -> None:
    [entry] = job.params.settings
    done: dict[Task, object] = {}
    if entry.description.fits:
        done |= {cases.task(): load(job.input.cases), valued.task(): load(job.input.stakes)}
        done |= {scored.task(each.number): each for each in load_shards(job.input.scores)}
        done |= {trial.task(each.number): each for each in load_shards(job.input.trials)}
    study = Study.from_work(Work(entry, Sources(), done))
    study.save(Path(job.output.report).parent, without=["metrics.csv"])
    for message in study.messages:
        if message.level == "warning":
            logging.getLogger("nashfair").warning("%s", message)
