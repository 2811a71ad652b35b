"""Exact best responses to an agent, for several seats in one pass and without storing the tree.

The tree is walked level by level, in sequence form. A *sequence* is a seat's last information state
with the action that it took there. Each leaf adds its payoff to each responder's sequence, weighted
by the chance that the others lead there. Then, from the last information state to the first, the
best of its sequences is added to the sequence that led to it.

A position is a leaf as soon as the responders' payoffs no longer depend on anyone's moves.

A level that grows large is split into public states, which share no information state and so are
solved one by one. Compare Johanson and others, "Accelerating best response calculation in large
extensive games" (2011).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling import (
    Rows,
    bit,
    copy_of,
    count,
    has,
    kernel,
    large_rule,
    lowest,
    overwrite,
    scratch,
)
from folkzoo.envs.contract import (
    CHANCE,
    GameState,
    apply_event,
    chance_weight,
    deal_is_over,
    possible_events,
    total_weight,
)
from folkzoo.envs.rows import take_rows
from folkzoo.envs.view import MOVER, view_hashes

from .agent_policy import AgentPolicy
from .information_states import Ints, distinct, public_states
from .whole_tree import MAX_NODES, TreeTooLargeError

_MAX_NODES_IN_ALL = 5_000_000_000
_SPLIT_FROM = 50_000  # nodes in a level
_NODES_IN_A_PART = 2000
_PARTS_FOR_THREADS = 32
_SEQUENCE_SALT = 0x2545F4914F6CDD1D
_NO_CHOICE = -1
_FORKS_TO_SETTLE = 200
_FORKS_LEFT, _HAS_END = range(2)

Floats = NDArray[np.float64]


class Response(NamedTuple):
    """Expected scores at the end of the deal, in the game's unit."""

    best: Floats
    """[seats]: of each responder, when it alone plays a best response."""
    own: Floats
    """[seats]: of each responder, when all follow the agent."""
    first_actions: Floats
    """If all roots are one decision of a responder: of each legal action, with best play after."""


class _Nodes(NamedTuple):
    states: Rows
    reach: Floats
    """[nodes, seats + 1]: the chance of getting here if that seat wants to; last, if none does.

    It is 0 for a seat that does not respond.
    """
    sequences: NDArray[np.int32]
    """[nodes, seats]. Sequence number `seat` is that seat's empty one."""

    def take(self, rows: Ints) -> "_Nodes":
        return _Nodes(take_rows(self.states, rows), self.reach[rows], self.sequences[rows])

    def room_for(self, size: int) -> "_Nodes":
        return _Nodes._make(np.empty((size, *each.shape[1:]), each.dtype) for each in self)

    def first(self, size: int) -> "_Nodes":
        return _Nodes._make(each[:size] for each in self)


class _Choices(NamedTuple):
    """The information states of one level in which the mover has a choice."""

    numbers: Ints
    """[nodes]: each node's information state, or `_NO_CHOICE`."""
    parents: Ints
    """The sequence that leads to each."""
    bounds: Ints
    """Its own sequences are those from `bounds[i]` up to `bounds[i + 1]`."""
    policy_rows: Ints
    """Its row in `policy`; -1 if only its mover's own deviations lead to it."""
    policy: Floats


def best_response(
    policy: AgentPolicy,
    roots: Rows,
    weights: Floats,
    responders: list[int],
    report: Callable[[float], None] | None = None,
) -> Response:
    """Solve the rest of the deal from these states, whose weights sum to 1.

    With `report`, which takes the share that is done, the work is spread over the policy's threads.
    """
    game = policy.game
    reach = np.zeros((len(roots), game.players + 1))
    reach[:, [*responders, -1]] = weights[:, None]
    sequences = np.tile(np.arange(game.players, dtype=np.int32), (len(roots), 1))
    walk = _Walk(policy, responders, int(roots["deals_done"][0]))
    totals = walk.totals(_Nodes(roots, reach, sequences), game.players, 0, report)
    walk.require_even_depths()
    best, own = (each / game.score_per_unit for each in totals)
    actions = int(_possible_events(roots[:1])[0]).bit_count()
    return Response(best[: game.players], own, best[game.players :][:actions])


