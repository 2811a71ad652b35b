"""From what one seat can tell of a deal to its view, without inventing the other hands.

The moves are made by the game's own rules, on hands that hold only the cards known so far. A card
that is played is put into its hand just before. The rules note what each move shows a seat to lack,
and that is how a later card is found to be impossible.
"""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from folkzoo.errors import InputError
from folkzoo.files import printable

from ..compiling import Rows, bit, count, has, lowest
from ..contract import CHANCE, apply_action, apply_chance, legal_actions, possible_events
from ..game import AnyGame
from ..rows import concealed
from ..validation import Settings, Whole
from .cards import Pack
from .knowledge import cards_without_room
from .play import cards_held, turns_dealers_card


def _as_text(given: Any) -> Any:
    is_list = isinstance(given, Sequence) and not isinstance(given, str)
    return ",".join(map(str, given)) if is_list else given


Typed = Annotated[str, BeforeValidator(_as_text)]
Seat = Annotated[Whole, Field(ge=0)]


class Told(Settings):
    seat: Seat = 0
    dealer: Seat | None = None
    """Defaults to the seat before `seat`."""
    deal: Annotated[Whole, Field(ge=1)] = 1
    hand: Typed = ""
    """As it was dealt, or as it is now."""
    history: Typed = ""


class ToldWithTurned(Told):
    turned: str
    """The card that was turned up."""


def _refusal(number: int, name: str, cause: str) -> InputError:
    return InputError(f"move {number} ({printable(name)}) cannot have happened: {cause}")


def cards_named(pack: Pack, names: Sequence[str]) -> int:
    cards = [pack.parse(name) for name in names]
    for card in cards:
        if cards.count(card) > 1:
            raise InputError(f"{pack.name(card)} is given twice")
    return sum(map(bit, cards))


def retold(game: AnyGame, pack: Pack, told: Told, calls: Collection[str]) -> Rows:
    """The one view, in a game whose moves are all public."""
    hand, rest = pack.read([told.hand, told.history])[0], told.history
    retelling = Retelling(game, pack, told, cards_named(pack, hand))
    # Calls are read first and as they are, since one such as `2 hearts` would pass for a card.
    while retelling.state.is_calling and (found := _leading_call(rest, calls)):
        call, rest = found
        retelling.make(call)
    for name in pack.read([told.hand, rest])[1]:
        retelling.make(name)
    return retelling.view()


def _leading_call(text: str, calls: Collection[str]) -> tuple[str, str] | None:
    """The longest call that the text begins with, and what follows it."""
    for call in sorted(calls, key=len, reverse=True):
        words = r"\s*".join(map(re.escape, call.split()))
        if found := re.match(rf"\W*?{words}(?!\w)", text, re.IGNORECASE):
            return call, text[found.end() :]
    return None


