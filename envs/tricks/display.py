"""A trick game for people: as text, in explanations, as a picture and at the browser's table."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, count, has, members
from ..display import Display
from ..pictures import Scene, Suits
from ..pictures.cards import CARD_SIZE, card_picture, draw_card, rank_name, suit_picture
from ..pictures.scene import Props, Tabletop
from .cards import CARD_STYLES, SUIT_NAMES, SUITS, Pack
from .knowledge import possible_holders_of, unseen_cards
from .play import TrickState, following_suit

TrickT = TypeVar("TrickT", bound=TrickState)

TRICK_RULES = (
    "Each seat plays one card to a trick, clockwise, and must follow the suit led if it can. "
    "Nothing is trump: the highest card of the suit led takes the trick, and its player leads next."
)

_WIDTH, _HEIGHT = 800, 520
_CENTRE = (400, 282)
_FELT, _CHALK, _TO_MOVE = "#1f5c44", "#eef3ea", "#ffd95a"

# By the number of seats: where each hand lies, and where its card goes from the centre.
_HANDS = {
    4: [(400, 446), (160, 272), (400, 112), (640, 272)],
    5: [(400, 446), (160, 312), (260, 122), (540, 122), (640, 312)],
}
_IN_TRICK = {
    4: [(0, 40), (-48, 0), (0, -40), (48, 0)],
    5: [(0, 50), (-56, 24), (-26, -44), (26, -44), (56, 24)],
}


class TrickDisplay(Display[TrickT]):
    """What people see of a trick game. Each game adds its own heading and notes."""

    text_styles = CARD_STYLES
    initial_state: Callable[[], Rows]
    """From `Game`. The state holds the options."""

    @property
    @abstractmethod
    def pack(self) -> Pack:
        """The cards in play."""

    @abstractmethod
    def _heading(self, view: TrickT) -> list[str]:
        """The lines above the cards, in the text and in the picture."""

    @abstractmethod
    def _notes(self, view: TrickT) -> list[str]:
        """For each seat, the words beside its cards."""

    def action_name(self, action: int) -> str:
        return self.pack.name(action)

    def action_aliases(self, action: int) -> list[str]:
        return self.pack.aliases(action)

    def why_illegal(self, view: TrickT, action: int) -> str | None:
        if not has(view.hands[view.player], action):
            return "a seat can play only a card that it holds"
        if not has(following_suit(view), action):
            suit = SUIT_NAMES[view.best_card // len(self.pack.ranks)]
            return f"a seat must follow suit if it can, and {suit} were led"
        return None

    def why_forced(self, view: TrickT, action: int) -> str:
        return why_only_this_card(view) or super().why_forced(view, action)

    def legend(self) -> str:
        suits = ", ".join(f"{letter} {name}" for letter, name in zip(SUITS, SUIT_NAMES))
        ranks = " ".join(self.pack.used)
        return (
            f"A card is its suit ({suits}) and then its rank, from low to high {ranks}; "
            "T is the ten, U the Unter, O the Ober, K the king and A the ace. p0 is player_0. "
            "> marks the seat to move, and ?? is a card that you cannot see."
        )

    def describe(self, view: TrickT, seat: int | None) -> str:
        pack, lines = self.pack, self._heading(view)
        for number, trick in enumerate(tricks_so_far(view), 1):
            plays = (f"p{who} {pack.name(card)}" for who, card in trick)
            lines.append(f"Trick {number}: " + "  ".join(plays))
        for who, note in enumerate(self._notes(view)):
            held = int(view.hand_size) - int(view.played[who]).bit_count()
            hidden = "" if view.undealt else " ".join(["??"] * held)
            cards = pack.names(view.hands[who]) if view.hands[who] else hidden or "-"
            marker = ">" if who == view.player else " "
            width = 3 * int(view.hand_size)
            lines.append(
                f"{marker} player_{who}  {cards:<{width}} tricks {view.tricks_won[who]}  {note}"
            )
        return "\n".join(lines)

    def scene(self, view: TrickT, seat: int | None, suits: Suits = "german") -> Scene:
        pack, heading = self.pack, self._heading(view)
        scene, seats = Scene(_WIDTH, _HEIGHT), int(view.seats)
        scene.box((_WIDTH / 2, _HEIGHT / 2), (_WIDTH, _HEIGHT), _FELT)
        scene.text((16, 20), heading[0], 16, _CHALK, "start")
        for index, line in enumerate(heading[1:]):
            scene.text((16 + 384 * (index % 2), 42 + 17 * (index // 2)), line, 13, _CHALK, "start")
        for who, note in enumerate(self._notes(view)):
            x, y = _HANDS[seats][(who - (seat or 0)) % seats]
            held = int(view.hand_size) - int(view.played[who]).bit_count()
            backs: list[str | None] = [None] * (0 if view.undealt else held)
            cards = [pack.name(card) for card in members(view.hands[who])] or backs
            step = min(CARD_SIZE[0] + 2, 240 / max(len(cards) - 1, 1))
            for index, card in enumerate(cards):
                draw_card(scene, (x + step * (index - (len(cards) - 1) / 2), y), card, suits)
            label = f"player_{who}   tricks {view.tricks_won[who]}   {note}"
            scene.text((x, y + 46), label, 13, _TO_MOVE if who == view.player else _CHALK)
        for who, played in [[], *tricks_so_far(view)][-1]:
            across, down = _IN_TRICK[seats][(who - (seat or 0)) % seats]
            draw_card(scene, (_CENTRE[0] + across, _CENTRE[1] + down), pack.name(played), suits)
        if view.cards_played and not view.trick:
            scene.text((_CENTRE[0], _CENTRE[1] + 98), f"taken by player_{view.leader}", 13, _CHALK)
        return scene

    def props(self, suits: Suits = "german") -> Props:
        names = map(self.pack.name, members(self.pack.cards))
        pictures = {name: card_picture(name, suits) for name in names}
        pictures |= {suit: suit_picture(suit, suits) for suit in SUITS}
        pictures["back"] = card_picture(None, suits)
        order = " ".join(rank_name(rank, suits) for rank in self.pack.used)
        words = "U is the Unter, O the Ober, K the king and A the ace"
        if suits == "french":
            words = "J is the jack, Q the queen, K the king and A the ace"
        legend = [(suit, name.capitalize()) for suit, name in zip(SUITS, SUIT_NAMES)]
        return Props(pictures, [*legend, ("HU", f"From low to high: {order}. {words}.")])

    def holders(self, view: TrickT, worlds: Rows) -> dict[str, NDArray[np.int64]]:
        cards = members(unseen_cards(view))
        return {self.pack.name(card): (worlds["hands"] >> card & 1).argmax(1) for card in cards}

    def possible_holders(self, view: TrickT) -> dict[str, list[int]]:
        return possible_holders_of(self.pack, view, view)


def tricks_so_far(view: TrickState) -> list[list[tuple[int, int]]]:
    """The tricks of this deal, each a list of (seat, card) in the order of play."""
    seats = int(view.seats)
    plays = [
        (next(seat for seat in range(seats) if has(view.played[seat], card)), int(card))
        for card in sorted(members(view.gone), key=view.order.__getitem__)
    ]
    return [plays[start : start + seats] for start in range(0, len(plays), seats)]


def why_only_this_card(view: TrickState) -> str | None:
    """If the hand or the suit that was led leaves just one."""
    if count(view.hands[view.player]) == 1:
        return "it is the last card"
    if count(following_suit(view)) == 1:
        return "it is the only card that follows suit"
    return None


def trick_taken(before: TrickState, after: TrickState, cost: str) -> list[str]:
    """Nothing, unless the move completed a trick."""
    if after.tricks_done == before.tricks_done:
        return []
    return [f"Trick {after.tricks_done} goes to player_{after.leader}" + f": {cost}" * bool(cost)]


def card_tabletop(
    view: TrickState,
    pack: Pack,
    facts: Mapping[str, str],
    notes: Sequence[Sequence[str]],
    marks: Mapping[str, str],
) -> Tabletop:
    """`notes` are for each seat. `marks` go on the cards that cost or earn something."""
    seats = []
    for seat, own in enumerate(notes):
        held = 0 if view.undealt else int(view.hand_size) - int(view.played[seat]).bit_count()
        cards = [pack.name(card) for card in members(view.hands[seat])]
        about = {"cards": cards, "unseen": held - len(cards), "tricks": int(view.tricks_won[seat])}
        seats.append(about | {"notes": ["dealer"] * int(seat == view.dealer) + list(own)})
    trick = [[], *tricks_so_far(view)][-1]
    return {
        "kind": "cards",
        "facts": list(facts.items()),
        "seats": seats,
        "trick": [{"seat": seat, "card": pack.name(card)} for seat, card in trick],
        "taken_by": int(view.leader) if trick and not view.trick else None,
        "marks": dict(marks),
    }
