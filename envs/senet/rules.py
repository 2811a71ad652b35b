"""The rules of Senet. A side's pieces are a bit set of the squares 1 to 30."""

from typing import Annotated

import numpy as np

from .. import contract
from ..compiling import Flag, Int8, Int32, Int64, bit, has, highest, lowest, rule
from ..contract import CHANCE, CUT_OFF, FINISHED, GameState

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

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

_BEFORE_THE_HOUSES = (1 << REJUVENATION) - 2
_UP_TO_REJUVENATION = _BEFORE_THE_HOUSES | 1 << REJUVENATION
EXITS = 1 << 28 | 1 << 29 | 1 << 30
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
def open_squares(state: State, distance: int, is_forward: bool) -> int:
    """The squares on which a move of this length and direction may end, all at once."""
    own, enemy = state.pieces[state.turn], state.pieces[1 - state.turn]
    closed = own | protected(state, enemy)
    within_run = enemy
    nearer = nearer_still = 0
    # As many rounds for every throw, so that the processor does not mispredict the last.
    for gap in range(1, max(distance, len(STICK_WEIGHTS))):
        # Reaching these squares means passing an enemy this far before them...
        passing = (enemy << gap if is_forward else enemy >> gap) * (gap < distance)
        # ...which does not count if it belongs to the run that is being hit.
        within_run &= passing
        passing &= ~within_run
        closed |= passing & nearer & (nearer_still if state.block_length == 3 else nearer)
        nearer, nearer_still = passing, nearer
    return ~closed & _UP_TO_REJUVENATION


@rule
def forward_movers(state: State) -> int:
    """The mover's pieces that can go forward or bear off."""
    own, throw = state.pieces[state.turn], state.throw
    able = open_squares(state, throw, True) >> throw | able_to_leave_a_house(state)
    if not state.wait_on_rejuvenation:
        cut_short = own & _BEFORE_THE_HOUSES & ~(_UP_TO_REJUVENATION >> throw)
        while cut_short:
            origin = lowest(cut_short)
            cut_short ^= bit(origin)
            able |= has(open_squares(state, REJUVENATION - origin, True), REJUVENATION) << origin
    return own & able


@rule
def able_to_leave_a_house(state: State) -> int:
    """Those of the squares from 26 on that a piece could leave with this throw."""
    any_throw = 0 if state.marked_exits else bit(28) | bit(29)
    any_throw |= 0 if state.exact_last_exit else bit(30)
    is_taken = has(state.pieces[0] | state.pieces[1], REJUVENATION + state.throw)
    is_stuck = is_taken and state.wait_on_rejuvenation
    return any_throw | bit(OFF - state.throw) & EXITS | (0 if is_stuck else bit(REJUVENATION))


@rule
def backward_movers(state: State) -> int:
    able = open_squares(state, state.throw, False) << state.throw
    return state.pieces[state.turn] & _BEFORE_THE_HOUSES & able


@rule
def target_of(state: State, origin: int) -> int:
    """Where the legal move of this piece ends: a square, `WATER` or `OFF`."""
    ahead = origin + state.throw
    if origin > REJUVENATION:
        return OFF
    if origin == REJUVENATION:
        return WATER if has(state.pieces[0] | state.pieces[1], ahead) else ahead
    return min(ahead, REJUVENATION) if has(forward_movers(state), origin) else origin - state.throw


@rule
def must_leave_rejuvenation(state: State) -> bool:
    return has(state.pieces[state.turn], REJUVENATION) and not state.wait_on_rejuvenation


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    if must_leave_rejuvenation(state):
        return bit(REJUVENATION - 1)
    movers = forward_movers(state) or backward_movers(state)
    return movers >> 1 if movers else bit(PASS)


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
        target = rebirth_square(state.pieces[0] | state.pieces[1])
    if has(state.pieces[other], target):
        state.pieces[other] ^= bit(target) | bit(origin)
    if target != OFF:
        state.pieces[mover] |= bit(target)


@rule
def rebirth_square(occupied: int) -> int:
    return highest(~occupied & (bit(REBIRTH + 1) - 1))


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
