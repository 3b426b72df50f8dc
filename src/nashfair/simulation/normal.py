"""Φ, the normal distribution function, from a table.

SciPy's `ndtr` branches on each value, which made it the costliest step of an epoch.
"""

import math

import numpy as np

from nashfair.arrays import Floats

_PER_UNIT, _REACH = 1024, 9
_KNOTS = np.arange(-_REACH * _PER_UNIT, _REACH * _PER_UNIT + 1) / _PER_UNIT
_VALUE = np.array([math.erfc(-knot / math.sqrt(2)) / 2 for knot in _KNOTS])
_SLOPE = np.exp(-(_KNOTS**2) / 2) / math.sqrt(2 * math.pi) / _PER_UNIT
_BEND = -_KNOTS * _SLOPE / (2 * _PER_UNIT)


def normal_cdf(x: Floats) -> Floats:
    """Taylor's series to second order about the nearest knot. The error is below 1e-11."""
    step = x.clip(-_REACH, _REACH) * _PER_UNIT
    nearest = np.rint(step)
    step -= nearest
    knot = nearest.astype(np.intp) + _REACH * _PER_UNIT
    return _VALUE.take(knot) + step * (_SLOPE.take(knot) + step * _BEND.take(knot))
