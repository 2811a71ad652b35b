"""Grasobern's options, observation and start positions, and what the arena counts in it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from folkzoo.errors import InputError

from .. import contract
from ..compiling import Rows, bit, has, rule, spread
from ..fields import Layout
from ..game import Statistic
from ..tricks import TrickGame, legal_calls, make_call
from ..tricks.observation import observe_tricks, trick_layout
from ..tricks.play import NO_CARD, NOBODY
from ..validation import AnyCase, Settings, Whole, validated
from .display import CALLS, PACK, GrasobernDisplay
from .rules import (
    AUCTION,
    BETTEL,
    CARDS,
    CUT,
    KNOCK,
    NORMAL_GAME,
    PASS,
    SEATS,
    TRICKS,
    State,
    open_seat,
)
from .typed_positions import ToldOfGrasobern, possible_views

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

LAYOUT = trick_layout(CARDS, SEATS, TRICKS)
_TOP = LAYOUT.add("top", CARDS, "by suit, the others' highest card, and my cards that beat it")
_PHASE = LAYOUT.add("phase", 6, "one-hot: cut, auction, call, give, answer, play")
_KNOCKED = LAYOUT.add("knocked", 1, "whether payments are doubled")
_PENALTIES = LAYOUT.add("penalties", SEATS, "by seat, the blocks incurred in this deal", high=4)
_DODGED = LAYOUT.add("dodged", SEATS, "by seat: it played another card when the Grasober was due")
_DEALS_LEFT = LAYOUT.add(
    "deals_left", 1, "the share of the episode's deals to finish, in %", high=100, spans_deals=True
)
CONTRACT_FIELDS = _BIDS = LAYOUT.add(
    "bids", SEATS * 4, "by seat, one-hot: pass, Bettel, Herrenbettel, Mord"
)
_CONTRACT = LAYOUT.add(
    "contract", 6, "one-hot: Bettel, Herrenbettel, Mord, Herrenmord, Retourbettel, Schleichmord"
)
_DECLARER = LAYOUT.add("declarer", SEATS, "one-hot; in the auction, the highest bidder")
_SCHLEICH = LAYOUT.add("schleich_tricks", 1, "the tricks before Schleichmord was said", high=5)
_HOLDER = LAYOUT.add("holder", SEATS, "one-hot: who held the called card")
_CALLED = LAYOUT.add("called_card", CARDS, "one-hot")
_GIVEN = LAYOUT.add("given_card", CARDS, "one-hot, for the two seats that saw it")
_OPEN_HAND = LAYOUT.add("open_hand", CARDS, "the declarer's cards in an open Herrenbettel")


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    observe_tricks(view, seat, out, CARDS, SEATS, TRICKS)
    spread(_top_cards(view, seat), out, _TOP, CARDS)
    out[_PHASE + view.phase] = 1
    out[_KNOCKED] = view.knocked
    out[_DEALS_LEFT] = (
        100 if view.deals_done == 0 else 100 * (view.deals - view.deals_done) // view.deals
    )
    for place in range(SEATS):
        other = (seat + place) % SEATS
        out[_PENALTIES + place] = view.penalties[other]
        out[_DODGED + place] = has(view.dodgers, other)
    if view.contracts:
        _observe_contract(view, seat, out)


@rule
def _top_cards(view: State, seat: int) -> int:
    in_play = view.pack & ~view.gone & ~view.undealt
    # All suits at once: each of the others' cards marks those below it in its byte.
    below = (in_play & ~view.hands[seat]) >> 1 & 0x7F7F7F7F
    below |= below >> 1 & 0x7F7F7F7F
    below |= below >> 2 & 0x3F3F3F3F
    below |= below >> 4 & 0x0F0F0F0F
    return in_play & ~below


@rule
def _observe_contract(view: State, seat: int, out: NDArray[np.int8]) -> None:
    # A field that does not apply is multiplied by 0. That is quicker than a branch.
    has_contract, has_called = view.contract != NORMAL_GAME, view.called_card != NO_CARD
    saw_gift = (view.given_card != NO_CARD) & ((seat == view.caller) | (seat == view.holder))
    flags = has_contract * (
        bit(_CONTRACT - _BIDS + max(view.contract - BETTEL, 0))
        | bit(_DECLARER - _BIDS + (view.declarer - seat) % SEATS)
    )
    flags |= has_called << _HOLDER - _BIDS + (view.holder - seat) % SEATS
    for place in range(SEATS):
        call = view.bids[(seat + place) % SEATS]
        flags |= (call != 0) << 4 * place + max(call - KNOCK, 0)
    spread(flags, out, _BIDS, 32)
    out[_SCHLEICH] = view.schleich_tricks
    out[_CALLED + has_called * view.called_card] = has_called
    out[_GIVEN + saw_gift * view.given_card] = saw_gift
    if open_seat(view) != NOBODY:
        spread(view.hands[view.declarer], out, _OPEN_HAND, CARDS)


CONTRACTS = ("Bettel", "Herrenbettel", "Mord", "Herrenmord", "Retourbettel", "Schleichmord")

(
    _DEALS,
    _CUTS,
    _KNOCKS,
    _CALLS,
    _BIDS_MADE,
    _FOREHAND,
    _FOREHAND_REWARD,
    _NORMAL,
    _NORMAL_REWARD,
    _BAUER,
    _DEFENDED,
    _BROKEN,
    _DECLARED,
) = range(13)
# From _DECLARED on, three counters (played, won, profit) for all contracts and then for each.


def _contract_rows(name: str, first: int) -> list[Statistic]:
    return [
        Statistic(f"{name}: declared per deal", first, per=_DEALS),
        Statistic(f"{name}: share won", first + 1, per=first),
        Statistic(f"{name}: profit each", first + 2, per=first),
    ]


STATISTICS = (
    Statistic("reward as forehand", _FOREHAND_REWARD, per=_FOREHAND),
    Statistic("knocks per cut", _KNOCKS, per=_CUTS),
    Statistic("bids per call", _BIDS_MADE, per=_CALLS),
    Statistic("normal game: reward each", _NORMAL_REWARD, per=_NORMAL),
    Statistic("normal game: Bauer rate", _BAUER, per=_NORMAL),
    Statistic("defence: share of contracts broken", _BROKEN, per=_DEFENDED),
    *(
        row
        for index, name in enumerate(("any contract", *CONTRACTS))
        for row in _contract_rows(name, _DECLARED + 3 * index)
    ),
)


@contract.tally.register
def tally(before: State, action: int, after: State, counts: NDArray[np.int32]) -> None:
    mover = before.player
    if before.phase == CUT:
        counts[mover, _CUTS] += 1
        counts[mover, _KNOCKS] += action == KNOCK
    elif before.phase == AUCTION:
        counts[mover, _CALLS] += 1
        counts[mover, _BIDS_MADE] += action != PASS
    if after.deals_done == before.deals_done:
        return
    for seat in range(SEATS):
        reward = after.score[seat] - before.score[seat]
        counts[seat, _DEALS] += 1
        if seat == (after.dealer + 1) % SEATS:
            counts[seat, _FOREHAND] += 1
            counts[seat, _FOREHAND_REWARD] += reward
        if after.contract == NORMAL_GAME:
            counts[seat, _NORMAL] += 1
            counts[seat, _NORMAL_REWARD] += reward
            counts[seat, _BAUER] += after.penalties[seat] == 4
        elif seat != after.declarer:
            counts[seat, _DEFENDED] += 1
            counts[seat, _BROKEN] += reward > 0
        else:
            for first in (_DECLARED, _DECLARED + 3 * (1 + after.contract - BETTEL)):
                counts[seat, first] += 1
                counts[seat, first + 1] += reward > 0
                counts[seat, first + 2] += reward


Tariff = Annotated[Whole, Field(ge=1, le=1000)]
_UpperCase = BeforeValidator(lambda name: name.strip().upper() if isinstance(name, str) else name)


class Tariffs(Settings):
    bettel: Tariff = 3
    herrenbettel: Tariff = 6
    mord: Tariff = 4
    herrenmord: Tariff = 8
    retourbettel: Tariff | None = None
    """Defaults to the tariff of a Bettel."""
    schleichmord: Tariff = 7


class Options(Settings):
    knocking: bool = True
    """Whether a deal opens with the cut, where a knock doubles the payments."""
    contracts: bool = True
    """Whether contracts, Schleichmord included, can be declared."""
    penalty_card: Annotated[Literal["GO", "GU"], _UpperCase] = "GO"
    """The card that must be shed and costs 2: GO, or GU for Bavarian Bauernfangen."""
    revoke: Annotated[Literal["forbid", "penalise"], AnyCase] = "forbid"
    """forbid, or penalise: a seat may keep the Grasober when it is due, and then pays for it."""
    tariffs: Annotated[Tariffs, BeforeValidator(lambda given: given or {})] = Tariffs()
    """From 1 to 1,000. Give only those that differ. `retourbettel` follows `bettel` unless set."""
    deals: Annotated[Whole, Field(ge=1, le=100)] = 1
    """How many, up to 100, make a game. Each is paid at its end, and the next seat deals."""


class Grasobern(GrasobernDisplay, TrickGame[State, Options]):
    """Dodge the first trick, the last and the Green Ober, or bid to take all or none."""

    name = "grasobern"
    options_class = Options
    state_class = State
    num_actions = CARDS + len(CALLS)
    bid_actions = tuple(range(BETTEL, num_actions))
    unit = "blocks"
    statistics = STATISTICS
    length_options = ("deals",)
    start_keys = ("dealer", "hands")

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        if legal_calls.supports(self.dtype) or make_call.supports(self.dtype):
            raise InputError(
                "Grasobern has its own auction, and calls neither legal_calls nor make_call: "
                "a variant registers legal_actions and apply_action"
            )
        self.max_length = self.options.deals * (CARDS + 8)  # the cut, auction and exchange
        self.max_return = 6.0 * self.options.deals * int(self.initial_state()["tariffs"].max())

    @property
    def players(self) -> int:
        return SEATS

    @property
    def deals(self) -> int:
        return self.options.deals

    @property
    def layout(self) -> Layout:
        return LAYOUT if self.options.contracts else LAYOUT.before(CONTRACT_FIELDS)

    @property
    def title(self) -> str:
        is_bavarian = self.options.penalty_card == "GU" and self.name == Grasobern.name
        return "Bavarian Bauernfangen" if is_bavarian else super().title

    def set_up(self, state: State) -> None:
        options = self.options
        state.knocking, state.contracts = options.knocking, options.contracts
        state.may_revoke = options.revoke == "penalise"
        state.grasober = PACK.parse(options.penalty_card)
        for index, name in enumerate(CALLS[BETTEL - CARDS :]):
            state.tariffs[index] = getattr(options.tariffs, name) or options.tariffs.bettel

    def views_from(self, told: Mapping[str, Any]) -> Rows:
        return possible_views(self, PACK, validated(ToldOfGrasobern, told))
