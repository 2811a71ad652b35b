"""Fixed games of random moves, by which a game's rules and a model's code are known again.

Stored models and runs depend on these very games, so they must never change.
"""

import hashlib
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..game import AnyGame
from ..view import View
from .actions import draw_actions
from .matches import Matches, make_matches

_GAMES_IN_DIGEST, _MOST_MOVES = 1000, 1000


def random_views(game: AnyGame, games: int) -> Iterator[View]:
    """The first decisions of so many games, then their second ones, and so on."""
    return islice(_played(make_matches(game, games, seed=0)), _MOST_MOVES)


def has_editable_rules(game: AnyGame) -> bool:
    """Whether files need its `rules_digest`. For our own games, the `version` says it all."""
    return game.has_users_rules or bool(game.rule_tables())


def rules_digest(game: AnyGame) -> str:
    """A hash of the movers, legal moves, observations and scores in a thousand games."""
    digest, matches = hashlib.sha256(), make_matches(game, _GAMES_IN_DIGEST, seed=0)
    for view in islice(_played(matches), _MOST_MOVES):
        for array in (view.player.astype(np.int64), view.legal, view.observation):
            digest.update(array.tobytes())
    for array in (matches.returns, *game.rule_tables()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _played(matches: Matches) -> Iterator[View]:
    while len(rows := matches.pending()):
        yield (view := matches.view(rows))
        matches.step(rows, draw_actions(view.legal, view.streams()))
