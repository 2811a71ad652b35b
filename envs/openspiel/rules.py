"""The rules of any game whose whole tree is stored in tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import Int32, Rows, bit, count, has, highest, overwrite, rule
from ..compiling.shared import look_up
from ..streams import Stream, draw_bits

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them


class Tables(NamedTuple):
    """A game's tree. Nodes are numbered level by level, so a node's children are neighbours.

    A *view* is a set of nodes that one seat cannot tell apart. The columns are named below.
    """

    nodes: NDArray[np.int64]
    scores: NDArray[np.int64]
    """[nodes, seats]"""
    seen_as: NDArray[np.int64]
    """[nodes, seats]: the number of the seat's view."""
    views: NDArray[np.int64]
    members: NDArray[np.int64]
    """The nodes of each view in turn. A threshold is a running sum of their chances, in 2^-53."""
    entries: NDArray[np.int64]
    """The entries of the observations that are not 0."""


_NODES, _SCORES, _SEEN_AS, _VIEWS, _MEMBERS, _ENTRIES = range(len(Tables._fields))
PLAYER, EVENTS, FIRST_CHILD, PARENT, LAST_EVENT, WEIGHT, DEPTH = range(7)  # of `nodes`
FIRST_MEMBER, MEMBER_COUNT, FIRST_ENTRY, ENTRY_COUNT = range(4)  # of `views`
NODE, THRESHOLD = range(2)  # of `members`
INDEX, VALUE = range(2)  # of `entries`


class State(contract.GameState):
    tables: Int32
    """The slot at which the game's tables are shared."""
    node: Int32


@rule
def go_to(state: State, node: int) -> None:
    state.node = node
    state.player = _of_node(state, node, PLAYER)
    for seat in range(state.seats):
        state.score[seat] = look_up(state.tables + _SCORES, node, seat)


@rule
def _of_node(state: State, node: int, column: int) -> int:
    return look_up(state.tables + _NODES, node, column)


@rule
def _of_view(state: State, seat: int, column: int) -> int:
    view = look_up(state.tables + _SEEN_AS, state.node, seat)
    return look_up(state.tables + _VIEWS, view, column)


@rule
def _child(state: State, event: int) -> int:
    earlier = _of_node(state, state.node, EVENTS) & bit(event) - 1
    return _of_node(state, state.node, FIRST_CHILD) + count(earlier)


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    return _of_node(state, state.node, EVENTS)


@contract.apply_action.register
def apply_action(state: State, action: int) -> None:
    go_to(state, _child(state, action))


@contract.chance_outcomes.register
def chance_outcomes(state: State) -> int:
    return highest(_of_node(state, state.node, EVENTS)) + 1


@contract.chance_weight.register
def chance_weight(state: State, outcome: int) -> int:
    if not has(_of_node(state, state.node, EVENTS), outcome):
        return 0
    return _of_node(state, _child(state, outcome), WEIGHT)


@contract.apply_chance.register
def apply_chance(state: State, outcome: int) -> None:
    go_to(state, _child(state, outcome))


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    """A view is shown as its first node, whichever of them is the true one."""
    state.node = look_up(state.tables + _MEMBERS, _of_view(state, seat, FIRST_MEMBER), NODE)


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    first, entries = _of_view(view, seat, FIRST_ENTRY), view.tables + _ENTRIES
    for entry in range(first, first + _of_view(view, seat, ENTRY_COUNT)):
        out[look_up(entries, entry, INDEX)] = look_up(entries, entry, VALUE)


@contract.sample_worlds.register
def sample_worlds(view: State, seat: int, stream: Stream, worlds: Rows) -> None:
    """Each node is as likely as chance makes it."""
    first, members = _of_view(view, seat, FIRST_MEMBER), view.tables + _MEMBERS
    for index in range(len(worlds)):
        low, high, ticket = first, first + _of_view(view, seat, MEMBER_COUNT) - 1, draw_bits(stream)
        while low < high:
            middle = (low + high) // 2
            if look_up(members, middle, THRESHOLD) > ticket:
                high = middle
            else:
                low = middle + 1
        overwrite(worlds[index], view)
        worlds[index].node = look_up(members, low, NODE)


@contract.list_worlds.register
def list_worlds(view: State, seat: int, first: int, worlds: Rows) -> int:
    for index in range(len(worlds)):
        overwrite(worlds[index], view)
        member = _of_view(view, seat, FIRST_MEMBER) + first + index
        worlds[index].node = look_up(view.tables + _MEMBERS, member, NODE)
    return _of_view(view, seat, MEMBER_COUNT)


@contract.retrace.register
def retrace(state: State, events: NDArray[np.int8]) -> int:
    node, depth = int(state.node), _of_node(state, state.node, DEPTH)
    for place in range(depth - 1, -1, -1):
        events[place] = _of_node(state, node, LAST_EVENT)
        node = _of_node(state, node, PARENT)
    return depth


@contract.mask_hidden_moves.register
def mask_hidden_moves(view: State, seat: int, events: NDArray[np.int8]) -> bool:
    """An event is known if it is the same on the way to every node of the view."""
    first = _of_view(view, seat, FIRST_MEMBER)
    for member in range(first, first + _of_view(view, seat, MEMBER_COUNT)):
        node = look_up(view.tables + _MEMBERS, member, NODE)
        for place in range(len(events) - 1, -1, -1):
            if events[place] != _of_node(view, node, LAST_EVENT):
                events[place] = -1
            node = _of_node(view, node, PARENT)
    return True
