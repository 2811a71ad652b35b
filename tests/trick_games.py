"""Games on the kit for trick games: the manual's two, and others that use the rest of it."""

import tempfile
from pathlib import Path

from folkzoo.envs import Settings, make_game, tricks
from folkzoo.envs.compiling import Flag, bit, count, has
from tests.support import ROOT, code_blocks

_FOLDER = tempfile.TemporaryDirectory()
MANUALS = {name: text for name, text in code_blocks(ROOT / "docs/trick-games.md", "python") if name}
for _name, _text in MANUALS.items():
    Path(_FOLDER.name, _name).write_text(_text)
WHIST, SOLO = f"{_FOLDER.name}/whist.py:Whist", f"{_FOLDER.name}/solo.py:Solo"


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


class SwapState(tricks.TrickState):
    has_kitty: Flag
    is_shown: Flag


@tricks.begin_deal.register
def call_for_a_kitty(state: SwapState) -> None:
    state.is_calling = state.has_kitty


@tricks.make_call.register
def take_and_then_name_trumps(state: SwapState, seat: int, call: int) -> None:
    if state.taker >= 0:
        state.trumps = tricks.printed_suit(state, call * state.suit_length)
        tricks.give_lead(state, seat)
    elif call == 1 or seat == state.dealer:
        tricks.take_stock(state, seat, state.is_shown)
        state.player = seat


@tricks.score_trick.register
def pay_for_tricks(state: SwapState, cards: int) -> None:
    state.score[state.leader] += 1


class SwapOptions(Settings):
    exchange: str = "left"
    size: int = 2
    ranks: str = "QKA"
    left_out: str = "S"
    players: int = 3
    deals: int = 1


class Swaps(tricks.TrickGame):
    """A small pack with a pass, or with a kitty between two rounds of calls."""

    name, state_class, options_class, is_zero_sum = "swaps", SwapState, SwapOptions, False
    has_kitty = property(lambda self: "kitty" in self.options.exchange)
    players = property(lambda self: self.options.players)
    deals = property(lambda self: self.options.deals)
    pack = property(lambda self: tricks.FrenchPack(self.options.ranks, self.options.left_out))
    passing = property(lambda self: [] if self.has_kitty else self.options.exchange.split())
    cards_to_pass = property(lambda self: self.options.size)
    opening_card = property(lambda self: None if self.has_kitty else "QC")
    calls = property(lambda self: ["no", "yes"] if self.has_kitty else [])

    def set_up(self, state):
        state.has_kitty, state.is_shown = self.has_kitty, "shown" in self.options.exchange


KITTY = {"ranks": "KA", "left_out": ""}
GAMES = {
    "whist": lambda: make_game(WHIST),
    "solo": lambda: make_game(SOLO),
    "jacks": lambda: make_game(Jacks),
    "passes": lambda: make_game(Swaps, exchange="left right none", deals=2),
    "shown kitty": lambda: make_game(Swaps, exchange="shown kitty", **KITTY),
}
