"""Finish a study from its shards: its report, its rule, and its other tables and figures."""

import logging
from pathlib import Path

from support.job import Job, run

from nashfair.study.study import Study
from support.kept import load, load_shards


@run
def main(job: Job) -> None:
    [entry] = job.params.settings
    if entry.description.fits:
        shards = load_shards(job.input.scores), load_shards(job.input.trials)
        study = Study.from_stages(entry, load(job.input.cases), load(job.input.stakes), *shards)
    else:
        study = Study.from_entry(entry)
    study.save(Path(job.output.report).parent, without=["metrics.csv"])
    for message in study.messages:
        if message.level == "warning":
            logging.getLogger("nashfair").warning("%s", message)
