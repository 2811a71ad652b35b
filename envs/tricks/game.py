"""The base class of trick games: their sizes, their observation and their start positions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from folkzoo.errors import InputError

from ..compiling import Rows, members
from ..contract import MAX_ACTIONS, MAX_SEATS
from ..fields import Layout
from ..game import DRAWN, Game, OptionsT, Start
from ..validation import Settings, Whole, validated
from .display import TrickDisplay, TrickT
from .observation import whole_layout
from .play import MAX_CALLS, MAX_IN_HAND, SmallState
from .typed_positions import Told, ToldWithTurned, retold

_MAX_DEALS = 100


class _Deal(Settings):
    dealer: Annotated[Whole, Field(ge=0)] | None = None
    hands: Any = None
    turned: str | None = None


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

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        if isinstance(self.calls, str):
            raise InputError(f"the calls of {self.name} are a list of names, and not one text")
        cards, dealt = 4 * len(self.pack.ranks), self.pack.cards.bit_count()
        for what, number, least, most in (
            ("seats", self.players, 3, MAX_SEATS),
            ("cards in a hand", self.hand_size, 1, min(dealt // max(self.players, 1), MAX_IN_HAND)),
            ("deals", self.deals, 1, _MAX_DEALS),
            ("kinds of call", len(self.calls), 0, MAX_ACTIONS - cards),
        ):
            if not least <= number <= most:
                raise InputError(f"{self.name} can have {least} to {most} {what}, not {number}")
        has_spare_cards = self.turns_a_card or dealt > self.players * self.hand_size
        is_large = has_spare_cards or cards > 32 or self.players > 5
        if is_large and issubclass(self.state_class, SmallState):
            raise InputError(f"for a deal like that of {self.name}, subclass TrickState itself")
        self.num_actions = self.num_actions or cards + len(self.calls)
        self.max_length = self.deals * (
            self.players * self.hand_size + MAX_CALLS * bool(self.calls)
        )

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
        state.score_per_unit = self.score_per_unit

    def start_from(self, position: Mapping[str, Any]) -> Start:
        deal = validated(_Deal, position)
        if deal.turned is not None and (deal.hands is None or not self.turns_a_card):
            raise InputError("turned goes with hands, in a game that turns up a card")
        if deal.hands is None:
            return self._start(deal.dealer, [])
        return self._start(deal.dealer, [self._places(deal.hands, deal.dealer, deal.turned)])

    def views_from(self, told: Mapping[str, Any]) -> Rows:
        kind = ToldWithTurned if self.turns_a_card else Told
        return retold(self, self.pack, validated(kind, told), self.calls)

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