class _Walk:
    def __init__(self, policy: AgentPolicy, responders: list[int], deal: int) -> None:
        self.policy, self.responders, self.deal = policy, responders, deal
        self.nodes_seen, self._seats = 0, sum(1 << seat for seat in responders)
        game = policy.game
        is_checked = game.hides_information and game.has_users_rules
        self._views_by_depth: list[tuple[Ints, int]] | None = [] if is_checked else None

    def require_even_depths(self) -> None:
        """If one view had two depths, the responder would have been told which is the true one."""
        if self._views_by_depth:
            views, depths = zip(*self._views_by_depth)
            firsts, numbers = distinct(np.concatenate(views))
            by_view = np.repeat(np.array(depths, np.int16), list(map(len, views)))
            if (by_view != by_view[firsts][numbers]).any():
                raise TreeTooLargeError("a seat cannot tell how many moves have been made")

    def totals(
        self,
        nodes: _Nodes,
        sequences: int,
        depth: int,
        report: Callable[[float], None] | None = None,
    ) -> tuple[Floats, Floats]:
        """What the leaves below these nodes add to each sequence, and to each seat's own value."""
        best, own, levels = np.zeros(sequences), np.zeros(self.policy.game.players), []
        while len(nodes.states):
            events = _possible_events(nodes.states)
            children = int(np.bitwise_count(events).sum())
            # The seats wait while any cards are dealt, so that the level stays at one decision.
            is_dealing = bool((nodes.states["player"] == CHANCE).any())
            fewest = _PARTS_FOR_THREADS if report and children <= MAX_NODES else 2
            if not is_dealing and len(parts := self._parts(nodes.states)) >= fewest:
                for below, own_below in self._solve_parts(nodes, parts, len(best), depth, report):
                    best += below[: len(best)]
                    own += own_below
                break
            if children > MAX_NODES:
                raise TreeTooLargeError(f"over {MAX_NODES:,} positions would be open at once")
            self.nodes_seen += children
            if self.nodes_seen > _MAX_NODES_IN_ALL:
                raise TreeTooLargeError(f"there are over {_MAX_NODES_IN_ALL:,} positions to solve")
            choices = self._choices(nodes, events * (not is_dealing), len(best), depth)
            depth += not is_dealing
            levels.append((choices.parents, choices.bounds))
            best = np.concatenate([best, np.zeros(choices.bounds[-1] - len(best))])
            after = nodes.room_for(children)
            # Against an agent that does not mix, the tree is too narrow to repay the search.
            is_mixed = np.count_nonzero(choices.policy) > len(choices.policy)
            leaves = self.deal, self._seats, _FORKS_TO_SETTLE if is_mixed else 0
            size = _expand(nodes, events, is_dealing, choices, *leaves, after, best, own)
            nodes = after.first(size)
        for parents, bounds in reversed(levels):
            np.add.at(best, parents, np.maximum.reduceat(best[: bounds[-1]], bounds[:-1]))
        return best, own

    def _choices(self, nodes: _Nodes, legal: Ints, sequences: int, depth: int) -> _Choices:
        rows = np.flatnonzero(legal & legal - 1)
        parents, needs_policy = np.empty(len(rows), np.int64), np.empty(len(rows), np.bool_)
        _describe_movers(nodes, rows, parents, needs_policy)
        hashes = view_hashes(nodes.states, rows, MOVER)
        # A view may be reached along several paths, and the responder remembers its own.
        firsts, numbers = distinct(hashes + parents * _SEQUENCE_SALT)
        if self._views_by_depth is not None:
            self._views_by_depth.append((hashes[firsts], depth))
        policy_rows = np.full(len(firsts), -1)
        policy_rows[numbers[needs_policy]] = 0
        asked = np.flatnonzero(policy_rows == 0)
        policy_rows[asked] = np.arange(len(asked))
        policy = self.policy(nodes.states, rows[firsts[asked]], hashes[firsts[asked]])
        by_node = np.full(len(legal), _NO_CHOICE)
        by_node[rows] = numbers
        bounds = np.cumsum(np.append(sequences, np.bitwise_count(legal[rows[firsts]])))
        return _Choices(by_node, parents[firsts], bounds, policy_rows, policy)

    def _parts(self, states: Rows) -> list[Ints]:
        """The rows of a large level, in parts that each hold whole public states."""
        if len(states) < _SPLIT_FROM:
            return []
        labels = public_states(states, self.responders)
        ends = np.cumsum(np.bincount(labels))
        cuts = np.unique(ends[np.searchsorted(ends, np.arange(0, len(states), _NODES_IN_A_PART))])
        parts = np.split(np.argsort(labels, kind="stable"), cuts)
        return [rows for rows in parts if len(rows)]

    def _solve_parts(
        self,
        nodes: _Nodes,
        parts: list[Ints],
        sequences: int,
        depth: int,
        report: Callable[[float], None] | None,
    ) -> Iterator[tuple[Floats, Floats]]:
        def solve(rows: Ints) -> tuple[Floats, Floats]:
            best, own = self.totals(nodes.take(rows), sequences, depth)
            return best[:sequences].copy(), own

        if report is None:
            yield from map(solve, parts)
            return
        with self.policy.thread_pool() as pool:
            for done, found in zip(np.cumsum(list(map(len, parts))), pool.map(solve, parts)):
                report(done / len(nodes.states))
                yield found


