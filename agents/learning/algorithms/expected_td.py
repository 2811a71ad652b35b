"""Expected TD(λ): TD(λ) on afterstates, with each error averaged over all possible throws.

An afterstate's TD error is its one-ply expectimax backup minus its current value. A related method,
which combines TD(λ) with minimax search, is the TD-Leaf(λ) of Baxter, Tridgell and Weaver,
"Learning to play chess using temporal differences" (2000).
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.compiling import Rows
from folkzoo.envs.drivers.game_tree import after_chance
from folkzoo.envs.rows import take_rows
from folkzoo.envs.view import view_of

from ...networks.afterstates import Afterstates, afterstates
from ..experience import LEARNER, Experience, MoveCount
from .base import Minibatch
from .td import TD

_ROWS_AT_ONCE = 2048


class ExpectedTD(TD):
    """Each TD error looks at every throw that could come, and at the best move after each.

    A step costs about three times that of `TD`. But the errors hold no luck, so λ can be near 1,
    and random moves in training bias nothing. Games against a league's opponents get the targets
    of `TD`.
    """

    supports_shaping = False

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        # Against an opponent, the best move after a throw is not the one that will be made.
        is_self_play = (experience.lineups == LEARNER).all(axis=1)[experience.games]
        if not is_self_play.any():
            return super().prepare(experience)
        order = np.lexsort((experience.moments, experience.games))
        expected = self._expected(experience, order[is_self_play[order]])
        if is_self_play.all():
            return expected
        sampled, others = super().prepare(experience), self.tensor(~is_self_play)
        return {name: torch.cat([each, sampled[name][others]]) for name, each in expected.items()}

    def _expected(self, experience: Experience, order: NDArray[np.intp]) -> dict[str, Tensor]:
        """The targets for these rows, which are whole games in the order of play."""
        states = take_rows(experience.states, order)
        after = afterstates(self.game, states, experience.actions[order])
        inputs, reached = self.inputs(after.view), after.view.states
        totals = self._totals(after, inputs)
        parts = (slice(row, row + _ROWS_AT_ONCE) for row in range(0, len(order), _ROWS_AT_ONCE))
        backups = [self._backed_up(take_rows(reached, part), experience.moves) for part in parts]
        errors = np.vstack(backups) - totals

        for row in np.flatnonzero(np.diff(experience.games[order]) == 0)[::-1]:
            errors[row] += self.config.gae_lambda * errors[row + 1]
        totals += errors
        seats = (after.view.player[:, None] + np.arange(self.game.players)) % self.game.players
        targets = np.take_along_axis(totals - self._paid(reached), seats, axis=1)
        return {
            "inputs": inputs,
            "targets": self.tensor(targets.astype(np.float32)),
            "is_live": self.tensor(after.is_live),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        # The root keeps the gradient's size as the errors shrink.
        return (super().loss(batch) + 1e-12).sqrt()

    def _backed_up(self, states: Rows, moves: MoveCount) -> NDArray[np.float64]:
        """[rows, seats]: the expected final result, by the values after the next move."""
        settled, sources, chances = after_chance(states)
        totals, live = self._paid(settled), np.flatnonzero(settled["player"] >= 0)
        view = view_of(self.game, settled, live, 0 * live)
        rows, actions = np.nonzero(view.action_mask)
        moves.tried += len(rows)
        if len(rows):
            after = afterstates(self.game, take_rows(view.states, rows), actions)
            by_move = self._totals(after, self.inputs(after.view))
            own = np.full(view.action_mask.shape, -np.inf)
            own[rows, actions] = by_move[np.arange(len(rows)), view.player[rows]]
            totals[live] = by_move[actions == own.argmax(axis=1)[rows]]
        by_seat = (np.bincount(sources, chances * column, len(states)) for column in totals.T)
        return np.column_stack(list(by_seat))

    def _totals(self, after: Afterstates, inputs: Tensor) -> NDArray[np.float64]:
        """[rows, seats]: what has been paid, and what the network says is still to come."""
        values = self.predict(self.network, inputs)[1].cpu().numpy()
        columns = (np.arange(self.game.players) - after.view.player[:, None]) % self.game.players
        to_come = after.is_live * np.take_along_axis(values, columns, axis=1)
        return np.asarray(self._paid(after.view.states) + to_come)

    def _paid(self, states: Rows) -> NDArray[np.float64]:
        return np.asarray(states["score"][:, : self.game.players] / self.game.score_per_unit)
