"""Control variates: terms that are 0 on average, taken off results by the weights that fit best."""

import numpy as np
from numpy.typing import NDArray

_FEWEST_GROUPS = 30
_RIDGE = 1.0  # draws the weights towards 0 while there are few deals


def less_controls(
    sums: NDArray[np.float64], terms: NDArray[np.float64], sizes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`sums` less their weighted `terms`, for groups of so many deals.

    Each group's weights are fitted to all the others. So they add no bias.
    """
    if np.count_nonzero(sizes) < _FEWEST_GROUPS:
        return sums
    inputs = np.column_stack([terms, sizes])
    penalty = np.diag([_RIDGE] * terms.shape[1] + [0])
    pulls = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T).T
    weights = sums @ pulls
    misses = (sums - inputs @ weights) / (1 - (inputs * pulls).sum(axis=1))
    without_own = weights - pulls * misses[:, None]
    return np.asarray(sums - (terms * without_own[:, :-1]).sum(axis=1))


def allowance(terms: int, groups: int) -> float:
    """A factor for the variance of what is left, since the groups depend on each other by the fits.

    That adds at most as much again as the weights' noise does, which is about one group a term.
    Without it, intervals from 35 to 50 deals cover only 94%.
    """
    return 1 + terms / groups
