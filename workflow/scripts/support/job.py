"""Running a script as a Snakemake job, with its log and its errors."""

import gc
import logging
import sys
from collections.abc import Callable
from typing import Any, Protocol

from nashfair.errors import InputError

# By default a quarter of a short job goes on searching freshly imported libraries for cycles.
gc.set_threshold(100_000)

#: Starts the message of an InputError in a log, so that the workflow can repeat it at the end.
ERROR_MARK = "Error: "


class Job(Protocol):
    """The object that Snakemake hands to a script."""

    input: Any
    output: Any
    params: Any
    wildcards: Any
    config: dict[str, Any]
    log: Any


def run(main: Callable[[Job], None]) -> None:
    """Decorates a script's function, and calls it at once, so that function must come last.

    The library's messages go to the console and the log, and warnings to the log.
    """
    gc.freeze()  # nor need they be searched at the exit
    job: Job = main.__globals__["snakemake"]
    to_file = logging.FileHandler(job.log[0], mode="w", encoding="utf-8")
    logging.captureWarnings(capture=True)
    logging.getLogger("py.warnings").addHandler(to_file)
    logger = logging.getLogger("nashfair")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.handlers = [to_file, logging.StreamHandler()]
    try:
        main(job)
    except InputError as error:
        logger.error("%s%s", ERROR_MARK, error)
        sys.exit(1)
    except Exception:
        logger.exception("The job failed.")
        sys.exit(1)


def shard(job: Job) -> range:
    """The replicates or splits that are this job's."""
    return range(*map(int, job.wildcards.shard.split("-")))
