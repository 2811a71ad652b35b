"""Senet's observation and start positions, and what the arena counts in it."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from folkzoo.errors import InputError

from .. import contract
from ..compiling import Rows, count, spread
from ..fields import Layout
from ..game import Game, Start, Statistic
from ..validation import Settings, Whole, validated
from .display import SenetDisplay
from .rules import (
    PASS,
    RACING,
    REJUVENATION,
    SQUARES,
    WATER,
    State,
    line_up,
    protected,
    target_of,
)
from .rulesets import Options

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

LAYOUT = Layout()
_PIECES = LAYOUT.add("pieces", 2 * SQUARES, "the occupied squares, 1 to 30")
_PROTECTED = LAYOUT.add("protected", 2 * SQUARES, "the pieces that cannot be hit")
_BORNE_OFF = LAYOUT.add("borne_off", 2, "how many pieces have left the board", high=7)
_THROW = LAYOUT.add("throw", 5, "one-hot: the throw to be played, 1 to 5; all zero at the end")
_TURN = LAYOUT.add("turn", 2, "one-hot: whose turn it is")
_MISSES = LAYOUT.add("other_misses_turn", 1, "whether the side that waits will miss its turn")


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    for half in range(2):
        pieces = view.pieces[seat ^ half]
        spread(pieces >> 1, out, _PIECES + half * SQUARES, SQUARES)
        spread(protected(view, pieces) >> 1, out, _PROTECTED + half * SQUARES, SQUARES)
        out[_BORNE_OFF + half] = view.piece_count - count(pieces)
    if view.throw:
        out[_THROW + view.throw - 1] = 1
    out[_TURN + (seat ^ view.turn)] = 1
    out[_MISSES] = view.other_misses_turn


@contract.afterstate_viewer.register
def afterstate_viewer(state: State, mover: int) -> int:
    # The sides are alike, so one point of view is all that a network has to learn.
    return state.turn


_HITS, _WAS_HIT, _DROWNINGS, _BACKWARD, _PASSES, _STARTS = range(6)

STATISTICS = (
    Statistic("hits made", _HITS),
    Statistic("hits taken", _WAS_HIT),
    Statistic("drownings", _DROWNINGS),
    Statistic("backward moves", _BACKWARD),
    Statistic("passes", _PASSES),
    Statistic("share of games started", _STARTS),
)


@contract.tally.register
def tally(before: State, action: int, after: State, counts: NDArray[np.int32]) -> None:
    mover, other = before.turn, 1 - before.turn
    counts[mover, _STARTS] += before.steps == 0
    if action == PASS:
        counts[mover, _PASSES] += 1
        return
    target, is_hit = target_of(before, action + 1), after.pieces[other] != before.pieces[other]
    counts[mover, _HITS] += is_hit
    counts[other, _WAS_HIT] += is_hit
    counts[mover, _DROWNINGS] += target == WATER
    counts[mover, _BACKWARD] += target <= action


_Square = Annotated[Whole, Field(ge=1, le=SQUARES)]


class _Position(Settings):
    pieces: tuple[list[_Square], list[_Square]]
    to_move: Annotated[Whole, Field(ge=0, le=1)] = 0
    throw: Annotated[Whole, Field(ge=1, le=5)] | None = None
    other_misses_turn: bool = False


def _squares(given: Any) -> Any:
    return re.findall(r"[^\s,;\[\]]+", given) if isinstance(given, str) else given


class _Told(Settings):
    mine: Annotated[list[_Square], BeforeValidator(_squares)]
    theirs: Annotated[list[_Square], BeforeValidator(_squares)]
    throw: Annotated[Whole, Field(ge=1, le=5)]
    other_misses_turn: bool = False
    seat: Annotated[Whole, Field(ge=0, le=1)] = 0


class Senet(SenetDisplay, Game[Options, State]):
    """An ancient Egyptian race for two, with throwing sticks."""

    name = "senet"
    options_class = Options
    state_class = State
    players = 2
    layout = LAYOUT
    num_actions = SQUARES + 1
    hides_information = False
    max_return = 1.0
    statistics = STATISTICS
    length_options = ("max_steps",)
    start_keys = ("position",)

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.max_length = self.options.max_steps

    def set_up(self, state: State) -> None:
        state.piece_count, state.max_steps = self.options.pieces, self.options.max_steps
        for name, value in asdict(self.options.switches).items():
            is_set = isinstance(value, tuple)
            setattr(state, name, sum(1 << member for member in value) if is_set else value)
        if not state.throw_for_start:
            line_up(state, 0)

    def start_from(self, position: Mapping[str, Any]) -> Start:
        given = validated(_Position, position["position"])
        self._check(given)
        states = self.initial_state()
        state = states[0]
        state.pieces = [sum(1 << square for square in side) for side in given.pieces]
        state.stage, state.turn = RACING, given.to_move
        state.other_misses_turn = given.other_misses_turn
        if given.throw is not None:
            state.throw, state.player = given.throw, given.to_move
        return Start(states)

    def views_from(self, told: Mapping[str, Any]) -> Rows:
        given = validated(_Told, told)
        pieces = [given.theirs, given.mine] if given.seat else [given.mine, given.theirs]
        rest = given.model_dump(include={"throw", "other_misses_turn"})
        return self.start_from(
            {"position": {"pieces": pieces, "to_move": given.seat, **rest}}
        ).state

    def _check(self, given: _Position) -> None:
        switches, most = self.options.switches, self.options.pieces
        for seat, side in enumerate(given.pieces):
            if not 1 <= len(side) <= most:
                raise InputError(f"player_{seat} needs from 1 to {most} pieces, not {len(side)}")
        squares = given.pieces[0] + given.pieces[1]
        for square in squares:
            if squares.count(square) > 1:
                raise InputError(f"two pieces are on square {square}, which holds one")
        if WATER in squares:
            raise InputError(f"no piece can rest on {WATER}, the water")
        if REJUVENATION in given.pieces[1 - given.to_move] and not switches.wait_on_rejuvenation:
            raise InputError(f"a piece on {REJUVENATION} leaves at once, so its owner is to move")
        if given.other_misses_turn and not switches.netting:
            raise InputError(f"nobody misses a turn in the ruleset {self.options.ruleset}")

    def shifts_from(self, source: Self) -> dict[str, int]:
        """A game with fewer pieces is one in which the others have been borne off."""
        return {"borne_off": source.options.pieces - self.options.pieces}
