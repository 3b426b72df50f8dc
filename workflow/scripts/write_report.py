"""Put a study on one page."""

from pathlib import Path

from nashfair.pages.study import write_study
from nashfair.tables.checksums import sha256
from nashfair.tables.files import load
from support.job import Job, run


def main(job: Job) -> None:
    optional = {
        part: load(path) if (path := job.input.get(part)) else None
        for part in ("audit", "simulation", "limits", "new_cases")
    }
    write_study(
        job.output[0],
        load(job.input.summary),
        **optional,
        frozen=bool(job.input.get("rule")),
        name=job.wildcards.study,
        pictures={Path(path).stem: path for path in job.input.figures},
        config=job.params.settings,
        checksums={str(path): sha256(path) for path in job.input.files},
    )


if __name__ == "__main__":
    run(main)
