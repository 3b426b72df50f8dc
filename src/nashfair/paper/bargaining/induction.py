"""Backward induction: the value of the best plan, on a grid that holds every state.

A state is a margin, and a tilt from 0 to 1: money's share of the objective, where log income has
the rest. Margins are squeezed into (−1, 1). A rival makes the value jump at a margin of 0, so
there is a node on each side of it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nashfair.arrays import Floats
from nashfair.paper.bargaining.problem import Problem, Requests

#: The outermost and innermost nodes stand so far from ±1 and from 0.
_HAIR = 1e-9
#: The grid has a size of request for so many of its steps, and at least three.
_STEPS_FOR_A_REQUEST = 10


@dataclass(frozen=True, eq=False)
class Values:
    """What the epochs to come add to the objective, at each node."""

    #: Steps in the tilt, and in the margin on each side of 0.
    steps: int
    #: Half of the margin's nodes are within this of 0.
    scale: float
    table: Floats

    def __call__(self, margin: Floats, tilt: Floats) -> Floats:
        intercept, slope = self.line(margin, tilt)
        return intercept + slope * tilt

    def line(self, margin: Floats, tilt: Floats) -> tuple[Floats, Floats]:
        """A plan's value is linear in the tilt. The intercept is its growth in log income."""
        steps = self.steps
        place = steps * (1 + margin / (self.scale + np.abs(margin))) + (margin >= 0)
        row = np.minimum(place.astype(np.intp), 2 * steps)
        column = np.minimum((steps * np.sqrt(tilt)).astype(np.intp), steps - 1)
        cell, beyond, flat = row * (steps + 1) + column, place - row, self.table.ravel()
        left, right = flat.take(cell), flat.take(cell + 1)
        left += beyond * (flat.take(cell + steps + 1) - left)
        right += beyond * (flat.take(cell + steps + 2) - right)
        rise = (right - left) / (2 * column + 1)
        return left - rise * column**2, rise * steps**2


def solve(problem: Problem, epochs: int, steps: int) -> tuple[Values, ...]:
    """The values with 0, 1, … `epochs` epochs to come, on a grid of so many `steps`."""
    return tuple(_values(problem, left, steps) for left in range(epochs + 1))


@cache
def _values(problem: Problem, left: int, steps: int) -> Values:
    """Kept, so that worlds which differ only in budget or in length share their solution."""
    spread = max((abs(rate - problem.interest) for rate in problem.rates), default=0)
    scale = 2 * problem.outcome_noise + problem.price_response * spread
    # A column of margins and a row of tilts, which are closest near 0.
    even = np.linspace(0, 1, steps + 1)
    squeezed = even.clip(_HAIR, 1 - _HAIR)
    half = scale * squeezed / (1 - squeezed)
    margin, tilt = np.broadcast_arrays(np.concatenate([-half[::-1], half])[:, None], even**2)
    table = np.zeros(margin.size)
    if left:
        later, sizes = _values(problem, left - 1, steps), max(3, steps // _STEPS_FOR_A_REQUEST)
        for share, chance in zip(*request_sizes(*problem.request, sizes), strict=True):
            asked = Requests(margin.ravel(), tilt.ravel(), np.full(margin.size, share))
            table += chance * (problem.refusal(asked, later) + problem.best_offer(asked, later)[0])
    return Values(steps, scale, table.reshape(margin.shape))


@cache
def request_sizes(
    mean: float, spread: float, lowest: float, highest: float, count: int
) -> tuple[Floats, Floats]:
    """Gauss's quadrature for a normal that is clipped to its bounds: shares and their chances.

    The shares are the eigenvalues of the Jacobi matrix of its orthogonal polynomials.
    """
    normal = np.linspace(-6, 6, 2001)
    shares, same = np.unique((mean + spread * normal).clip(lowest, highest), return_inverse=True)
    mass = np.bincount(same, np.exp(-(normal**2) / 2))
    powers = np.polynomial.chebyshev.chebvander(np.interp(shares, shares[[0, -1]], [-1, 1]), count)
    basis = np.linalg.qr(np.sqrt(mass)[:, None] * powers[:, :count])[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (shares[:, None] * basis))
    return nodes, vectors[0] ** 2
