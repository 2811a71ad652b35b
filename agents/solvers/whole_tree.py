"""A small game's whole tree, stored level by level, and the sums over it that CFR needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows
from folkzoo.envs.contract import CHANCE
from folkzoo.envs.drivers.game_tree import count_successors, successors
from folkzoo.envs.game import AnyGame
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError

MAX_NODES = 3_000_000

Policy = NDArray[np.float64]
"""[information states, actions]"""


class TreeTooLargeError(InputError):
    """The game cannot be analysed exactly."""


@dataclass(frozen=True)
class _Level:
    """The edges from the nodes at one depth to those at the next."""

    nodes_above: int
    parents: NDArray[np.int64]
    moves: NDArray[np.int64]
    chances: NDArray[np.float64]
    movers: NDArray[np.int8]
    information: NDArray[np.int64]
    """The mover's information state; 0 at chance edges, which never use it."""
    payoffs: NDArray[np.float64]
    """[edges, seats]: the returns where the game ends, and 0 elsewhere."""


class GameTree:
    """Every node of a game of one deal. An information state may have nodes at several depths."""

    def __init__(self, game: AnyGame) -> None:
        self.game = game
        self.levels: list[_Level] = []
        states, nodes = game.initial_state(), 1
        numbers: dict[bytes, int] = {}
        while edges := count_successors(states):
            nodes += edges
            if nodes > MAX_NODES:
                raise TreeTooLargeError(f"the tree of {game} has over {MAX_NODES:,} nodes")
            if (states["deals_done"][states["player"] >= CHANCE] > 0).any():
                raise TreeTooLargeError(f"{game} has more than one deal")
            information = _information_states(game, states, numbers)
            below = successors(states)
            has_ended = below.states["player"][:, None] < CHANCE
            payoffs = below.states["score"][:, : game.players] * has_ended / game.score_per_unit
            movers = states["player"][below.parents]
            edges_from = information[below.parents]
            self.levels.append(_Level(len(states), *below[1:], movers, edges_from, payoffs))
            states = below.states
        examples = np.frombuffer(bytearray().join(numbers), game.dtype)
        rows = np.arange(len(examples))
        self.view: View = view_of(game, examples, rows, rows)
        """One row for each information state."""

    def values(self, policy: Policy) -> NDArray[np.float64]:
        """Each seat's expected return when all follow the policy."""
        return np.array([self.back_up(policy, seat)[0] for seat in range(self.game.players)])

    def back_up(self, policy: Policy, seat: int) -> tuple[float, Policy]:
        """The seat's value at the root, and the counterfactual value of each of its actions."""
        action_values = np.zeros_like(policy)
        values = np.zeros(len(self.levels[-1].parents))
        for level, reach in reversed(list(self._reaches(policy, seat, of_others=True))):
            values = values + level.payoffs[:, seat]
            own, steps = level.movers == seat, _step_chances(level, policy)
            information, moves = level.information[own], level.moves[own]
            np.add.at(action_values, (information, moves), (reach * values)[own])
            values = np.bincount(level.parents, steps * values, level.nodes_above).astype(float)
        return float(values[0]), action_values

    def own_reach(self, policy: Policy, seat: int) -> Policy:
        """The chance that the seat's own moves lead to each of its actions, summed over nodes."""
        out = np.zeros_like(policy)
        for level, reach in self._reaches(policy, seat, of_others=False):
            own = level.movers == seat
            np.add.at(out, (level.information[own], level.moves[own]), reach[own])
        return out

    def _reaches(
        self, policy: Policy, seat: int, *, of_others: bool
    ) -> Iterator[tuple[_Level, NDArray[np.float64]]]:
        reach = np.ones(1)
        for level in self.levels:
            counts = (level.movers != seat) == of_others
            reach = reach[level.parents] * np.where(counts, _step_chances(level, policy), 1)
            yield level, reach


def _step_chances(level: _Level, policy: Policy) -> NDArray[np.float64]:
    chances, is_move = level.chances.copy(), level.movers >= 0
    chances[is_move] = policy[level.information[is_move], level.moves[is_move]]
    return chances


def _information_states(
    game: AnyGame, states: Rows, numbers: dict[bytes, int]
) -> NDArray[np.int64]:
    """The number of each state's view. New views are added to `numbers`."""
    rows = np.flatnonzero(states["player"] >= 0)
    views = view_of(game, states, rows, rows).states.view(f"V{states.itemsize}")
    distinct, inverse = np.unique(views, return_inverse=True)
    known = [numbers.setdefault(view.tobytes(), len(numbers)) for view in distinct]
    found = np.zeros(len(states), np.int64)
    found[rows] = np.array(known, np.int64)[inverse]
    return found
