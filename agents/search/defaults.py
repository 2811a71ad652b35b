"""Which search suits a game."""

from functools import singledispatch

from folkzoo.envs.game import AnyGame


@singledispatch
def default_search(game: AnyGame) -> str:
    """The spec of a search that values every move of this game in good time."""
    return "pimc"
