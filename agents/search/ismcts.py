"""Information-set Monte Carlo tree search (IS-MCTS), with a single observer.

Each iteration *determinizes* (samples a world that fits what the mover knows), *selects* a path
through the one tree, *expands* it, *simulates* the rest of the deal and *backpropagates* the
result; see `_grow_tree`. Every node keeps a total return for each seat, and each seat maximises
its own. A chance event has a child for each outcome that the searching seat can tell apart, so with
perfect information this is plain MCTS.

Cowling, Powley and Whitehouse, "Information set Monte Carlo tree search" (2012). Moves are
selected by PUCT, as in Silver and others, "Mastering the game of Go without human knowledge"
(2017), with the availability counts of IS-MCTS in place of the parent's visits.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import (
    Int32,
    Record,
    Rows,
    bit,
    copy_of,
    dtype_of,
    has,
    highest,
    kernel,
    large_rule,
    rule,
    scratch,
)
from folkzoo.envs.contract import (
    CHANCE,
    MAX_ACTIONS,
    MAX_SEATS,
    GameState,
    apply_action,
    apply_chance,
    deal_is_over,
    draw_outcome,
    legal_actions,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import Stream, child_key
from folkzoo.envs.validation import Real, Whole
from folkzoo.envs.view import view_hash
from folkzoo.loader import Loader

from .base import SCORE, VALUE, VISITS, DeterminizingSearch, MoveTable, write_estimate
from .beliefs import draw_worlds
from .playouts import (
    SearchPolicy,
    SearchPolicySettings,
    play_out,
    write_prior,
)

_ROOT = 0  # the root is never a child or a sibling, so 0 also serves as the null link
_WORLDS_AT_ONCE = 64
_MAX_NODES = 8_000_000  # a full tree stops growing


class _Node(Record):
    parent: Int32
    first_child: Int32
    sibling: Int32
    mover: Int32  # who moves here can differ between worlds, as when a called card's holder answers
    move: Int32
    """An action, or after a chance event a hash of what the searching seat then sees."""
    visits: Int32
    available: Int32  # the iterations in which this move was legal
    totals: Annotated[list[float], np.float64, MAX_SEATS]


class IsmctsSettings(SearchPolicySettings):
    """The settings of `ismcts`."""

    iterations: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    """Iterations for each move. Defaults to 2,000 with hidden cards, and to 400 without."""
    exploration: Annotated[Real, Field(ge=0)] = 3.0
    """The PUCT constant, in standard deviations of the results."""


class IsmctsAgent(DeterminizingSearch):
    """IS-MCTS: grows one search tree over sampled hidden cards and chance outcomes."""

    settings_class = IsmctsSettings
    reads_files = True

    def __init__(self, game: AnyGame, loader: Loader, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        self.iterations = self.settings.iterations or (2000 if self.game.hides_information else 400)
        self.set_policy(self.settings, loader, -(-self.iterations // 10))

    def search(self, view: View, *, best_only: bool) -> MoveTable:
        table = self.empty_table(len(view))
        self.over_rows(lambda policy, rows: self.grow(policy, view[rows], table[rows]), len(view))
        tie_break = np.tanh(table[..., VALUE] / self.game.score_per_unit) / 2
        table[..., SCORE] = table[..., VISITS] + tie_break
        return table

    def grow(self, policy: SearchPolicy, view: View, table: MoveTable) -> Rows:
        """Search each row of `view` in turn, into `table`. It returns the last row's tree."""
        # There is room for every legal move of each visited node. Unused memory is untouched.
        size = (self.iterations + 1) * self.game.num_actions + 2 * MAX_ACTIONS
        tree = np.empty(min(size, _MAX_NODES), dtype_of(_Node))
        worlds = np.empty(self.iterations + _WORLDS_AT_ONCE, self.game.dtype)
        _search(
            policy,
            float(self.settings.exploration),
            view.states,
            view.streams(),
            worlds,
            tree,
            table,
        )
        return tree


@kernel
def _search(
    policy: SearchPolicy,
    exploration: float,
    views: Rows,
    streams: Rows,
    worlds: Rows,
    tree: Rows,
    table: MoveTable,
) -> None:
    for row in range(len(views)):
        view, squares = views[row], scratch(MAX_ACTIONS, np.float64)
        _grow_tree(policy, exploration, view, streams[row], worlds, tree, squares)
        child = tree[_ROOT].first_child
        while child:
            node, visits = tree[child], float(tree[child].visits)
            if visits:
                total = node.totals[view.player] - visits * view.score[view.player]
                write_estimate(
                    table[row, node.move], total / visits, visits, total, squares[node.move]
                )
            child = node.sibling


