"""Fitting the average strategy of `nfsp` or `deep_cfr`, and the values of playing it."""

import math

import numpy as np
from torch import Tensor

from folkzoo.envs.drivers.matches import Matches

from ..buffers import Buffer
from ..experience import Experience, collect
from .base import Algorithm, Minibatch

_SHARE_OF_GAMES = 1 / 8
_STEPS_APART = 3  # the values need a pass through the network of their own, which is slow


class AverageStrategy(Algorithm):
    """An algorithm whose `network` learns the average of other strategies from a memory.

    Those strategies play the training games, whose results thus say little of the average's own
    values. So it learns these from a few games of its own, which count as no steps.
    """

    largest_variance = 1e-4
    """Of an update's returns. It makes one `value_coef` suit games that pay in any unit."""

    def fit_average(self, memory: Buffer, experience: Experience) -> None:
        """Gradient steps on `loss` for minibatches of the memory, and on the values' error."""
        own = self._own_play(experience)
        for number, batch in enumerate(self.replay(memory, self.network, len(experience))):
            loss = self.loss(batch)
            if number % _STEPS_APART == 0 and len(own["returns"]):
                rows = self.rng.integers(len(own["returns"]), size=len(batch))
                played = Minibatch(self.network, own, self.tensor(rows))
                value_loss = (
                    played.values - played.returns
                ).square().mean() / self.largest_variance
                self.log(value_loss=value_loss)
                loss = loss + _STEPS_APART * self.config.value_coef * value_loss
            self.step(loss)

    def _own_play(self, experience: Experience) -> dict[str, Tensor]:
        games = math.ceil(_SHARE_OF_GAMES * self.config.games)
        matches = Matches(self.game, *self.rng.integers(2**63, size=(2, games)))
        lineups = np.zeros((games, self.game.players), np.int64)
        played = collect(matches, [self.agent(temperature=1)], lineups)
        experience.moves.played += len(played)
        returns = played.returns()
        self.largest_variance = max(
            self.largest_variance, float(np.square(returns).sum()) / max(returns.size, 1)
        )
        return {"inputs": self.inputs(played.view), "returns": self.tensor(returns)}
