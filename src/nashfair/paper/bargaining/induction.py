"""Backward induction: the value of the best plan, for each number of epochs to come."""

from functools import cache

import numpy as np

from nashfair.arrays import Floats
from nashfair.paper.bargaining.grid import Grid, Values
from nashfair.paper.bargaining.problem import Problem, Requests

#: The grid has a size of request for so many of its steps, and at least three.
_STEPS_FOR_A_REQUEST = 10


def solve(problem: Problem, epochs: int, steps: int) -> tuple[Values, ...]:
    """The values with 0, 1, … `epochs` epochs to come, on a grid of so many `steps`."""
    return tuple(_values(problem, left, steps) for left in range(epochs + 1))


@cache
def _values(problem: Problem, left: int, steps: int) -> Values:
    """Kept, so that worlds which differ only in budget or in length share their solution."""
    spread = max((abs(rate - problem.interest) for rate in problem.rates), default=0)
    grid = Grid(steps, scale=2 * problem.outcome_noise + problem.price_response * spread)
    margin, tilt = np.broadcast_arrays(*grid.nodes())
    table = np.zeros(margin.size)
    if left:
        later, sizes = _values(problem, left - 1, steps), max(3, steps // _STEPS_FOR_A_REQUEST)
        for share, chance in zip(*request_sizes(*problem.request, sizes), strict=True):
            asked = Requests(margin.ravel(), tilt.ravel(), np.full(margin.size, share))
            table += chance * (problem.refusal(asked, later) + problem.best_offer(asked, later)[0])
    return Values(grid, table.reshape(margin.shape))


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
