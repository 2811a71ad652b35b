"""TD(λ) on afterstates.

Sutton, "Learning to predict by the methods of temporal differences" (1988), as applied by Tesauro,
"Temporal difference learning and TD-Gammon" (1995). Targets are λ-returns over whole games.
"""

import numpy as np
from torch import Tensor

from folkzoo.envs.game import AnyGame
from folkzoo.errors import SettingError

from ...networks.afterstates import afterstates
from ..experience import Experience
from ..search_space import Range, SearchSpace
from ..settings import Share, TrainSettings
from .base import Algorithm, Minibatch


class TDConfig(TrainSettings):
    """The keys of `train` for `td` and `expected_td`."""

    gae_lambda: Share = 0.9
    """λ of the value targets."""


class TD(Algorithm):
    """Learns the value of the position after a move and before the next throw, by TD(λ).

    Its batches have the `inputs` of those afterstates, their `targets`, and `is_live`.
    """

    config_class = TDConfig
    config: TDConfig
    supports_records = False
    kind = "afterstate_values"
    # A move that is chosen is compared by its afterstate, however that was reached in training.
    learns_from_forced_moves = True

    @classmethod
    def check(cls, game: AnyGame, config: TDConfig) -> None:
        if game.hides_information:
            cause = f"td needs a game without hidden cards, not {game.name}; try ppo or dmc"
            raise SettingError(cause, ("algorithm",))

    @classmethod
    def search_space(cls, game: AnyGame, config: TDConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "gae_lambda": Range(low=0, high=1),
        }

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        after = afterstates(self.game, experience.states, experience.actions)
        inputs = self.inputs(after.view)
        values = self.predict(self.network, inputs)[1].cpu().numpy()
        still_to_come = experience.returns(after.worth(values), self.config.gae_lambda) - after.paid
        # Returns count seats from the mover, and the network counts them from the viewer.
        np.put_along_axis(values, after.columns, still_to_come, axis=1)
        return {
            "inputs": inputs,
            "targets": self.tensor(values),
            "is_live": self.tensor(after.is_live),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        value_loss = ((batch.values - batch.targets).square() * batch.is_live).mean()
        self.log(value_loss=value_loss)
        return value_loss
