"""Information-set Monte Carlo tree search: one tree, and a new determinization for each descent.

Every node keeps a total for each seat, and each seat chooses by its own. In a game that hides
nothing this is plain MCTS, with a node for each chance outcome.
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
    count,
    dtype_of,
    has,
    kernel,
    large_rule,
    lowest,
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
    draw_outcome,
    legal_actions,
    sample_worlds,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import Stream, child_key
from folkzoo.envs.validation import Real, Whole

from ..base import Agent, best_actions
from .rollout_policy import (
    SearchPolicy,
    SearchPolicySettings,
    deal_is_over,
    guiding_model,
    make_search_policy,
    roll_out,
    write_prior,
)

_ROOT = 0  # it is nobody's child or sibling, so in those links it stands for none
_WORLDS_AT_ONCE = 64


class _Node(Record):
    parent: Int32
    first_child: Int32
    sibling: Int32
    mover: Int32  # who moves here can differ between worlds, as when a called card's holder answers
    move: Int32
    visits: Int32
    available: Int32  # the descents in which this move was legal
    totals: Annotated[list[float], np.float64, MAX_SEATS]


class IsmctsSettings(SearchPolicySettings):
    iterations: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    """Descents of the tree for each move. If unset, 2,000 with hidden cards and 400 without."""
    exploration: Annotated[Real, Field(ge=0)] = 3.0
    """The PUCT constant, in standard deviations of the results."""


class IsmctsAgent(Agent):
    """Grows a search tree over determinizations of the hidden cards, and the coming throws."""

    settings_class = IsmctsSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        model = guiding_model(self.settings, game)
        self.transferred_from = model.transferred_from if model else None
        self.policy = make_search_policy(self.settings, game, model)
        self.iterations = self.settings.iterations or (2000 if game.hides_information else 400)

    def act(self, view: View) -> NDArray[np.int64]:
        visits, means = self._search(view)
        return best_actions(visits + np.tanh(means) / 2, view)

    def values(self, view: View) -> NDArray[np.float64]:
        return self._search(view)[1]

    def _search(self, view: View) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        self.require_own_game(view)
        visits, means = np.full((2, *view.action_mask.shape), np.nan)
        worlds = np.empty(self.iterations + _WORLDS_AT_ONCE, self.game.dtype)
        tree = np.empty(self.iterations + 1, dtype_of(_Node))
        settings = self.policy, float(self.settings.exploration), not self.game.hides_information
        _search_all(*settings, view.states, view.streams(), worlds, tree, visits, means)
        return visits, means / self.game.score_per_unit


@kernel
def _search_all(
    policy: SearchPolicy,
    exploration: float,
    follows_chance: bool,
    views: Rows,
    streams: Rows,
    worlds: Rows,
    tree: Rows,
    visits: NDArray[np.float64],
    means: NDArray[np.float64],
) -> None:
    for row in range(len(views)):
        view = views[row]
        _grow(policy, exploration, follows_chance, view, streams[row], worlds, tree)
        child = tree[_ROOT].first_child
        while child:
            node = tree[child]
            visits[row, node.move] = node.visits
            means[row, node.move] = node.totals[view.player] / node.visits - view.score[view.player]
            child = node.sibling


@rule
def _grow(
    policy: SearchPolicy,
    exploration: float,
    follows_chance: bool,
    view: GameState,
    stream: Stream,
    worlds: Rows,
    tree: Rows,
) -> None:
    root_prior, prior = scratch(MAX_ACTIONS, np.float64), scratch(MAX_ACTIONS, np.float64)
    scores = scratch(MAX_SEATS, np.float64)
    write_prior(policy, view, legal_actions(view), root_prior)
    _clear(tree[_ROOT], _ROOT, CHANCE, 0)
    sampled, squares, weight = 0, 0.0, exploration * policy.network.score_per_unit
    # A descent adds at most one node, and `spare` is the place for it.
    for spare in range(1, len(tree)):
        node = _choose_child(tree, _ROOT, spare, view, root_prior, weight)
        # The n-th try of every root move meets the n-th world and luck, so they compare fairly.
        tries = tree[node].visits
        if tries == sampled:
            sample_worlds(view, view.player, stream, worlds[sampled : sampled + _WORLDS_AT_ONCE])
            sampled += _WORLDS_AT_ONCE
        state, luck = copy_of(worlds[tries]), copy_of(stream)
        luck.key, luck.position = child_key(stream.key, tries), 0
        apply_action(state, tree[node].move)

        while node != spare and not deal_is_over(state, view.deals_done):
            if state.player != CHANCE:
                write_prior(policy, state, legal_actions(state), prior)
                node = _choose_child(tree, node, spare, state, prior, weight)
                apply_action(state, tree[node].move)
            elif follows_chance:
                node = _child(tree, node, spare, CHANCE, draw_outcome(state, luck))
                apply_chance(state, tree[node].move)
            else:
                break  # below a deal, the tree would let every seat see the cards
        roll_out(policy, state, view.deals_done, luck, scores)
        _back_up(tree, node, scores)

        squares += scores[view.player] ** 2
        variance = squares / spare - (tree[_ROOT].totals[view.player] / spare) ** 2
        # One imagined result, a whole unit away, keeps the search open until it has seen variety.
        weight = exploration * np.sqrt(
            max(variance, 0.0) + policy.network.score_per_unit**2 / spare
        )


@large_rule
def _choose_child(
    tree: Rows, parent: int, spare: int, state: GameState, prior: NDArray[np.float64], weight: float
) -> int:
    """PUCT among the moves that are legal in this world. An untried move is worth its parent."""
    mover, untried = state.player, legal_actions(state)
    if count(untried) == 1:
        return _child(tree, parent, spare, mover, lowest(untried))
    best, best_score = 0, -np.inf
    child = tree[parent].first_child
    while child:
        node = tree[child]
        if node.mover == mover and has(untried, node.move):
            untried ^= bit(node.move)
            node.available += 1
            bonus = weight * prior[node.move] * np.sqrt(node.available) / (1 + node.visits)
            if node.totals[mover] / node.visits + bonus > best_score:
                best, best_score = node.move, node.totals[mover] / node.visits + bonus
        child = node.sibling
    visits = max(tree[parent].visits, 1)
    while untried:
        move = lowest(untried)
        untried ^= bit(move)
        score = tree[parent].totals[mover] / visits + weight * prior[move] * np.sqrt(visits)
        if score > best_score:
            best, best_score = move, score
    return _child(tree, parent, spare, mover, best)


@rule
def _child(tree: Rows, parent: int, spare: int, mover: int, move: int) -> int:
    """The child for this move, made in the spare place if it is new."""
    child = tree[parent].first_child
    while child:
        if tree[child].move == move and tree[child].mover == mover:
            return int(child)
        child = tree[child].sibling
    _clear(tree[spare], parent, mover, move)
    tree[spare].sibling, tree[parent].first_child = tree[parent].first_child, spare
    return spare


@rule
def _clear(node: _Node, parent: int, mover: int, move: int) -> None:
    node.parent, node.mover, node.move = parent, mover, move
    node.first_child, node.sibling, node.visits, node.available = 0, 0, 0, 1
    for seat in range(MAX_SEATS):
        node.totals[seat] = 0


@rule
def _back_up(tree: Rows, node: int, scores: NDArray[np.float64]) -> None:
    while True:
        tree[node].visits += 1
        for seat in range(MAX_SEATS):
            tree[node].totals[seat] += scores[seat]
        if node == _ROOT:
            return
        node = tree[node].parent
