"""Expectimax search for Senet, with Star1 pruning at chance nodes.

Star1 extends alpha-beta to chance nodes, using the bounds on a result: here -1 and 1. It is from
Ballard, "The *-minimax search procedure for trees containing chance nodes" (1983).
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, copy_of, kernel, large_rule, lowest, rule, scratch
from folkzoo.envs.contract import (
    MAX_SEATS,
    apply_action,
    apply_chance,
    chance_outcomes,
    chance_weight,
    is_over,
    legal_actions,
    total_weight,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.senet import Senet
from folkzoo.envs.senet.rules import REJUVENATION, State
from folkzoo.envs.validation import Whole
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import write_spec

from ..base import Analysis, GreedyAgent, best_actions
from ..heuristics.senet import estimate_result
from ..networks.inference import AFTERSTATE_VALUES, Network, add_position_values, add_values
from ..networks.model_file import has_champion
from ..solvers.senet.lookup import Solution, covers, exact_result, no_solution
from ..solvers.senet.table_folder import open_table
from .defaults import default_adviser, default_search, luck_judge, play_left
from .network import NetworkChoice, SearchNetwork

_WIDE = 2.0  # an alpha-beta bound beyond any result


class _Judge(NamedTuple):
    """What evaluates positions: the solved table where it applies, else a network or heuristic."""

    table: Solution
    network: Network


class ExpectimaxSettings(NetworkChoice):
    """The settings of `expectimax`."""

    depth: Annotated[Whole, Field(ge=1, le=8)] | None = None
    """Moves to look ahead, whoever makes them. Defaults to 4, or to 2 with a network."""
    table: str | None = None
    """A solved table, used wherever neither side has more pieces left than it covers."""


class ExpectimaxAgent(GreedyAgent):
    """Depth-limited expectimax for Senet, averaging over every throw."""

    settings_class = ExpectimaxSettings
    reads_files = True

    def __init__(self, game: AnyGame, loader: Loader, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not isinstance(game, Senet):
            raise InputError(f"expectimax plays senet only; for {game.name} try pimc or ismcts")
        self.network = SearchNetwork(self.settings, game, loader, needs_values=True)
        self.transferred_from, self.solution = self.network.transferred_from, no_solution()
        if self.settings.table:
            solved = open_table(self.settings.table, game, loader)
            self.solution, self.table_error = solved.solution(), 2 * solved.error_bound
        self.depth = self.settings.depth or (2 if self.settings.network else 4)

    def act(self, view: View) -> NDArray[np.int64]:
        return best_actions(self._search(view, best_only=True), view)

    def values(self, view: View) -> NDArray[np.float64]:
        return self._search(view, best_only=False)

    def analyse(self, view: View) -> Analysis:
        """Each move's value. Nothing is sampled, so each has one visit and no sampling error."""
        values = self.values(view)
        return Analysis(values, view.action_mask.astype(np.int64), 0 * values)

    def _search(self, view: View, *, best_only: bool) -> NDArray[np.float64]:
        self.require_own_game(view)
        out = np.full(view.action_mask.shape, np.nan)

        def search_rows(network: Network, rows: slice) -> None:
            judge = _Judge(self.solution, network)
            _search_all(judge, self.depth, best_only, view.states[rows], out[rows])

        self.network.run(search_rows, len(view))
        return out


@default_search.register
def _for_senet(game: Senet) -> str:
    return "expectimax"


@default_adviser.register
def _senets_adviser(game: Senet, table: str | None, worlds: int, beliefs: bool) -> str:
    return _guided(game, table)


@luck_judge.register
def _senets_luck_judge(game: Senet, table: str | None) -> str | None:
    if not has_champion(game):
        return None
    return "champion:transfer=true" if table is None else _guided(game, table, depth=1)


@play_left.register
def _senets_play_left(game: Senet, states: Rows) -> NDArray[np.float64]:
    """Two measures for each seat: its squares to go to square 26, and its pieces short of it.

    Later squares are left out, since a player has little choice there.
    """
    squares = np.arange(1, REJUVENATION)
    occupied = states["pieces"][:, :, None] >> squares & 1
    measures = np.column_stack([(REJUVENATION - squares) / 20, np.ones(len(squares))])
    return np.asarray(occupied @ measures / game.options.pieces)


def _guided(game: Senet, table: str | None, **settings: Any) -> str:
    settings |= {"network": "champion", "transfer": True} if has_champion(game) else {}
    return write_spec("expectimax", settings | ({} if table is None else {"table": table}))


@kernel
def _search_all(
    judge: _Judge, depth: int, best_only: bool, states: Rows, out: NDArray[np.float64]
) -> None:
    for row in range(len(states)):
        state, best = states[row], -_WIDE
        legal = legal_actions(state)
        while legal:
            action = lowest(legal)
            legal &= legal - 1
            after = copy_of(state)
            apply_action(after, action)
            alpha = best if best_only else -_WIDE
            result = _expect(judge, after, state.player, depth - 1, alpha, _WIDE)
            if result > alpha:
                out[row, action] = result
            best = max(best, result)


@large_rule
def _expect(judge: _Judge, state: State, seat: int, depth: int, alpha: float, beta: float) -> float:
    """The seat's expected result before a throw, held between alpha and beta."""
    if is_over(state):
        return float(state.score[seat])
    if covers(judge.table, state):
        return exact_result(judge.table, state, seat)
    if depth == 0:
        return _leaf(judge.network, state, seat)
    # Whose move it is comes from the state, since extra and missed turns break any alternation.
    is_mine, total = state.turn == seat, total_weight(state)
    known, unknown = 0.0, 1.0
    for outcome in range(chance_outcomes(state)):
        chance = chance_weight(state, outcome) / total
        unknown -= chance
        # Beyond these bounds, the remaining throws cannot bring the mean back into (alpha, beta).
        low, high = (alpha - known - unknown) / chance, (beta - known + unknown) / chance
        thrown = copy_of(state)
        apply_chance(thrown, outcome)
        best, legal = -1.0 if is_mine else 1.0, legal_actions(thrown)
        while legal and (best < high if is_mine else best > low):
            after = copy_of(thrown)
            apply_action(after, lowest(legal))
            legal &= legal - 1
            floor, ceiling = (max(low, best), high) if is_mine else (low, min(high, best))
            result = _expect(judge, after, seat, depth - 1, floor, ceiling)
            best = max(best, result) if is_mine else min(best, result)
        if best <= low:
            return alpha
        if best >= high:
            return beta
        known += chance * best
    return known


@rule
def _leaf(network: Network, state: State, seat: int) -> float:
    if len(network.widths) == 0:
        return estimate_result(state, seat)
    totals, result = scratch(MAX_SEATS, np.float64), 0.0
    if network.kind == AFTERSTATE_VALUES:
        add_values(network, state, state.turn, totals)
        result = totals[seat]
    else:
        for outcome in range(chance_outcomes(state)):
            thrown = copy_of(state)
            apply_chance(thrown, outcome)
            totals[seat] = 0
            add_position_values(network, thrown, legal_actions(thrown), totals)
            result += totals[seat] * chance_weight(state, outcome) / total_weight(state)
    return min(max(result, -1.0), 1.0)
