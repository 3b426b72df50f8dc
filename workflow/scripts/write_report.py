"""Finish a study from its shards: its report, its rule, and its other tables and figures."""

from pathlib import Path

from support.job import job, load, load_shards, logger, settings

from nashfair.study.sources import Sources
from nashfair.study.steps import cases, scored, trial, valued
from nashfair.study.study import Study
from nashfair.study.work import Task, Work

[entry] = settings
done: dict[Task, object] = {}
if entry.description.fits:
    done |= {cases.task(): load("cases"), valued.task(): load("stakes")}
    done |= {scored.task(each.number): each for each in load_shards("scores")}
    done |= {trial.task(each.number): each for each in load_shards("trials")}
study = Study.from_work(Work(entry, Sources(), done))
study.save(Path(job.output.report).parent, without=["metrics.csv"])
for message in study.messages:
    if message.level == "warning":
        logger.warning("%s", message)
