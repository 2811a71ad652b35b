"""Exact values from a solved table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import Rows, copy_of, count, kernel, large_rule, lowest, rule
from folkzoo.envs.contract import FINISHED
from folkzoo.envs.drivers.game_tree import after_chance
from folkzoo.envs.senet import Senet
from folkzoo.envs.senet.rules import (
    STICK_WEIGHTS,
    State,
    apply_action,
    apply_chance,
    legal_actions,
)

from .bounds import STORED_CERTAIN
from .format_1 import Layers, empty_layers, throwers_result
from .index import Index, empty_index, is_stored, offset_of, sheet_of

_CHANCES = STICK_WEIGHTS / STICK_WEIGHTS.sum()


class Solution(NamedTuple):
    """Of every position with up to `layout.pieces` a side."""

    layout: Index
    chances: NDArray[np.uint16]
    """The thrower's, out of `STORED_CERTAIN`. Empty for a table of format 1."""
    layers: Layers
    """Empty for any other."""


def no_solution() -> Solution:
    nothing = np.zeros(0, np.uint16)
    nothing.flags.writeable = False  # as a table's are, so that one compiled kernel serves both
    return Solution(empty_index(), nothing, empty_layers())


def action_values(solution: Solution, states: Rows) -> NDArray[np.float64]:
    """The mover's expected result after each action, and NaN for an illegal one."""
    out = np.full((len(states), Senet.num_actions), np.nan)
    _look_up_actions(solution, states, out)
    return out


def throwers_results(solution: Solution, states: Rows) -> NDArray[np.float64]:
    """For states in which the sticks are about to be thrown."""
    out = np.empty(len(states))
    _look_up_states(solution, states, out)
    return out


def openings(game: Senet) -> tuple[Rows, NDArray[np.float64]]:
    """The states in which the first move is made, and their chances."""
    states, _, chances = after_chance(game.initial_state())
    return states, chances


@rule
def covers(solution: Solution, state: State) -> bool:
    return max(count(state.pieces[0]), count(state.pieces[1])) <= solution.layout.pieces


@rule
def exact_result(solution: Solution, state: State, seat: int) -> float:
    """The seat's expected result with best play, after a move."""
    result = _result_of_turn(solution, state)
    return result if state.turn == seat else -result


@large_rule
def _result_of_turn(solution: Solution, state: State) -> float:
    if state.player == FINISHED:
        return float(state.score[state.turn])
    if len(solution.chances) == 0:
        return throwers_result(solution.layers, state)
    index, sheet = solution.layout, sheet_of(solution.layout, state)
    if is_stored(index, sheet, state):
        stored = solution.chances[index.starts[sheet] + offset_of(index, sheet, state)]
        return float(2 * stored / STORED_CERTAIN - 1)
    expected = 0.0
    for outcome in range(len(_CHANCES)):
        thrown = copy_of(state)
        apply_chance(thrown, outcome)
        best, legal = -1.0, legal_actions(thrown)
        while legal:
            after = copy_of(thrown)
            apply_action(after, lowest(legal))
            legal &= legal - 1
            result = _result_of_turn(solution, after)
            best = max(best, result if after.turn == state.turn else -result)
        expected += _CHANCES[outcome] * best
    return expected


@kernel
def _look_up_actions(solution: Solution, states: Rows, out: NDArray[np.float64]) -> None:
    for row in range(len(states)):
        actions = legal_actions(states[row]) if states[row].player >= 0 else 0
        while actions:
            after = copy_of(states[row])
            apply_action(after, lowest(actions))
            out[row, lowest(actions)] = exact_result(solution, after, states[row].player)
            actions &= actions - 1


@kernel
def _look_up_states(solution: Solution, states: Rows, out: NDArray[np.float64]) -> None:
    for row in range(len(states)):
        out[row] = _result_of_turn(solution, states[row])
