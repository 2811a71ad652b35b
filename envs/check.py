"""`check_game`: the whole contract suite, on any game."""

from typing import Any

import numpy as np

from folkzoo.loader import Loader

from .checking.faults import CHECKS, ContractError, blaming
from .checking.suite import run_checks
from .contract import retrace
from .drivers.matches import Matches
from .registry import GameLike, MissingRuleError, unchecked_game
from .validation import Count, Settings, validated


class _Effort(Settings):
    games: Count
    moves: Count


def check_game(
    game: GameLike, *, games: int = 6000, moves: int = 5000, seed: int = 0
) -> dict[str, Any]:
    """Run the contract suite on a game, and raise a `ContractError` for the first fault.

    It makes `moves` moves in plain Python, which sees bounds and overflow, and then plays `games`
    compiled games. It returns the `game`, that effort, and the `checks` that were passed.
    """
    effort = validated(_Effort, {"games": games, "moves": moves})
    try:
        game = unchecked_game(game, Loader())
    except MissingRuleError as error:
        raise ContractError("compile", "its definition", str(error)) from None
    run_checks(game, effort.games, effort.moves, seed, is_quick=False)
    with blaming("its rules"):  # this compiles `tally`
        Matches(game, *np.zeros((2, 0), np.int64))
    checks = [name for name in CHECKS if name != "history" or retrace.supports(game.dtype)]
    return {"game": str(game), **effort.model_dump(), "checks": checks}
