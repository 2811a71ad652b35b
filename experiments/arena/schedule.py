"""Seating schedules for duplicate play.

A *line* of a schedule is a set of seatings. Each deal draws one line, and is played once in each of
that line's seatings.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError
from folkzoo.specs import Spec

from .settings import Seating

UNCOUNTED = -1


@dataclass(frozen=True)
class Schedule:
    """Who sits where in the games of a deal, and which result each seat's score counts for."""

    seating: Seating
    lineups: NDArray[np.int64]
    """[lines, games, seats]: the entrant in each seat. Each deal draws one line."""
    pairings: list[tuple[int, int]]
    """What is measured: (entrant, opponent). At a mixed table the two are the same."""
    counts_for: NDArray[np.int64]
    """Like `lineups`: the pairing that each seat's score counts for, or `UNCOUNTED`."""

    @property
    def games_per_deal(self) -> int:
        return int(self.lineups.shape[1])

    @property
    def scores_per_pairing(self) -> int:
        """How many seats' scores make up one pairing's result on one deal."""
        return int((self.counts_for[0] == 0).sum())


def labels_for(specs: Sequence[Spec | str]) -> list[str]:
    """A distinct label for each spec. Repeats are separate entrants, and are numbered."""
    seen: Counter[str] = Counter()
    labels = []
    for spec in map(str, specs):
        seen[spec] += 1
        labels.append(spec if seen[spec] == 1 else f"{spec} #{seen[spec]}")
    return labels


def make_schedule(labels: Sequence[str], game: AnyGame, seating: Seating) -> Schedule:
    """A round robin of all pairs of entrants or, for `mixed` seating, one table of them all."""
    entrants, seats = len(labels), game.players
    if seating == "auto" and entrants == seats > 2 and not game.has_teams:
        seating = "mixed"
    if seating != "mixed":
        return round_robin(entrants, game, seating)
    if entrants != seats:
        raise InputError(f"a mixed table needs one agent for each of {seats} seats, not {entrants}")
    # Every order round the table is a line, so that nobody always follows the same neighbour.
    first, *rest = sorted(range(entrants), key=labels.__getitem__)
    orders = [(first, *order) for order in permutations(rest)]
    lineups = np.array([[np.roll(order, turn) for turn in range(seats)] for order in orders])
    return Schedule("mixed", lineups, [(entrant, entrant) for entrant in range(entrants)], lineups)


def round_robin(entrants: int, game: AnyGame, seating: Seating = "auto") -> Schedule:
    return pairwise(list(permutations(range(entrants), 2)), game, seating)


def pairwise(pairings: list[tuple[int, int]], game: AnyGame, seating: Seating = "auto") -> Schedule:
    """A schedule in which each pairing's entrant takes a seat, a pair or a team, each in turn.

    Its opponent takes the other seats.
    """
    seats = game.players
    if seating == "auto":
        seating = "teams" if game.has_teams else "alone"
    if seating == "pairs" and seats < 4:
        raise InputError(f"pairs need four or more seats, and this game has {seats}")
    if seating == "teams" and not game.has_teams:
        raise InputError(f"{game.name} has no teams; pairs seats each agent with a copy of itself")
    sides = list(combinations(range(seats), 2 if seating == "pairs" else 1))
    if seating == "teams":
        sides = list(game.teams)
    # If the two sides have equally many seats, one game counts for both (A, B) and (B, A).
    games: dict[tuple[int, ...], list[int]] = {}
    for pairing, (entrant, opponent) in enumerate(pairings):
        for taken in sides:
            lineup = tuple(entrant if seat in taken else opponent for seat in range(seats))
            counts_for = games.setdefault(lineup, [UNCOUNTED] * seats)
            for seat in taken:
                counts_for[seat] = pairing
    return Schedule(seating, np.array([list(games)]), pairings, np.array([list(games.values())]))
