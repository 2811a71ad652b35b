"""From what one seat can tell of a deal to its view, without inventing the other hands.

The moves are made by the game's own rules, on hands that hold only the cards known so far. A card
that is played is put into its hand just before. The rules note what each move shows a seat to lack,
and that is how a later card is found to be impossible.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from folkzoo.errors import InputError, unknown
from folkzoo.files import printable

from ..compiling import Rows, bit, count, has, lowest, members
from ..contract import CHANCE, apply_action, apply_chance, conceal, legal_actions, possible_events
from ..game import AnyGame
from ..rows import concealed
from ..validation import Settings, Whole, validated
from .cards import Pack
from .exchange import giver_to, places_to_pass
from .knowledge import cards_without_room
from .play import NOBODY, cards_held, has_kitty, stock_size, turns_dealers_card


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


class _ToldInFull(Told):
    turned: Typed = ""
    """The card that was turned up."""
    passing: str | None = None
    """The way in which the cards are passed."""
    passed: Typed = ""
    """The cards that the seat has passed on or laid away, in order."""
    received: Typed = ""
    """The cards that were passed to it, or a kitty that it saw."""


class Seen(NamedTuple):
    """The cards that a seat names, as sets, and those that it passed in their order."""

    hand: int
    turned: int = 0
    received: int = 0
    passed: tuple[int, ...] = ()


def dealer_for(ways: Sequence[str], way: str | None, dealer: int | None) -> int | None:
    """A dealer with whom the cards are passed this way, or else the one that is given."""
    if way is None:
        return dealer
    if (way := way.strip().lower()) not in (ways := ways or ["none"]):
        raise InputError(unknown("way of passing", way, ways))
    if dealer is not None and ways[dealer % len(ways)] != way:
        raise InputError(f"with dealer {dealer} the passing is {ways[dealer % len(ways)]}")
    return ways.index(way) if dealer is None and len(ways) > 1 else dealer


def _refusal(number: int, name: str, cause: str) -> InputError:
    return InputError(f"move {number} ({printable(name)}) cannot have happened: {cause}")


def cards_named(pack: Pack, names: Sequence[str]) -> int:
    cards = [pack.parse(name) for name in names]
    for card in cards:
        if cards.count(card) > 1:
            raise InputError(f"{pack.name(card)} is given twice")
    return sum(map(bit, cards))


def retold(
    game: AnyGame, pack: Pack, given: Mapping[str, Any], calls: Collection[str], ways: Sequence[str]
) -> Rows:
    """The one view that fits. The history has the calls and the played cards, and no passes."""
    told, start = validated(_ToldInFull, given), game.initial_state()[0]
    if len(ways) > 1 and told.passing is None and told.dealer is None:
        raise InputError(f"say how the cards are passed: passing is one of {', '.join(ways)}")
    told = told.model_copy(update={"dealer": dealer_for(ways, told.passing, told.dealer)})
    texts = [told.hand, told.turned, told.received, told.passed]
    *names, _ = pack.read([*texts, told.history])
    hand, turned, received, passed = (cards_named(pack, each) for each in names)
    if count(turned) != start.turns_a_card:
        cause = "a card, so give it as turned" if start.turns_a_card else "no card"
        raise InputError(f"{game.name} turns up {cause}")
    seen = Seen((hand | passed) & ~received, turned, received, (*map(pack.parse, names[3]),))
    # Who had an unseen opening card shows only in whose turn it is after the last move.
    openers = [NOBODY]
    if start.opening_card & ~(hand | passed | received):
        turns = game.players if count(seen.hand) < start.hand_size else game.players - 1
        openers = [(told.seat + turn + 1) % game.players for turn in range(turns)]
    refusals = []
    for opener in openers:
        retelling = Retelling(game, pack, told, seen, opener)
        try:
            return retelling.after(told.history, texts, calls)
        except InputError as error:
            refusals.append((len(retelling.past), retelling.state.player == told.seat, error))
    raise max(refusals, key=lambda refusal: refusal[:2])[2]  # the reading that went furthest


def _leading_call(text: str, calls: Collection[str]) -> tuple[str, str] | None:
    """The longest call that the text begins with, and what follows it."""
    for call in sorted(calls, key=len, reverse=True):
        words = r"\s*".join(map(re.escape, call.split()))
        if found := re.match(rf"\W*?{words}(?!\w)", text, re.IGNORECASE):
            return call, text[found.end() :]
    return None


class Retelling:
    """A deal as far as it has been told. `opener` is taken to have had any `opening_card`."""

    def __init__(
        self, game: AnyGame, pack: Pack, told: Told, seen: Seen, opener: int = NOBODY
    ) -> None:
        self.game, self.pack, self.seat, self.seen, self.opener = (
            game,
            pack,
            told.seat,
            seen,
            opener,
        )
        self.states = game.initial_state()
        self.state: Any = self.states[0]
        self.past: list[tuple[Rows, str]] = []
        dealer = (told.seat - 1) % game.players if told.dealer is None else told.dealer
        if (highest := max(told.seat, dealer)) >= game.players:
            raise InputError(f"this game has the seats 0 to {game.players - 1}, not {highest}")
        if told.deal > self.state.deals:
            raise InputError(f"{game} has {self.state.deals} deals, and so no deal {told.deal}")
        if count(seen.hand) > self.state.hand_size:
            raise InputError(f"a hand has {self.state.hand_size} cards, not {count(seen.hand)}")
        self.state.deals_done = self._deals_done = told.deal - 1
        apply_chance(self.state, dealer)
        self._deal()
        self._exchange()

    def after(self, history: str, other_texts: Sequence[str], calls: Collection[str]) -> Rows:
        """The view after these moves. The other texts may say what a suit's letter means."""
        # Calls are read first and as they are, since one such as `2 hearts` would pass for a card.
        while self.state.is_calling and (found := _leading_call(history, calls)):
            call, history = found
            self.make(call)
        for name in self.pack.read([*other_texts, history])[-1]:
            self.make(name)
        if (self.seen.passed or self.seen.received) and not self.state.pass_size:
            raise InputError("no cards have changed hands in this deal, so none can be named")
        return self.view()

    def make(self, name: str) -> None:
        state, mover = self.state, int(self.state.player)
        if self._is_over:
            raise self.refusal(name, "the deal was over by then")
        if state.is_passing:
            raise self.refusal(name, f"first come the {state.pass_size} cards that go under passed")
        if (action := self.game.action_in(state, name)) is None:
            is_known = self.game.action_named(name) is not None
            raise self.refusal(name, "it is out of turn" if is_known else "no move has that name")
        if has(state.pack, action) and self.is_from_hand():
            self.learn(mover, action, name)
        if not has(legal_actions(state), action):
            rule = self.game.why_illegal(state, action) or "the rules forbid it"
            raise self.refusal(name, f"it was player_{mover}'s turn, and {rule}")
        self.past.append((self.states.copy(), name))
        self.apply(action)
        self._deal()
        self._exchange()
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
        if cause := self.why_no_deal_fits():
            raise InputError(f"this position cannot have come about: {cause}")
        return concealed(self.states, seat)

    @property
    def _is_over(self) -> bool:
        return bool(self.state.deals_done > self._deals_done)

    def _deal(self) -> None:
        """If the cards are due, deal any, and then keep only those that are known."""
        state, seen = self.state, self.seen
        if state.player != CHANCE or self._is_over:
            return
        while state.player == CHANCE:
            apply_chance(state, self._place_for(bit(lowest(state.undealt))))
        holds_turned = turns_dealers_card(state) and self.seat == state.dealer
        if seen.hand & seen.turned and not holds_turned:
            raise InputError(
                f"{self.pack.names(seen.turned)} was turned up, so it is not in this hand"
            )
        state.hands[:] = 0
        state.hands[self.seat] = seen.hand | (seen.turned if holds_turned else 0)
        state.stock = 0 if state.is_passing else int(state.stock) & seen.received
        if has_kitty(state):
            state.kitty &= seen.received
            state.hands[state.taker] |= state.kitty

    def _place_for(self, card: int) -> int:
        """Only the cards that the deal's first rules look at must go where they were."""
        state, seen = self.state, self.seen
        if card & seen.turned:
            return int(state.seats + 1)
        if card & seen.received and stock_size(state) and not places_to_pass(state):
            return int(state.seats)
        if card & int(state.opening_card):
            return self.seat if self.opener == NOBODY else self.opener
        return lowest(possible_events(state))

    def _exchange(self) -> None:
        """If cards are due to change hands, make those moves. One card stands in for the unseen."""
        state, seen = self.state, self.seen
        if not state.is_passing:
            return
        self._require_exchange_to_fit()
        own, received = list(seen.passed), list(members(seen.received))
        stand_in = lowest(state.pack & ~(seen.hand | seen.received | state.opening_card))
        if self.opener != NOBODY and len(own) == state.pass_size:
            state.hands[self.opener] |= state.opening_card
        while state.is_passing and (own or state.player != self.seat):
            if state.player == self.seat:
                apply_action(state, own.pop(0))
            elif received and not has_kitty(state) and state.player == giver_to(state, self.seat):
                apply_action(state, received.pop())
            else:
                apply_action(state, stand_in)
        conceal(state, self.seat)

    def _require_exchange_to_fit(self) -> None:
        state, seen, size = self.state, self.seen, int(self.state.pass_size)
        gives = not has_kitty(state) or state.taker == self.seat
        if len(seen.passed) > (most := size if gives else 0):
            raise InputError(f"this seat gives away {most} cards, not {len(seen.passed)}")
        sees = (gives or state.shows_kitty) if has_kitty(state) else len(seen.passed) == size
        if count(seen.received) != (due := size if sees else 0):
            what = "the kitty that this seat saw" if has_kitty(state) else "what was passed to it"
            cause = f"received must name {due} cards by now, not {count(seen.received)}"
            raise InputError(f"{cause}: {what}")
        if not has_kitty(state) and any(has(seen.received, card) for card in seen.passed):
            raise InputError("a seat passes its cards before it receives any, so none is in both")

    def _what_showed(self, seat: int, card: int) -> str:
        if has(self.state.kitty, card):
            return f"player_{self.state.taker} took that card up"
        if has(self.state.opening_card, card):
            return "another seat has it, since that one moved first"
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
