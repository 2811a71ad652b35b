"""Deep Monte Carlo: regress the value of the action taken on the return that followed it."""

import numpy as np
from torch import Tensor

from ..experience import Experience
from .base import Algorithm, Loss


class DMC(Algorithm):
    kind = "action_values"

    def loss_for(self, experience: Experience, progress: float) -> Loss:
        observations = self.tensor(experience.observations(self.game))
        actions = self.tensor(experience.actions)[:, None]
        returns = self.tensor(experience.returns(np.zeros_like(experience.rewards), gae_lambda=1))

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            scores, values = self.network(observations[rows])
            action_loss = (scores.gather(1, actions[rows]) - returns[rows, :1]).square().mean()
            value_loss = (values - returns[rows]).square().mean()
            total = action_loss + self.settings.value_coef * value_loss
            return total, {"action_value_loss": action_loss, "value_loss": value_loss}

        return loss
