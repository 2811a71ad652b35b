"""From what one seat can tell of a Grasobern deal to its view, through the Mord's exchange."""

from itertools import product

from folkzoo.errors import InputError

from ..compiling import Rows, bit, has, lowest, members
from ..devices.arrays import joined
from ..game import AnyGame
from ..tricks.cards import Pack, read_moves
from ..tricks.play import NO_CARD, NOBODY
from ..tricks.typed_positions import Retelling, Seat, Seen, Told, Typed, cards_named
from .rules import CALL, CARDS, GIVE, PLAY, SEATS, open_seat

_UNSEEN = ("?", "??", "x", "xx", "*")


class ToldOfGrasobern(Told):
    holder: Seat | None = None
    """Who had the called card. Defaults to any seat that fits the history."""
    open_hand: Typed = ""
    """The cards that the declarer of a Herrenbettel shows."""


def possible_views(game: AnyGame, pack: Pack, told: ToldOfGrasobern) -> Rows:
    """One for each seat that may have held the called card."""
    hand, history, shown = read_moves([told.hand, told.history, told.open_hand])
    if told.holder is not None and told.holder >= SEATS:
        raise InputError(f"the holder is a seat from 0 to {SEATS - 1}, not {told.holder}")
    cards, holders, dealt = cards_named(pack, hand), [NOBODY], []
    if "mord" in history:
        holders = list(range(SEATS)) if told.holder is None else [told.holder]
        exchanged = [game.action_named(name) for name in history[history.index("mord") + 1 :][:2]]
        swapped = sum(bit(card) for card in exchanged if card is not None and card < CARDS)
        if swapped.bit_count() == 2:  # the hand may be given as it was after the exchange
            dealt = [
                cards & ~swapped | bit(card) for card in members(swapped) if not has(cards, card)
            ]
    views, refusals = {}, []
    for holder, own in product(holders, dict.fromkeys([cards, *dealt])):
        retelling = None
        try:
            retelling = _Retelling(game, pack, told, own, holder)
            for name in history:
                retelling.make(name)
            retelling.show(cards_named(pack, shown))
            view = retelling.view()
        except InputError as error:
            refusals.append((len(retelling.past) if retelling else -1, error))
        else:
            views[view.tobytes()] = view
    if not views:
        raise max(refusals, key=lambda refusal: refusal[0])[1]  # the reading that went furthest
    return joined(list(views.values()))


class _Retelling(Retelling):
    def __init__(self, game: AnyGame, pack: Pack, told: Told, hand: int, holder: int) -> None:
        super().__init__(game, pack, told, Seen(hand))
        self.holder = holder

    def is_from_hand(self) -> bool:
        return bool(self.state.phase in (GIVE, PLAY))

    def make(self, name: str) -> None:
        state = self.state
        if state.phase == GIVE and name in _UNSEEN:
            self._give_unseen(name)
            return
        card = CARDS if (action := self.game.action_named(name)) is None else action
        if state.phase == CALL and card < CARDS and not has(state.hands[state.player], card):
            if self.holder == state.player:
                raise self.refusal(name, "a seat cannot call a card from itself")
            self.learn(self.holder, card, name)
        super().make(name)

    def _give_unseen(self, name: str) -> None:
        state = self.state
        if self.seat in (state.caller, state.holder):
            raise self.refusal(name, f"player_{self.seat} saw the given card, so name it")
        self.past.append((self.states.copy(), name))
        stand_in = lowest(state.pack & ~state.hands[self.seat] & ~bit(state.called_card))
        state.hands[state.caller] |= bit(stand_in)
        self.apply(stand_in)
        state.hands[state.holder] ^= bit(stand_in)
        state.given_card = NO_CARD

    def show(self, cards: int) -> None:
        seat = open_seat(self.state)
        if cards and seat == NOBODY:
            raise InputError("a hand lies open only in a Herrenbettel, after the first trick")
        for card in members(cards & ~self.state.played[seat]):
            if cause := self.why_not_held(seat, card):
                raise InputError(f"the open hand has {self.pack.name(card)}, {cause}")
            self.state.hands[seat] |= bit(card)
        if cards and (cause := self.why_no_deal_fits()):
            raise InputError(f"the open hand does not fit the history: {cause}")
