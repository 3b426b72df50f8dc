"""Running a script as a Snakemake job, with its log, its errors and its receipts."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from nashfair.errors import InputError
from nashfair.tables.checksums import sha256

#: Starts the message of an InputError in a log, so that the workflow can repeat it at the end.
ERROR_MARK = "Error: "

_WORK = Path("results/work")


class Job(Protocol):
    """The object that Snakemake hands to a script."""

    input: Any
    output: Any
    params: Any
    wildcards: Any
    config: dict[str, Any]
    log: Any


def run(main: Callable[[Job], None]) -> None:
    """Call `main`. The library's messages go to the console and the log, warnings to the log."""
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
        _tidy(job)
    except InputError as error:
        logger.error("%s%s", ERROR_MARK, error)
        sys.exit(1)
    except Exception:
        logger.exception("The job failed.")
        sys.exit(1)


def _tidy(job: Job) -> None:
    """Note each result's hash. Remove the `obsolete` results, unless a user made or edited them."""
    for file in map(Path, job.output):
        if not file.is_relative_to(_WORK):
            _receipt(file).parent.mkdir(parents=True, exist_ok=True)
            _receipt(file).write_text(sha256(file))
    for file in map(Path, job.params.get("obsolete", ())):
        receipt = _receipt(file)
        if file.is_file() and receipt.is_file() and receipt.read_text() == sha256(file):
            file.unlink()
            logging.getLogger("nashfair").info("Removed %s, which an earlier config made.", file)


def _receipt(file: Path) -> Path:
    return _WORK / "receipts" / f"{file}.sha256"


def shard(job: Job) -> range:
    """The replicates or splits that are this job's."""
    return range(*map(int, job.wildcards.shard.split("-")))
