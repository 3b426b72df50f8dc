"""Fetch one raw file."""

from pathlib import Path

from nashfair.tables.downloads import Sources, fetch
from support.job import Job, run


def main(job: Job) -> None:
    config, target = job.config, Path(job.output[0])
    sources = Sources(
        mirror=config.get("data_mirror"),
        order=config["data_sources"],
        url=config["publisher_urls"]["adult" if target.stem == "adult" else "compas"],
        timeout=config["data_timeout"],
    )
    fetch(target, sources)


if __name__ == "__main__":
    run(main)
