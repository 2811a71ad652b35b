"""Bauernfangen's options, observation and start positions, and what the arena counts in it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from folkzoo.errors import InputError, SettingError

from .. import contract
from ..compiling import bit, count
from ..contract import seats_after
from ..fields import Layout
from ..game import Start, Statistic
from ..tricks import GermanPack, Pack, TrickGame
from ..tricks.observation import observe_tricks, trick_layout
from ..validation import AnyCase, Settings, Whole, validated
from .display import BauernfangenDisplay
from .rules import CARDS, FARMERS, State, is_catching

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

MAX_DEALS_PER_LEG = 12  # so that a balance, in tenths of a euro, fits a byte
_MOST_SEATS = 5
_MAX_BALANCE = 10 * MAX_DEALS_PER_LEG

LAYOUT = trick_layout(CARDS, _MOST_SEATS, CARDS // 4)
_LEG = LAYOUT.add("leg", 2, "one-hot: avoiding, catching; all zero at the end")
_DEALS_LEFT = LAYOUT.add(
    "deals_left", 2, "the deals to finish in each leg", high=MAX_DEALS_PER_LEG, spans_deals=True
)
_BALANCE = LAYOUT.add(
    "balance",
    _MOST_SEATS,
    "by seat, in tenths of a euro",
    low=-_MAX_BALANCE,
    high=_MAX_BALANCE,
    spans_deals=True,
)


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    observe_tricks(view, seat, out, CARDS, _MOST_SEATS, CARDS // 4)
    if view.player >= 0:
        out[_LEG + is_catching(view)] = 1
    out[_DEALS_LEFT] = max(view.deals_to_avoid - view.deals_done, 0)
    out[_DEALS_LEFT + 1] = view.deals - max(view.deals_to_avoid, view.deals_done)
    for other in range(_MOST_SEATS):
        if other < view.seats:
            out[_BALANCE + seats_after(view, seat, other)] = view.score[other] // 10


_FARMERS, _CENTS = 0, 2  # each for the first leg, and one further on for the return leg

STATISTICS = (
    Statistic("first leg: farmers taken", _FARMERS),
    Statistic("first leg: euros", _CENTS, is_score=True),
    Statistic("return leg: farmers taken", _FARMERS + 1),
    Statistic("return leg: euros", _CENTS + 1, is_score=True),
)


@contract.tally.register
def tally(before: State, card: int, after: State, counts: NDArray[np.int32]) -> None:
    if after.trick == 0:
        winner, leg = after.leader, is_catching(before)
        counts[winner, _FARMERS + leg] += count((before.trick | bit(card)) & FARMERS)
        counts[winner, _CENTS + leg] += after.score[winner] - before.score[winner]


RANKS = "TUOKA"


class Options(Settings):
    players: Annotated[Whole, Field(ge=4, le=5)] = 4
    """4 or 5."""
    deals_per_leg: Annotated[Whole, Field(ge=1, le=MAX_DEALS_PER_LEG)] = 4
    """Up to 12. Set it to the number of players, and all are dealer equally often."""
    legs: Annotated[Literal["both", "avoid", "catch"], AnyCase] = "both"
    """both, avoid (only the first leg) or catch (only the return leg)."""
    ranks: str = RANKS
    """The ranks in play: U and any others, if all hands come out equal."""

    @field_validator("ranks")
    @classmethod
    def _in_rank_order(cls, given: str) -> str:
        ranks = given.upper().replace("10", "T")
        ordered = "".join(rank for rank in RANKS if rank in ranks)
        if len(ordered) != len(ranks) or "U" not in ranks:
            raise ValueError(f"{given!r} must hold U, and any of T, O, K, A at most once")
        return ordered

    @model_validator(mode="after")
    def _deals_evenly(self) -> Self:
        if 4 * len(self.ranks) % self.players:
            cause = f"{4 * len(self.ranks)} cards do not deal evenly to {self.players} players"
            raise SettingError(cause, ("ranks",))
        return self


class _Deals(Settings):
    dealer: Annotated[Whole, Field(ge=0)] | None = None
    deals: list[Any] = Field(default_factory=list)


class Bauernfangen(BauernfangenDisplay, TrickGame[State, Options]):
    """Pay for each farmer that you take, and then win the pot back by catching them."""

    name = "bauernfangen"
    options_class = Options
    state_class = State
    max_return = float(MAX_DEALS_PER_LEG)
    unit = "euros"
    score_per_unit = 100
    statistics = STATISTICS
    length_options = ("deals_per_leg",)
    start_keys = tuple(_Deals.model_fields)

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.max_length = CARDS * self.deals
        self.is_zero_sum = self.options.legs == "both"

    @property
    def players(self) -> int:
        return self.options.players

    @property
    def layout(self) -> Layout:
        return LAYOUT

    @property
    def pack(self) -> Pack:
        return GermanPack(RANKS, " ".join(sorted(set(RANKS) - set(self.options.ranks))))

    @property
    def deals(self) -> int:
        return self.options.deals_per_leg * (2 if self.options.legs == "both" else 1)

    def set_up(self, state: State) -> None:
        state.deals_to_avoid = 0 if self.options.legs == "catch" else self.options.deals_per_leg

    def start_from(self, position: Mapping[str, Any]) -> Start:
        given = validated(_Deals, position)
        if len(given.deals) > self.deals:
            raise InputError(f"{len(given.deals)} deals are given, but the match has {self.deals}")
        return self._start(given.dealer, [self._places(hands) for hands in given.deals])
