"""Deep Monte Carlo (DMC): action values regressed on sampled returns, without bootstrapping.

Zha and others, "DouZero: Mastering DouDizhu with self-play deep reinforcement learning" (2021).
"""

from torch import Tensor

from folkzoo.envs.game import AnyGame

from ..search_space import SearchSpace, around
from ..settings import TrainSettings, Weight
from .base import Algorithm, Minibatch, at_actions


class DMCConfig(TrainSettings):
    """The keys of `train` for `dmc`."""

    value_coef: Weight = 0.5
    """The weight of the loss of the seats' values, beside that of the action's value."""


class DMC(Algorithm):
    """Deep Monte Carlo: regress the value of the action taken on the return that followed it."""

    config_class = DMCConfig
    config: DMCConfig
    kind = "action_values"

    @classmethod
    def search_space(cls, game: AnyGame, config: DMCConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "value_coef": around(config.value_coef, 5),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        errors = at_actions(batch.scores, batch.actions) - batch.returns[:, 0]
        action_value_loss = errors.square().mean()
        value_loss = (batch.values - batch.returns).square().mean()
        self.log(action_value_loss=action_value_loss, value_loss=value_loss)
        return action_value_loss + self.config.value_coef * value_loss
