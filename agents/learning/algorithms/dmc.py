"""Deep Monte Carlo."""

from torch import Tensor

from .base import Algorithm, Minibatch, at_actions


class DMC(Algorithm):
    """Deep Monte Carlo: regress the value of the action taken on the return that followed it."""

    kind = "action_values"

    def loss(self, batch: Minibatch) -> Tensor:
        errors = at_actions(batch.scores, batch.actions) - batch.returns[:, 0]
        action_value_loss = errors.square().mean()
        value_loss = (batch.values - batch.returns).square().mean()
        self.log(action_value_loss=action_value_loss, value_loss=value_loss)
        return action_value_loss + self.config.value_coef * value_loss
