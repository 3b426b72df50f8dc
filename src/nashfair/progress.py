"""Progress reports from long loops."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
logger = logging.getLogger(__name__)


def reported(items: Iterable[T], total: int, what: str, every: float = 10.0) -> Iterator[T]:
    """Yield the items, logging how many are done at most once in `every` seconds."""
    last = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last >= every:
            logger.info("%s: %d of %d done", what, done, total)
            last = time.monotonic()
