"""The rules of Senet. A side's pieces are a bit set of the squares 1 to 30."""

from typing import Annotated

import numpy as np

from .. import contract
from ..compiling import Flag, Int8, Int32, Int64, bit, has, highest, lowest, rule
from ..contract import CHANCE, CUT_OFF, FINISHED, GameState

SQUARES = 30
REBIRTH, NETTING, REJUVENATION, WATER = 15, 16, 26, 27
OFF = 31
NO_MOVE = 0
PASS = 30

STICK_WEIGHTS = np.array([4, 6, 4, 1, 1])  # of the throws 1 to 5

# The opening throws matter only through their results, so each is a single chance event.
# Throwing in turn for a 1, the first thrower wins with chance (1/4) / (1 - (3/4)^2) = 4/7.
CHOOSING_STARTER, FIRST_THROW, RACING = range(3)
_STARTER_WEIGHTS = np.array([4, 3, 0, 0, 0])
_FIRST_THROW_WEIGHTS = STICK_WEIGHTS * np.array([0, 1, 1, 0, 0])

_BEFORE_THE_HOUSES = (1 << REJUVENATION) - 1
_EVEN_SQUARES = 0x55555554


class State(GameState):
    piece_count: Int8
    max_steps: Int32
    throw_for_start: Flag
    rebirth_throws_again: Flag
    netting: Flag
    extra_throws: Int64  # the throws that earn another
    whole_runs_protected: Flag
    safe_squares: Int64
    block_length: Int8
    wait_on_rejuvenation: Flag
    marked_exits: Flag
    exact_last_exit: Flag
    stage: Int8
    pieces: Annotated[list[int], np.int64, 2]
    turn: Int8  # whose turn it is, also while the sticks are in the air
    throw: Int8
    other_misses_turn: Flag
    steps: Int32


@rule
def protected(state: State, pieces: int) -> int:
    """Those of a side's pieces that cannot be hit."""
    behind, ahead = pieces << 1, pieces >> 1
    in_runs = behind | ahead if state.whole_runs_protected else behind ^ ahead
    return pieces & (in_runs | state.safe_squares)


@rule
def is_blocked(state: State, enemy: int, origin: int, target: int) -> bool:
    low, high = min(origin, target), max(origin, target)
    passed = enemy & (bit(high) - bit(low + 1))
    if has(enemy, target):
        # The run that is being hit does not block.
        step = 1 if target < origin else -1
        square = target + step
        while has(passed, square):
            passed ^= bit(square)
            square += step
    pairs = passed & passed >> 1
    return (pairs if state.block_length == 2 else pairs & pairs >> 1) != 0


@rule
def landing(state: State, origin: int, target: int) -> int:
    """`target`, if the mover's piece may go there from `origin`."""
    own, enemy = state.pieces[state.turn], state.pieces[1 - state.turn]
    if has(own | protected(state, enemy), target) or is_blocked(state, enemy, origin, target):
        return NO_MOVE
    return target


@rule
def forward_target(state: State, origin: int) -> int:
    target = origin + state.throw
    if origin < REJUVENATION:
        if target > REJUVENATION and state.wait_on_rejuvenation:
            return NO_MOVE
        return landing(state, origin, min(target, REJUVENATION))
    if origin == REJUVENATION:
        if has(state.pieces[0] | state.pieces[1], target):
            return NO_MOVE if state.wait_on_rejuvenation else WATER
        return target
    needs_exact_throw = state.exact_last_exit if origin == SQUARES else state.marked_exits
    return OFF if target == OFF or not needs_exact_throw else NO_MOVE


@rule
def backward_target(state: State, origin: int) -> int:
    target = origin - state.throw
    return landing(state, origin, target) if target >= 1 else NO_MOVE


@rule
def target_of(state: State, origin: int) -> int:
    """Where the legal move of this piece ends: a square, `WATER` or `OFF`."""
    return forward_target(state, origin) or origin - state.throw


@rule
def must_leave_rejuvenation(state: State) -> bool:
    return has(state.pieces[state.turn], REJUVENATION) and not state.wait_on_rejuvenation


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    if must_leave_rejuvenation(state):
        return bit(REJUVENATION - 1)
    movable = 0
    pieces = state.pieces[state.turn]
    while pieces:
        origin = lowest(pieces)
        pieces ^= bit(origin)
        movable |= (forward_target(state, origin) != NO_MOVE) << origin
    if movable == 0:
        pieces = state.pieces[state.turn] & _BEFORE_THE_HOUSES
        while pieces:
            origin = lowest(pieces)
            pieces ^= bit(origin)
            movable |= (backward_target(state, origin) != NO_MOVE) << origin
    return movable >> 1 if movable else bit(PASS)


@contract.apply_action.register
def apply_action(state: State, action: int) -> None:
    mover = state.turn
    target = NO_MOVE
    if action != PASS:
        target = target_of(state, action + 1)
        move(state, action + 1, target)
    state.steps += 1
    if state.pieces[mover] == 0:
        state.score[mover], state.score[1 - mover] = 1, -1
        state.player = FINISHED
    else:
        pass_sticks(state, target)
        state.player = CUT_OFF if state.steps == state.max_steps else CHANCE
    state.throw = 0


@rule
def move(state: State, origin: int, target: int) -> None:
    mover, other = state.turn, 1 - state.turn
    state.pieces[mover] ^= bit(origin)
    if target == WATER:
        free = ~(state.pieces[0] | state.pieces[1])
        target = highest(free & (bit(REBIRTH + 1) - 1))
    if has(state.pieces[other], target):
        state.pieces[other] ^= bit(target) | bit(origin)
    if target != OFF:
        state.pieces[mover] |= bit(target)


@rule
def pass_sticks(state: State, target: int) -> None:
    """Decide who throws next, after a move to `target` or a pass."""
    if target == NETTING and state.netting:
        # If the other side owes a turn too, the two cancel.
        state.other_misses_turn = not state.other_misses_turn
        state.turn = 1 - state.turn
    elif earns_another_throw(state, target):
        pass
    elif state.other_misses_turn:
        state.other_misses_turn = False
    else:
        state.turn = 1 - state.turn


@rule
def earns_another_throw(state: State, target: int) -> bool:
    return target != NO_MOVE and (
        has(state.extra_throws, state.throw)
        or (target == REBIRTH and state.rebirth_throws_again)
        or must_leave_rejuvenation(state)
    )


@rule
def line_up(state: State, starter: int) -> None:
    squares = bit(2 * state.piece_count + 1) - 2
    state.pieces[starter] = squares & _EVEN_SQUARES
    state.pieces[1 - starter] = squares & ~_EVEN_SQUARES
    state.turn = starter
    state.stage = FIRST_THROW if state.throw_for_start else RACING


@contract.chance_outcomes.register
def chance_outcomes(state: State) -> int:
    return len(STICK_WEIGHTS)


@contract.chance_weight.register
def chance_weight(state: State, outcome: int) -> int:
    if state.stage == RACING:
        return int(STICK_WEIGHTS[outcome])
    if state.stage == FIRST_THROW:
        return int(_FIRST_THROW_WEIGHTS[outcome])
    return int(_STARTER_WEIGHTS[outcome])


@contract.apply_chance.register
def apply_chance(state: State, outcome: int) -> None:
    if state.stage == CHOOSING_STARTER:
        line_up(state, outcome)
    else:
        state.stage, state.throw, state.player = RACING, outcome + 1, state.turn


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    """Nothing is hidden. Coming throws are in the game's stream, not in its state."""
