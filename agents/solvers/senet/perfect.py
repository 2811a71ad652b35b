"""Perfect play from a solved table."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import InputError, View
from folkzoo.envs.compiling import Rows, copy_of, kernel, lowest
from folkzoo.envs.contract import apply_action
from folkzoo.envs.game import AnyGame
from folkzoo.envs.senet import Senet
from folkzoo.envs.system.paths import user_path
from folkzoo.envs.validation import Settings

from ...base import GreedyAgent
from ..solutions import perfect_player
from .index import Values, exact_result
from .table_folder import default_folder, load_table


class PerfectSettings(Settings):
    table: str | None = None
    """A folder that `folkzoo solve` wrote. If unset, the one that it writes by default."""


class PerfectAgent(GreedyAgent):
    """Senet's best move, looked up in a solved table."""

    settings_class = PerfectSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not isinstance(game, Senet):
            raise InputError(f"perfect plays senet only, not {game.name}")
        path = user_path(self.settings.table or default_folder(game))
        self.table = load_table(path, game)
        if self.table.pieces < game.options.pieces:
            raise InputError(
                f"{path} covers {self.table.pieces} pieces a side, and the game has "
                f"{game.options.pieces}; expectimax:table={path} uses it for the endings"
            )

    def values(self, view: View) -> NDArray[np.float64]:
        self.require_own_game(view)
        return exact_action_values(self.table, view)


@perfect_player.register
def _from_table(game: Senet, table: str | Path | None) -> GreedyAgent | None:
    if table is None and not default_folder(game).exists():
        return None
    return PerfectAgent(game, table=None if table is None else str(table))


def exact_action_values(table: Values, view: View) -> NDArray[np.float64]:
    out = np.full(view.action_mask.shape, np.nan)
    _look_up(table, view.states, view.legal, out)
    return out


@kernel
def _look_up(
    table: Values, states: Rows, legal: NDArray[np.int64], out: NDArray[np.float64]
) -> None:
    for row in range(len(states)):
        actions = legal[row]
        while actions:
            after = copy_of(states[row])
            apply_action(after, lowest(actions))
            out[row, lowest(actions)] = exact_result(table, after, states[row].player)
            actions &= actions - 1
