"""What a game's compiled rules must offer. Drivers, search and solvers use nothing else.

A game is a `GameState` subclass, and one function registered with each generic below.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from .compiling import Int8, Int16, Record, Rows, count, generic, has, lowest, overwrite, rule
from .compiling.jit import generic_resting_on, uninherited_generic
from .streams import Stream, draw_below

MAX_SEATS = 6
MAX_ACTIONS = 63
MAX_DEAL_EVENTS = 256

# Values of `player` when no seat is to move.
CHANCE = -1
FINISHED = -2
CUT_OFF = -3


class GameState(Record):
    """The fields that every game has. A state also holds its options, so a copy is a clone."""

    player: Int8
    """The seat to move, or `CHANCE`, `FINISHED` or `CUT_OFF`."""
    seats: Int8
    """How many seats there are."""
    deals_done: Int16
    """Deals are independent, so search and learning look no further than one."""
    score: Annotated[list[int], np.int32, MAX_SEATS]
    """For each seat. A step's reward is the change in this."""


@generic
def legal_actions(state: GameState) -> int:
    """The bit set of the mover's actions. It is never empty."""
    raise NotImplementedError


@generic
def apply_action(state: GameState, action: int) -> None:
    """Make a legal move, in place."""
    raise NotImplementedError


@generic
def chance_outcomes(state: GameState) -> int:
    """How many outcomes the pending chance event has: at most 63, numbered from 0."""
    raise NotImplementedError


@generic
def chance_weight(state: GameState, outcome: int) -> int:
    """An outcome's probability is its weight over the sum of all weights. It may be 0."""
    raise NotImplementedError


@generic
def apply_chance(state: GameState, outcome: int) -> None:
    """Apply an outcome of the pending chance event, in place."""
    raise NotImplementedError


@generic
def conceal(state: GameState, seat: int) -> None:
    """Erase all that `seat` cannot know. What remains is its view, and its information state."""
    raise NotImplementedError


@generic
def observe(view: GameState, seat: int, out: NDArray[np.int8]) -> None:
    """Write the seat's observation into a row of zeros. It reads only what `conceal` leaves."""
    raise NotImplementedError


@generic
def sample_worlds(view: GameState, seat: int, stream: Stream, worlds: Rows) -> None:
    """Fill `worlds` with whole states, drawn uniformly from those that give this view.

    The default is right for games that hide nothing.
    """
    for index in range(len(worlds)):
        overwrite(worlds[index], view)


@generic_resting_on(conceal, sample_worlds)
def list_worlds(view: GameState, seat: int, first: int, worlds: Rows) -> int:
    """Optional: return how many whole states give this view, and fill `worlds` with some of them.

    The states are numbered from 0, in any fixed order. `worlds` gets those from number `first` on,
    and is never too long for that. With `retrace`, this gives the `endgame` responder its beliefs.
    It may return 0 for a view whose states it will not list.
    """
    return 0


@generic
def cards_in_hand(state: GameState, seat: int) -> int:
    """Optional: how many cards the seat has still to play in this deal, from public facts.

    The `endgame` responder takes over once this is small. With the default it does so at once.
    """
    return 0


@uninherited_generic
def is_symmetric(start: GameState) -> bool:
    """Optional: whether the first chance event only picks one of the seats, which are all alike.

    `exploit` then solves a single outcome of it, where it can. A variant does not inherit it.
    """
    return False


@generic
def tally(before: GameState, action: int, after: GameState, counts: NDArray[np.int32]) -> None:
    """Optional: add one move's events to `counts[seat, statistic]`, for the arena's breakdown."""


@generic
def afterstate_viewer(state: GameState, mover: int) -> int:
    """Optional: the seat from which a network judges the position after a move."""
    return mover


@generic
def at_stake(state: GameState) -> float:
    """Optional: roughly what rides on this decision, in the game's unit, from public facts."""
    return 1.0


@generic
def team_of(state: GameState, seat: int) -> int:
    """Optional: a number that the seat shares with its partners, and with no other seat.

    Arenas and leagues seat one agent in all seats of a team, as the teams are at the game's start.
    """
    return seat


@generic
def is_blind(state: GameState) -> bool:
    """Optional: whether this is a decision before the cards are dealt, such as Grasobern's knock.

    Every deal must open with it, and it must be the same for every seat and score.
    """
    return False


@uninherited_generic
def redundant_actions(state: GameState, legal: int) -> int:
    """Optional: the legal actions that are sure to be worth the same as the next lower one.

    It reads only what the mover knows. A variant does not inherit it.
    """
    return 0


