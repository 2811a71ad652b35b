"""What keeps the policy gradients of `ppo`, `mmd` and `rnad` from spiralling out in self-play.

In a game like rock-paper-scissors a policy circles round the equilibrium, and only its regulariser
pulls it in. Momentum widens the circle. So does a regulariser that counts in the spread of the
latest results: as the policy turns pure that spread vanishes, and the pull with it.
"""

from typing import Annotated, Literal

import torch
from pydantic import Field

from folkzoo.envs.validation import AnyCase, Real

from ..settings import TrainSettings
from .base import Algorithm

Beta = Annotated[Real, Field(ge=0, lt=1)]


class PolicyGradientConfig(TrainSettings):
    """The keys of `train` that `ppo`, `mmd` and `rnad` share."""

    adam_beta1: Beta = 0.5
    """Adam's momentum. The usual 0.9 makes self-play circle. Muon's matrices keep their own."""
    advantage_scale: Annotated[Literal["largest", "latest"], AnyCase] = "largest"
    """Which standard deviation scales the advantages: the run's largest so far, or the latest."""


class PolicyGradient(Algorithm):
    """An algorithm that follows the gradient of normalised advantages."""

    config: PolicyGradientConfig
    largest_spread = 0.0

    def new_optimiser(self) -> torch.optim.Optimizer:
        optimiser = super().new_optimiser()
        for group in optimiser.param_groups:
            group["betas"] = self.config.adam_beta1, group["betas"][1]
        return optimiser

    def _scale_for(self, spread: float) -> float:
        """What to divide by, given this update's standard deviation."""
        self.largest_spread = max(self.largest_spread, spread)
        return self.largest_spread if self.config.advantage_scale == "largest" else spread
