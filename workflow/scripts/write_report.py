"""Put a study on one page."""

import logging

from support.job import Job, run

from nashfair.display.rendering import pictures
from nashfair.paper.checksums import sha256
from nashfair.report.page import write_study
from support.kept import load


def main(job: Job) -> None:
    parts = ("audit", "limits", "simulation", "values", "what_if")
    if job.params.idle_variants:
        logging.getLogger("nashfair").warning("Warning: %s", job.params.idle_variants)
    write_study(
        job.output[0],
        load(job.input.summary),
        {part: load(path) for part in parts if (path := job.input.get(part))},
        new_cases=load(path) if (path := job.input.get("new_cases")) else None,
        frozen=bool(job.input.get("rule")),
        name=job.wildcards.study,
        pictures=pictures(job.input.figures),
        config=job.params.settings,
        idle_variants=job.params.idle_variants,
        checksums={str(path): sha256(path) for path in job.input.files},
    )


if __name__ == "__main__":
    run(main)
