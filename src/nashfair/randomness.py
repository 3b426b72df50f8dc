"""Independent random streams, so that no result depends on how the work is divided."""

from enum import IntEnum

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
    NEW_CASES = 7

    def generator(self, seed: int, index: int = 0) -> np.random.Generator:
        """The stream of one replicate or split."""
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value, index)))
