"""The positions after moves, as a network that values afterstates is shown them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel
from folkzoo.envs.contract import FINISHED, afterstate_viewer, apply_action, conceal
from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import take_rows


class Afterstates(NamedTuple):
    view: View
    """Its `player` is the seat that judges each position, and no action is legal."""
    paid: NDArray[np.float64]
    """[rows, seats from the mover]: the rewards of the move itself."""
    is_live: NDArray[np.bool_]
    """[rows, 1]: whether the game goes on."""
    columns: NDArray[np.int64]
    """[rows, seats from the mover]: where the network has that seat's value."""

    def worth(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """[rows, seats from the mover]: what each move brings, by the network's values."""
        return np.asarray(
            self.paid + self.is_live * np.take_along_axis(values, self.columns, axis=1)
        )


def afterstates(game: AnyGame, states: Rows, actions: NDArray[np.int64]) -> Afterstates:
    after, viewers = take_rows(states, slice(None)), np.empty(len(states), np.int64)
    _make_moves(after, np.ascontiguousarray(actions, np.int64), viewers)
    seats = (states["player"][:, None] + np.arange(game.players)) % game.players
    paid = np.take_along_axis(after["score"] - states["score"], seats, axis=1) / game.score_per_unit
    is_live, nothing = after["player"][:, None] != FINISHED, np.zeros_like(viewers)
    view = View(game, after, nothing, nothing, viewers=viewers)
    return Afterstates(view, paid, is_live, (seats - viewers[:, None]) % game.players)


@kernel
def _make_moves(states: Rows, actions: NDArray[np.int64], viewers: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        mover = states[row].player
        apply_action(states[row], actions[row])
        viewers[row] = afterstate_viewer(states[row], mover)
        conceal(states[row], viewers[row])
