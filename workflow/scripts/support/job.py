"""The job that a script runs as, and its files. Importing this starts the job's log.

The library's messages and errors go to the console and the log, and warnings to the log.
"""

import atexit
import gc
import logging
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import pandas as pd

from nashfair.errors import InputError
from nashfair.tables.writing import atomic, write_csv
from support import ERROR_MARK

#: The object that Snakemake hands to the script, and the part of the config that its rule reads.
job = sys.modules["__main__"].snakemake
settings = job.params.get("settings")


def shard() -> range:
    """The replicates or splits that are this job's."""
    return range(*map(int, job.wildcards.shard.split("-")))


def load(name: str) -> Any:
    """What an earlier job saved in the input of this name."""
    return pd.read_pickle(job.input[name])


def load_shards(name: str) -> Iterator[Any]:
    """The items of each shard's list, in order, with one shard in memory at a time."""
    for path in job.input[name]:
        yield from pd.read_pickle(path)


def read_csv(path: str) -> pd.DataFrame:
    """Read one of the replication's own tables."""
    names = {"variant": str, "policy": str}
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=names)


def save(value: Any, output: str | int = 0) -> None:
    """Write an output: a table as CSV, and anything else as a pickle."""
    if isinstance(value, pd.DataFrame):
        write_csv(value, job.output[output])
    else:
        with atomic(job.output[output]) as draft, draft.open("wb") as file:
            pickle.dump(value, file, protocol=5)


def _log_failure(_: type, error: BaseException, _trace: object) -> None:
    if isinstance(error, InputError):
        logger.error("%s%s", ERROR_MARK, error)
    else:
        logger.error("The job failed.", exc_info=error)


_to_file = logging.FileHandler(job.log[0], mode="w", encoding="utf-8")
logging.captureWarnings(capture=True)
logging.getLogger("py.warnings").addHandler(_to_file)
logger = logging.getLogger("nashfair")
logger.setLevel(logging.INFO)
logger.propagate = False
logger.handlers = [_to_file, logging.StreamHandler()]
sys.excepthook = _log_failure
atexit.register(gc.freeze)  # which spares the exit a search for cycles
