"""The hook by which a game offers its solution to generic code."""

from functools import singledispatch
from pathlib import Path

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame

from ..base import GreedyAgent


@singledispatch
def perfect_player(game: AnyGame, table: str | Path | None) -> GreedyAgent | None:
    """The agent whose values are exact, from `table` or else from the game's usual folder.

    It is `None` if no table was given and none is there.
    """
    if table is not None:
        raise InputError(f"{game.name} has no solved tables, so it cannot use {table}")
    return None


@singledispatch
def usual_table(game: AnyGame) -> Path | None:
    """The folder in which `folkzoo solve` has finished this game, if it was not told another."""
    return None
