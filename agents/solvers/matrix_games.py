"""Equilibria of symmetric zero-sum matrix games, such as a table of margins between agents."""

import numpy as np
from numpy.typing import NDArray


def max_entropy_nash(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    """The most even mixture that no agent beats. Copies of an agent share its weight."""
    size = len(margins)
    if (beats_all := (margins > 0).sum(axis=1) == size - 1).any():
        return np.asarray(beats_all, float)
    from scipy.optimize import linprog, minimize  # too slow an import for every command

    margins = margins / (np.abs(margins).max() or 1)
    unbeaten = {"A_ub": margins, "b_ub": np.zeros(size), "A_eq": np.ones((1, size)), "b_eq": [1.0]}
    # The mean of the equilibria that favour each agent in turn has the largest possible support.
    start = np.mean([linprog(-row, **unbeaten).x for row in np.eye(size)], axis=0)  # type: ignore[call-overload]
    support = start > 1e-9
    best = minimize(  # type: ignore[call-overload]
        lambda weights: weights @ np.log(weights),
        start[support],
        jac=lambda weights: np.log(weights) + 1,
        method="SLSQP",
        bounds=[(1e-12, 1)] * int(support.sum()),
        constraints=[
            {"type": "eq", "fun": lambda weights: weights.sum() - 1},
            {"type": "ineq", "fun": lambda weights: 1e-9 - margins[:, support] @ weights},
        ],
        options={"ftol": 1e-12, "maxiter": 500},
    )
    weights = np.zeros(size)
    weights[support] = best.x if best.success else start[support]
    return weights