class Retelling:
    def __init__(self, game: AnyGame, pack: Pack, told: Told, hand: int) -> None:
        self.game, self.pack, self.seat, self.hand = game, pack, told.seat, hand
        self.turned = bit(pack.parse(told.turned)) if isinstance(told, ToldWithTurned) else 0
        self.states = game.initial_state()
        self.state: Any = self.states[0]
        self.past: list[tuple[Rows, str]] = []
        dealer = (told.seat - 1) % game.players if told.dealer is None else told.dealer
        if (highest := max(told.seat, dealer)) >= game.players:
            raise InputError(f"this game has the seats 0 to {game.players - 1}, not {highest}")
        if told.deal > self.state.deals:
            raise InputError(f"{game} has {self.state.deals} deals, and so no deal {told.deal}")
        if count(hand) > self.state.hand_size:
            raise InputError(f"a hand has {self.state.hand_size} cards, not {count(hand)}")
        self.state.deals_done = self._deals_done = told.deal - 1
        apply_chance(self.state, dealer)
        self._deal()

    def make(self, name: str) -> None:
        state, mover = self.state, int(self.state.player)
        if self._is_over:
            raise self.refusal(name, "the deal was over by then")
        if (action := self.game.action_named(name)) is None:
            raise self.refusal(name, "no move has that name")
        if has(state.pack, action) and self.is_from_hand():
            self.learn(mover, action, name)
        if not has(legal_actions(state), action):
            rule = self.game.why_illegal(state, action) or "the rules forbid it"
            raise self.refusal(name, f"it was player_{mover}'s turn, and {rule}")
        self.past.append((self.states.copy(), name))
        self.apply(action)
        self._deal()
        if cause := self.why_no_deal_fits():
            raise _refusal(len(self.past), name, cause)

    def is_from_hand(self) -> bool:
        """Whether a card that is named now must be in the mover's hand."""
        return not self.state.is_calling

    def apply(self, action: int) -> None:
        apply_action(self.state, action)

    def learn(self, seat: int, card: int, move: str) -> None:
        """The seat holds this card, unless that cannot be."""
        if cause := self.why_not_held(seat, card):
            raise self.refusal(
                move, f"it needs player_{seat} to hold {self.pack.name(card)}, {cause}"
            )
        self.state.hands[seat] |= bit(card)

    def why_not_held(self, seat: int, card: int) -> str | None:
        state = self.state
        if has(state.gone, card):
            return "but that card had been played already"
        if has(state.turned, card) and not (turns_dealers_card(state) and seat == state.dealer):
            return "but that card was turned up"
        for holder in range(state.seats):
            if holder != seat and has(state.hands[holder], card):
                return f"but player_{holder} holds it"
        if has(state.lacks[seat], card):
            return f"but {self._what_showed(seat, card)}"
        if count(state.hands[seat] | bit(card)) > cards_held(state, seat):
            return "but it is not among that seat's cards"
        return None

    def refusal(self, name: str, cause: str) -> InputError:
        return _refusal(len(self.past) + 1, name, cause)

    def view(self) -> Rows:
        state, seat = self.state, self.seat
        if self._is_over:
            raise InputError("after these moves the deal is over, so there is nothing to decide")
        if state.player != seat:
            raise InputError(
                f"after these {len(self.past)} moves it is player_{state.player}'s turn, and not "
                f"player_{seat}'s: check the dealer, and give every move of the deal, passes too"
            )
        if not state.undealt and (known := count(state.hands[seat])) != cards_held(state, seat):
            raise InputError(
                f"player_{seat} holds {cards_held(state, seat)} cards now, and {known} of them are "
                "given: give the hand as it was dealt, or as it is now"
            )
        return concealed(self.states, seat)

    @property
    def _is_over(self) -> bool:
        return bool(self.state.deals_done > self._deals_done)

    def _deal(self) -> None:
        """If the cards are due, deal any, and then keep only those that are known."""
        state = self.state
        if state.player != CHANCE or self._is_over:
            return
        while state.player == CHANCE:
            is_turned = has(self.turned, lowest(state.undealt))
            apply_chance(state, state.seats + 1 if is_turned else lowest(possible_events(state)))
        holds_turned = turns_dealers_card(state) and self.seat == state.dealer
        if self.hand & self.turned and not holds_turned:
            raise InputError(
                f"{self.pack.names(self.turned)} was turned up, so it is not in this hand"
            )
        state.hands[:] = state.stock = 0
        state.hands[self.seat] = self.hand | (self.turned if holds_turned else 0)

    def _what_showed(self, seat: int, card: int) -> str:
        later = [states for states, _ in self.past[1:]] + [self.states]
        place = next(i for i, after in enumerate(later) if has(after[0].lacks[seat], card))
        before, name = self.past[place][0].copy(), self.past[place][1]
        before[0].hands[seat] |= bit(card)
        rule = self.game.why_illegal(before[0], self.game.action_named(name) or 0)
        rule = rule or "the rules forbid that with this card in hand"
        return f"that seat played {name} as move {place + 1}, and {rule}"

    def why_no_deal_fits(self) -> str | None:
        if cards := cards_without_room(self.state):
            return (
                "a seat must follow suit if it can, and by what each has shown it lacks, "
                f"the hands have no room for all of {self.pack.names(cards)}"
            )
        return None
