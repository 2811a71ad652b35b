"""Muon: momentum that is orthogonalised, so that a rare direction is learned as fast as a common.

torch has one, but it computes in bfloat16, which is ten times slower on most CPUs.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.02
_NARROWEST = 32  # a narrower layer is usually a head, whose outputs differ in scale
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Keller Jordan's coefficients
_ADAM_STEP = 0.2  # the usual root mean square of Adam's steps, so that learning rates carry over


class Muon(torch.optim.Adam):
    """Muon for matrices of at least 32 × 32, and Adam for all other parameters."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(parameters, learning_rate, eps=1e-8, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim == 2 and min(weight.shape) >= _NARROWEST:
                    by_shape[weight.shape].append(weight)
            for shape, weights in by_shape.items():
                steps = _orthogonalised(torch.stack([self._ahead(weight) for weight in weights]))
                for weight, step in zip(weights, steps):
                    weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                    weight.sub_(step, alpha=group["lr"] * _ADAM_STEP * max(shape) ** 0.5)
                    weight.grad = None  # so that Adam leaves it alone
        super().step(closure)

    def _ahead(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum."""
        assert weight.grad is not None
        state = self.state[weight]
        if not state:  # Adam wants a step count in every state that it loads
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # A dead unit's momentum decays to subnormal numbers, which Intel's CPUs multiply very slowly.
    matrices = matrices.hardshrink(1e-15)
    first, third, fifth = _NEWTON_SCHULZ
    for _ in range(5):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=first)
    return matrices
