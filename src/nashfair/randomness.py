"""Independent random streams, so that no result depends on how the work is divided."""

import hashlib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np


class Stream(IntEnum):
    """What a stream is for. The numbers fix every seeded result: add, but never renumber."""

    POPULATION = 0
    EPOCHS = 1
    LOTTERY = 2
    TRAINING_OUTCOMES = 3
    SPLIT = 4
    METHODS = 5
    BOOTSTRAP = 6
    BARGAINING = 7

    def generator(self, seed: int, index: int = 0) -> np.random.Generator:
        """The stream of one replicate or split."""
        return next(iter(Streams(self, seed, [index])))


class Streams:
    """One stream for each index.

    They take turns on one generator and are seeded from a hash, because making a NumPy generator
    takes as long as all of a replicate's draws. So use each before asking for the next.
    """

    def __init__(self, purpose: Stream, seed: int, indices: Iterable[int]) -> None:
        prefix = f"{seed} {purpose:d} "
        self._states = [_hashed_state(f"{prefix}{index}") for index in indices]

    def __iter__(self) -> Iterator[np.random.Generator]:
        return self.turns(last=True)

    def turns(self, *, last: bool) -> Iterator[np.random.Generator]:
        """Each stream in turn. Unless this is the `last` round, the next takes up from here."""
        bits = np.random.PCG64(0)
        generator = np.random.Generator(bits)
        for place, state in enumerate(self._states):
            bits.state = state
            yield generator
            if not last:
                self._states[place] = bits.state


def _hashed_state(key: str) -> Any:
    digest = hashlib.sha256(key.encode()).digest()
    state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    return {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