def _possible_events(states: Rows) -> Ints:
    events = np.empty(len(states), np.int64)
    _write_events(states, events)
    return events


@kernel
def _write_events(states: Rows, events: Ints) -> None:
    for row in range(len(states)):
        events[row] = possible_events(states[row])


@kernel
def _describe_movers(
    nodes: _Nodes, rows: Ints, parents: Ints, needs_policy: NDArray[np.bool_]
) -> None:
    for index, row in enumerate(rows):
        mover = nodes.states[row].player
        parents[index], needs_policy[index] = nodes.sequences[row, mover], False
        for column in range(nodes.reach.shape[1]):
            needs_policy[index] |= column != mover and nodes.reach[row, column] > 0


@kernel
def _expand(
    nodes: _Nodes,
    events: Ints,
    is_dealing: bool,
    choices: _Choices,
    deal: int,
    responders: int,
    forks: int,
    after: _Nodes,
    best: Floats,
    own: Floats,
) -> int:
    """Write the children that can be reached, and return how many. Leaves go into the totals."""
    size, seats, search = 0, len(own), scratch(2, np.int64)
    for row in range(len(events)):
        state, choice = nodes.states[row], choices.numbers[row]
        mover, waits = state.player, is_dealing and state.player != CHANCE
        rest = 1 if waits else events[row]
        while rest:
            event, chance = lowest(rest), 1.0
            rest &= rest - 1
            if mover == CHANCE:
                chance = chance_weight(state, event) / total_weight(state)
            elif choice != _NO_CHOICE and choices.policy_rows[choice] >= 0:
                chance = choices.policy[choices.policy_rows[choice], event]
            total = 0.0
            for column in range(seats + 1):
                reach = nodes.reach[row, column] * (1.0 if column == mover else chance)
                after.reach[size, column] = reach
                total += reach
            if total == 0:
                continue
            for seat in range(seats):
                after.sequences[size, seat] = nodes.sequences[row, seat]
            if choice != _NO_CHOICE:
                place = count(events[row] & bit(event) - 1)
                after.sequences[size, mover] = choices.bounds[choice] + place
            overwrite(after.states[size], state)
            if not waits:
                apply_event(after.states[size], event)
            end, search[_FORKS_LEFT], search[_HAS_END] = copy_of(state), forks, False
            if not _is_settled(copy_of(after.states[size]), deal, responders, end, search):
                size += 1
                continue
            for seat in range(seats):
                if has(responders, seat):
                    best[after.sequences[size, seat]] += after.reach[size, seat] * end.score[seat]
                    own[seat] += after.reach[size, seats] * end.score[seat]
    return size


@large_rule
def _is_settled(state: GameState, deal: int, responders: int, end: GameState, search: Ints) -> bool:
    """Whether the responders score the same however the deal goes on. `end` gets one such end.

    It gives up once the search has no forks left. Most of a tree is in its last tricks, where that
    is quicker than asking an agent about them.
    """
    while not deal_is_over(state, deal):
        events = possible_events(state)
        while count(events) > 1:
            search[_FORKS_LEFT] -= 1
            if search[_FORKS_LEFT] < 0:
                return False
            branch = copy_of(state)
            apply_event(branch, lowest(events))
            if not _is_settled(branch, deal, responders, end, search):
                return False
            events &= events - 1
        apply_event(state, lowest(events))
    if not search[_HAS_END]:
        search[_HAS_END] = True
        overwrite(end, state)
    for seat in range(state.seats):
        if has(responders, seat) and state.score[seat] != end.score[seat]:
            return False
    return True