@rule
def _grow_tree(
    policy: SearchPolicy,
    exploration: float,
    view: GameState,
    stream: Stream,
    worlds: Rows,
    tree: Rows,
    squares_by_move: NDArray[np.float64],
) -> None:
    """Run all iterations. Each root move's squared results are summed in `squares_by_move`."""
    root_prior, scores = scratch(MAX_ACTIONS, np.float64), scratch(MAX_SEATS, np.float64)
    write_prior(policy, view, legal_actions(view), root_prior)
    _clear(tree[_ROOT], _ROOT, CHANCE, 0)
    size = scratch(1, np.int64)
    size[0] = 1
    unit, mover = policy.network.score_per_unit, view.player
    sampled, bound, squares, c_puct = 0, 1.0, 0.0, exploration * unit
    for iteration in range(1, len(worlds) - _WORLDS_AT_ONCE + 1):
        first = _best_child(tree, size, _ROOT, view, root_prior, c_puct)

        # Determinize. The n-th visits to all root moves share a world and their random numbers.
        visits = tree[first].visits
        if visits == sampled:
            sampled += _WORLDS_AT_ONCE
            bound = draw_worlds(policy, view, stream, bound, worlds[visits:sampled])
        state, luck = copy_of(worlds[visits]), copy_of(stream)
        luck.key, luck.position = child_key(stream.key, visits), 0

        leaf = _select(policy, tree, size, first, state, luck, c_puct)
        play_out(policy, state, view.deals_done, luck, scores)  # simulate
        _backpropagate(tree, leaf, scores)

        # c_puct scales with the results' standard deviation; the unit**2 term keeps it above 0.
        squares_by_move[tree[first].move] += (scores[mover] - view.score[mover]) ** 2
        squares += scores[mover] ** 2
        variance = squares / iteration - (tree[_ROOT].totals[mover] / iteration) ** 2
        c_puct = exploration * np.sqrt(max(variance, 0.0) + unit**2 / iteration)


@rule
def _select(
    policy: SearchPolicy,
    tree: Rows,
    size: NDArray[np.int64],
    node: int,
    state: GameState,
    luck: Stream,
    c_puct: float,
) -> int:
    """Descend from a child of the root to an unvisited node, making each move in `state`."""
    prior, deal, searcher = scratch(MAX_ACTIONS, np.float64), state.deals_done, state.player
    apply_action(state, tree[node].move)
    while tree[node].visits and not deal_is_over(state, deal):
        if size[0] + MAX_ACTIONS > len(tree):
            break
        if state.player != CHANCE:
            write_prior(policy, state, legal_actions(state), prior)
            node = _best_child(tree, size, node, state, prior, c_puct)
            apply_action(state, tree[node].move)
        else:
            apply_chance(state, draw_outcome(state, luck))
            node = _chance_child(tree, size, node, view_hash(state, searcher) >> 32)
    return node


@large_rule
def _best_child(
    tree: Rows,
    size: NDArray[np.int64],
    parent: int,
    state: GameState,
    prior: NDArray[np.float64],
    c_puct: float,
) -> int:
    """PUCT among the moves that are legal in this world. An untried move has its parent's value."""
    mover, legal = state.player, legal_actions(state)
    _expand(tree, size, parent, mover, legal)
    parents_value = tree[parent].totals[mover] / max(tree[parent].visits, 1)
    best, best_score, child = 0, -np.inf, tree[parent].first_child
    while child:
        node = tree[child]
        if node.mover == mover and has(legal, node.move):
            node.available += 1
            score = node.totals[mover] / node.visits if node.visits else parents_value
            score += c_puct * prior[node.move] * np.sqrt(node.available) / (1 + node.visits)
            if best == 0 or score > best_score:
                best, best_score = child, score
        child = node.sibling
    return best


@rule
def _expand(tree: Rows, size: NDArray[np.int64], parent: int, mover: int, legal: int) -> None:
    """Add a child for each legal move that has none, so that its availability counts from now."""
    child = tree[parent].first_child
    while child:
        if tree[child].mover == mover:
            legal &= ~bit(tree[child].move)
        child = tree[child].sibling
    while legal:
        _add_child(tree, size, parent, mover, highest(legal))
        legal ^= bit(highest(legal))


@rule
def _chance_child(tree: Rows, size: NDArray[np.int64], parent: int, seen: int) -> int:
    child = tree[parent].first_child
    while child:
        if tree[child].move == seen and tree[child].mover == CHANCE:
            return int(child)
        child = tree[child].sibling
    return _add_child(tree, size, parent, CHANCE, seen)


@rule
def _add_child(tree: Rows, size: NDArray[np.int64], parent: int, mover: int, move: int) -> int:
    child, size[0] = int(size[0]), size[0] + 1
    _clear(tree[child], parent, mover, move)
    tree[child].sibling, tree[parent].first_child = tree[parent].first_child, child
    return child


@rule
def _clear(node: _Node, parent: int, mover: int, move: int) -> None:
    node.parent, node.mover, node.move = parent, mover, move
    node.first_child, node.sibling, node.visits, node.available = 0, 0, 0, 0
    for seat in range(MAX_SEATS):
        node.totals[seat] = 0


@rule
def _backpropagate(tree: Rows, node: int, scores: NDArray[np.float64]) -> None:
    while True:
        tree[node].visits += 1
        for seat in range(MAX_SEATS):
            tree[node].totals[seat] += scores[seat]
        if node == _ROOT:
            return
        node = tree[node].parent
