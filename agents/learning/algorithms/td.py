"""TD(λ) on afterstates: learn the value of the position after a move and before the next throw."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.compiling import Rows, kernel
from folkzoo.envs.contract import FINISHED, afterstate_viewer, apply_action
from folkzoo.envs.drivers.view import observations as observations_of
from folkzoo.envs.drivers.view import take_rows

from ..experience import Experience
from .base import Algorithm, Loss


class TD(Algorithm):
    kind = "afterstate_values"

    def loss_for(self, experience: Experience, progress: float) -> Loss:
        game, movers = self.game, experience.seats
        after, viewers = take_rows(experience.states, slice(None)), np.empty_like(movers)
        _make_moves(after, experience.actions, viewers)
        observations = self.tensor(observations_of(game, after, viewers))
        is_live = (after["player"] != FINISHED)[:, None]

        # Returns count seats from the mover, and the network counts them from the viewer.
        seats = np.arange(game.players)
        from_mover = (movers[:, None] + seats) % game.players
        in_network = (from_mover - viewers[:, None]) % game.players
        scored = (after["score"] - experience.states["score"]) / game.score_per_unit
        paid = np.take_along_axis(scored, from_mover, axis=1)
        predicted = self.predict(self.network, observations)[1].cpu().numpy()
        worth = paid + is_live * np.take_along_axis(predicted, in_network, axis=1)
        still_to_come = experience.returns(worth, self.settings.gae_lambda) - paid
        np.put_along_axis(predicted, in_network, still_to_come, axis=1)
        targets, weights = self.tensor(predicted), self.tensor(is_live)

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            _, values = self.network(observations[rows])
            value_loss = ((values - targets[rows]).square() * weights[rows]).mean()
            return value_loss, {"value_loss": value_loss}

        return loss


@kernel
def _make_moves(states: Rows, actions: NDArray[np.int64], viewers: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        mover = states[row].player
        apply_action(states[row], actions[row])
        viewers[row] = afterstate_viewer(states[row], mover)