@generic
def retrace(state: GameState, events: NDArray[np.int8]) -> int:
    """Optional: write the outcomes and actions of this whole state's deal, and return how many.

    A seat is to move, or the deal has just ended. `events` has room for 256. Sampled worlds get
    their history so, and a search its beliefs.
    """
    return 0


@generic_resting_on(apply_action, conceal, retrace)
def mask_hidden_moves(view: GameState, seat: int, events: NDArray[np.int8]) -> bool:
    """Optional: put -1 for the moves in `retrace`'s events that the seat cannot know; return true.

    By default `view.history` hides a move if the seat would see the same after another in its
    place. That misses a move which is ambiguous only together with other hidden things.
    """
    return False


@generic
def start_of_deal(state: GameState, start: GameState) -> None:
    """For `retrace`, in a game of several deals: make the initial state `start` begin this one."""


@rule
def is_over(state: GameState) -> bool:
    """Whether the episode has ended, or was cut off."""
    return state.player < CHANCE


@rule
def next_seat(state: GameState, seat: int) -> int:
    """The seat one place clockwise from `seat`."""
    return 0 if seat + 1 == state.seats else seat + 1


@rule
def seats_after(state: GameState, seat: int, other: int) -> int:
    """How many places clockwise from `seat` the seat `other` sits."""
    return other - seat if other >= seat else other - seat + state.seats


@generic_resting_on(chance_outcomes, chance_weight, apply_chance)
def total_weight(state: GameState) -> int:
    """The sum of the pending chance event's weights. Our card games have a quicker way to it."""
    total = 0
    for outcome in range(chance_outcomes(state)):
        total += chance_weight(state, outcome)
    return total


@rule
def draw_outcome(state: GameState, stream: Stream) -> int:
    """An outcome of the pending chance event, drawn by its weight."""
    ticket = draw_below(stream, total_weight(state))
    drawn = 0
    for outcome in range(chance_outcomes(state) - 1):
        ticket -= chance_weight(state, outcome)
        drawn += ticket >= 0
    return drawn


@rule
def settle_chance(state: GameState, stream: Stream) -> None:
    """Deal or throw until a seat is to move."""
    while state.player == CHANCE:
        apply_chance(state, draw_outcome(state, stream))


@rule
def deal_is_over(state: GameState, deals_done: int) -> bool:
    """Whether the deal that began after so many others has ended."""
    return is_over(state) or state.deals_done != deals_done


@rule
def reach_move(state: GameState, deals_done: int, stream: Stream) -> bool:
    """Deal or throw until a seat is to move in this deal. It returns false if the deal is over."""
    while not deal_is_over(state, deals_done):
        if state.player != CHANCE:
            return True
        apply_chance(state, draw_outcome(state, stream))
    return False


@rule
def reach_choice(state: GameState, deals_done: int, stream: Stream) -> int:
    """Play on through chance and forced moves, and return the legal actions. 0 ends the deal."""
    while reach_move(state, deals_done, stream):
        legal = legal_actions(state)
        if count(legal) > 1:
            return legal
        apply_action(state, lowest(legal))
    return 0


@rule
def mover_actions(state: GameState) -> int:
    """`legal_actions`, or the empty set if no seat is to move."""
    return legal_actions(state) if state.player >= 0 else 0


@rule
def possible_events(state: GameState) -> int:
    """The bit set of the mover's actions, or of the chance outcomes that can come."""
    if state.player != CHANCE:
        return mover_actions(state)
    outcomes = 0
    for outcome in range(chance_outcomes(state)):
        outcomes |= (chance_weight(state, outcome) > 0) << outcome
    return outcomes


@rule
def apply_event(state: GameState, event: int) -> None:
    """Apply an action or a chance outcome, whichever is due."""
    if state.player == CHANCE:
        apply_chance(state, event)
    else:
        apply_action(state, event)


@rule
def rewind(world: GameState, start: GameState, events: NDArray[np.int8]) -> int:
    """Make an initial state begin the world's deal. Write that deal's events, and count them."""
    start_of_deal(world, start)
    return retrace(world, events)


@rule
def can_happen(state: GameState, event: int) -> bool:
    """Whether the event can come next. One that `rewind` gave for a sampled world need not."""
    if state.player == CHANCE:
        return 0 <= event < chance_outcomes(state) and chance_weight(state, event) > 0
    return 0 <= event < MAX_ACTIONS and has(mover_actions(state), event)
