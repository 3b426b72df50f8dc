"""Fetch one raw file."""

from pathlib import Path

from support.job import job

from nashfair.paper.downloads import Sources, address, fetch

config = job.config
url = address(Path(job.wildcards.file), config["publisher_urls"])
sources = Sources(config.get("data_mirror"), config["data_sources"], url, config["data_timeout"])
fetch(Path(job.output[0]), sources)
