"""The base class of trick games: their sizes, their observation and their start positions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import cycle
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from folkzoo.errors import InputError, unknown

from ..compiling import Rows, members
from ..contract import MAX_ACTIONS, MAX_SEATS
from ..fields import Layout
from ..game import DRAWN, Game, OptionsT, Start, plain_name
from ..validation import Settings, Whole, validated
from .display import TrickDisplay, TrickT
from .exchange import places_by_way
from .observation import whole_layout
from .play import MAX_CALLS, MAX_IN_HAND, MAX_KITTY, MAX_PASS, NOBODY, SmallState
from .typed_positions import dealer_for, retold

_MAX_DEALS = 100


class _Deal(Settings):
    dealer: Annotated[Whole, Field(ge=0)] | None = None
    hands: Any = None
    turned: str | None = None
    passing: str | None = None
    deals: list[Any] = Field(default_factory=list)


class TrickGame(TrickDisplay[TrickT], Game[OptionsT, TrickT]):
    """A trick-taking game. State its `name`, `state_class`, `pack` and `players`.

    Each of those, and of the members below, can be a property that reads `self.options`.
    """

    options_class: Any = Settings
    hides_information = True
    num_actions = 0
    start_keys = tuple(_Deal.model_fields)

    @property
    def deals(self) -> int:
        """How many deals a game has, up to 100. The default is one."""
        return 1

    @property
    def hand_size(self) -> int:
        """Up to 13. By default, as many as go round. The rest of the pack is a hidden stock."""
        return min(self.pack.cards.bit_count() // self.players, MAX_IN_HAND)

    @property
    def turns_a_card(self) -> bool:
        """Whether a card is turned up: one of the stock, or without a stock the dealer's last."""
        return False

    @property
    def passing(self) -> Sequence[str]:
        """Where each seat passes cards after the deal: `left`, `across`, `right` or `none`.

        Several ways take turns as the deal goes round. The first is for seat 0 as the dealer.
        """
        return ()

    @property
    def cards_to_pass(self) -> int:
        """How many, up to four. The default is three."""
        return 3

    @property
    def opening_card(self) -> str | None:
        """The name of a card whose holder moves first, in a game without a stock."""
        return None

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self._require_what_the_kit_offers()
        actions = min(4 * len(self.pack.ranks) + len(self.calls), MAX_ACTIONS)
        self.num_actions = self.num_actions or actions
        own_numbers = range(4 * len(self.pack.ranks), self.num_actions)
        if stray := [action for action in self.bid_actions if action not in own_numbers]:
            cause = f"must be calls with numbers of their own, from {own_numbers.start} up"
            raise InputError(f"the bid_actions of {self.name} {cause}, and {stray[0]} is not")
        passes = self.players * self.cards_to_pass if self.passing else min(self._spare, MAX_KITTY)
        calls = MAX_CALLS if self.calls else 0
        self.max_length = self.deals * (self.players * self.hand_size + passes + calls)

    @property
    def _spare(self) -> int:
        return self.pack.cards.bit_count() - self.players * self.hand_size

    def _require_what_the_kit_offers(self) -> None:
        name, seats = self.name, self.players
        for member in ("calls", "passing"):
            if isinstance(getattr(self, member), str):
                raise InputError(f"the {member} of {name} must be a list, and not one text")
        fitting = min(self.pack.cards.bit_count() // max(seats, 1), MAX_IN_HAND)
        limits = [
            ("seats", seats, 3, MAX_SEATS),
            ("cards in a hand", self.hand_size, 1, fitting),
            ("deals", self.deals, 1, _MAX_DEALS),
            ("kinds of call", len(self.calls), 0, MAX_ACTIONS - 1),
        ]
        if self.passing:
            limits.append(("cards to pass", self.cards_to_pass, 1, min(self.hand_size, MAX_PASS)))
        for what, number, least, most in limits:
            if not least <= number <= most:
                raise InputError(f"{name} can have {least} to {most} {what}, not {number}")
        if self.passing and seats % len(self.passing):
            raise InputError(f"{len(self.passing)} ways of passing do not go round {seats} seats")
        if self.passing and self.turns_a_card and not self._spare:
            raise InputError(f"{name} cannot both turn up the dealer's card and pass cards")
        if self.opening_card and self._spare:
            raise InputError(f"{name} has a stock, so no seat may hold its opening_card")
        has_extras = self._spare or self.turns_a_card or self.passing or self.opening_card
        is_large = has_extras or len(self.pack.ranks) > 8 or seats > 5
        if is_large and issubclass(self.state_class, SmallState):
            raise InputError(f"for a deal like that of {name}, subclass TrickState itself")

    @cached_property
    def layout(self) -> Layout:
        return whole_layout(4 * len(self.pack.ranks), self.players, self.hand_size, len(self.calls))

    def set_up(self, state: TrickT) -> None:
        """Write any options that your rules read into fields of your state."""

    def _write_sizes(self, state: TrickT) -> None:
        super()._write_sizes(state)
        state.pack, state.suit_length = self.pack.cards, len(self.pack.ranks)
        state.hand_size, state.deals = self.hand_size, self.deals
        state.turns_a_card, state.kinds_of_call = self.turns_a_card, len(self.calls)
        state.score_per_unit, state.taker = self.score_per_unit, NOBODY
        if self.opening_card:
            state.opening_card = 1 << self.pack.parse(self.opening_card)
        if self.passing:
            state.cards_to_pass, places = self.cards_to_pass, places_by_way(self.players)
            for dealer, way in zip(range(self.players), cycle(self.passing)):
                if way not in places:
                    raise InputError(unknown("way of passing", way, places))
                state.passing[dealer] = places[way]

    def action_in(self, view: TrickT, name: str) -> int | None:
        action = self.action_named(name)
        if action is None or not self._is_card_and_call(action):
            return action
        names_call = plain_name(name) == plain_name(self._call_named_by(action))
        return action if names_call == bool(view.is_calling) else None

    def start_from(self, position: Mapping[str, Any]) -> Start:
        deal = validated(_Deal, position)
        if deal.turned is not None and (deal.hands is None or not self.turns_a_card):
            raise InputError("turned goes with hands, in a game that turns up a card")
        dealer = dealer_for(self.passing, deal.passing, deal.dealer)
        if deal.hands is not None and deal.deals:
            raise InputError("give the hands of the first deal, or a list of deals, but not both")
        if len(deal.deals) > self.deals:
            raise InputError(f"{len(deal.deals)} deals are given, but the match has {self.deals}")
        deals = deal.deals if deal.hands is None else [deal.hands]
        return self._start(dealer, [self._places(hands, dealer, deal.turned) for hands in deals])

    def views_from(self, told: Mapping[str, Any]) -> Rows:
        return retold(self, self.pack, told, self.calls, self.passing)

    def _start(self, dealer: int | None, deals: Sequence[Sequence[int]]) -> Start:
        """The start with this first dealer, and with these places for the cards of each deal."""
        if dealer is not None and dealer >= self.players:
            raise InputError(f"the dealer is a seat from 0 to {self.players - 1}: {dealer}")
        script = [DRAWN if dealer is None else dealer]
        for places in deals:
            script += [*places, DRAWN]
        return Start(self.initial_state(), np.array(script, np.int64))

    def _places(
        self, hands: Any, dealer: int | None = None, turned: str | None = None
    ) -> list[int]:
        """Where each card of the pack goes in turn: the chance outcomes that deal these hands."""
        holders = self.pack.holders(hands, self.players, self.hand_size)
        if self.turns_a_card:
            if turned is None:
                raise InputError(f"{self.name} turns up a card, so give it as turned")
            card, has_stock = self.pack.parse(turned), len(holders) < self.pack.cards.bit_count()
            if has_stock and card in holders:
                raise InputError(f"the turned card comes from the stock, but {turned} is in a hand")
            if not has_stock and holders[card] != dealer:
                raise InputError(f"the turned card is the dealer's, so give dealer={holders[card]}")
            holders[card] = self.players + 1
        return [holders.get(card, self.players) for card in members(self.pack.cards)]
