"""Games on the kit for trick games: the manual's two, and others that use the rest of it."""

import tempfile
from pathlib import Path

from folkzoo.envs import Settings, make_game, tricks
from folkzoo.envs.compiling import Int8, bit, count, has, lowest
from folkzoo.envs.contract import next_seat
from tests.support import ROOT, code_blocks

_FOLDER = tempfile.TemporaryDirectory()
MANUALS = dict(code_blocks(ROOT / "docs/trick-games.md", "python"))
for _name, _text in MANUALS.items():
    Path(_FOLDER.name, _name).write_text(_text)
WHIST, SOLO = f"{_FOLDER.name}/whist.py:Whist", f"{_FOLDER.name}/solo.py:Solo"


class BiddingState(tricks.TrickState):
    tricks_bid: Int8


@tricks.begin_deal.register
def open_the_bids(state: BiddingState) -> None:
    state.trumps = tricks.printed_suit(state, lowest(state.turned))
    state.is_calling, state.tricks_bid = True, 0


@tricks.legal_calls.register
def legal_bids(state: BiddingState) -> int:
    bids, left = bit(state.hand_size + 1) - 1, state.hand_size - state.tricks_bid
    return bids & ~bit(left) if state.player == state.dealer and left >= 0 else bids


@tricks.make_call.register
def make_bid(state: BiddingState, seat: int, call: int) -> None:
    state.tricks_bid += call
    if seat == state.dealer:
        tricks.give_lead(state, next_seat(state, seat))


@tricks.score_deal.register
def score_bids(state: BiddingState) -> None:
    for place in range(state.calls_made):
        seat = state.callers[place]
        state.score[seat] += state.tricks_won[seat] + 10 * (
            state.tricks_won[seat] == state.calls[place]
        )


class BiddingOptions(Settings):
    players: int = 4
    tricks: int = 10
    ranks: str = "23456789TJQKA"
    deals: int = 1


class Bidding(tricks.TrickGame):
    """The rules of OpenSpiel's Oh Hell, at its default scoring."""

    name, state_class, options_class = "bidding", BiddingState, BiddingOptions
    turns_a_card, is_zero_sum = True, False
    players = property(lambda self: self.options.players)
    hand_size = property(lambda self: self.options.tricks)
    deals = property(lambda self: self.options.deals)
    pack = property(lambda self: tricks.FrenchPack(self.options.ranks))
    calls = property(lambda self: [f"bid {number}" for number in range(self.hand_size + 1)])


JACK_PACK = tricks.FrenchPack("TJQK")
JACKS = sum(1 << JACK_PACK.parse(f"J{suit}") for suit in "CDHS")
HEARTS = JACK_PACK.suit("H")


class JackState(tricks.TrickState):
    pass


@tricks.begin_deal.register
def jacks_and_hearts(state: JackState) -> None:
    state.trumps = JACKS | HEARTS


@tricks.cards_above.register
def jacks_on_top(state: JackState, card: int) -> int:
    higher = tricks.suit_of(state, card) & ~(bit(card + 1) - 1)
    if has(JACKS, card):
        return higher & JACKS
    return higher | JACKS if has(HEARTS, card) else higher


@tricks.limit_play.register
def beat_if_able(state: JackState, cards: int) -> int:
    return cards & tricks.cards_that_beat(state) or cards


@tricks.score_trick.register
def pay_for_jacks(state: JackState, cards: int) -> None:
    state.score[state.leader] -= count(cards & JACKS)


@tricks.wants_trick.register
def never(state: JackState) -> bool:
    return False


class Jacks(tricks.TrickGame):
    """The jacks are the highest trumps, above the hearts, and each costs a point."""

    name, state_class, pack, players, hand_size = "jacks", JackState, JACK_PACK, 3, 4
    is_zero_sum = False


GAMES = {
    "whist": lambda: make_game(WHIST),
    "solo": lambda: make_game(SOLO),
    "jacks": lambda: make_game(Jacks),
    "six seats": lambda: make_game(Bidding, players=6, tricks=7, deals=2),
}
