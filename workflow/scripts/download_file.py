"""Fetch one raw file."""

from pathlib import Path

from support.job import Job, run

from nashfair.paper.downloads import Sources, fetch


def main(job: Job) -> None:
    config = job.config
    sources = Sources(
        mirror=config.get("data_mirror"),
        order=config["data_sources"],
        url=_address(Path(job.wildcards.file), config["publisher_urls"]),
        timeout=config["data_timeout"],
    )
    fetch(Path(job.output[0]), sources)


def _address(file: Path, urls: dict[str, str]) -> str:
    """A data set that has a folder here has one at its publisher's too."""
    if folder := file.parent.name:
        return f"{urls[folder].rstrip('/')}/{file.name}"
    return urls["adult" if file.stem == "adult" else "compas"]


if __name__ == "__main__":
    run(main)
