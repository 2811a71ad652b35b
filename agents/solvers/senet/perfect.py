"""Perfect play from a solved table."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.senet import Senet
from folkzoo.envs.validation import Settings
from folkzoo.errors import InputError
from folkzoo.loader import Loader

from ...base import GreedyAgent
from ..solutions import perfect_player, usual_table
from .lookup import action_values
from .table_folder import ABOUT_FILE, TableFolder, default_folder, open_table


class PerfectSettings(Settings):
    table: str | None = None
    """A folder that `folkzoo solve` wrote. Defaults to that command's own default folder."""


class PerfectAgent(GreedyAgent):
    """Senet's best move, looked up in a solved table."""

    settings_class = PerfectSettings
    reads_files = True

    def __init__(self, game: AnyGame, loader: Loader, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not isinstance(game, Senet):
            raise InputError(f"perfect plays senet only, not {game.name}")
        path = self.settings.table or default_folder(game)
        table = open_table(path, game, loader)
        self.solution, self.table_error = table.solution(), 2 * table.error_bound
        if (pieces := self.solution.layout.pieces) < game.options.pieces:
            raise InputError(
                f"{path} covers {pieces} pieces a side, and the game has "
                f"{game.options.pieces}; expectimax:table={path} uses it for the endings"
            )

    def values(self, view: View) -> NDArray[np.float64]:
        self.require_own_game(view)
        return action_values(self.solution, view.states)


@perfect_player.register
def _from_table(game: Senet, table: str | Path | None, loader: Loader) -> GreedyAgent | None:
    is_sent = str(default_folder(game)) in loader.files  # to a worker, or found for a resumed run
    if table is None and not is_sent and usual_table(game) is None:
        return None
    return PerfectAgent(game, loader, table=None if table is None else str(table))


@usual_table.register
def _usual_table(game: Senet) -> Path | None:
    path = default_folder(game)
    is_there = type(game) is Senet and (path / ABOUT_FILE).exists()
    return path if is_there and TableFolder.open(path).is_finished else None
