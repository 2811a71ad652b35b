"""A trick game for people: as text, in explanations, as a picture and at the browser's table."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, count, has, highest, lowest, members
from ..display import Display
from ..pictures import Scene, Suits
from ..pictures.cards import (
    CARD_SIZE,
    FRENCH_AS_GERMAN,
    card_picture,
    draw_card,
    rank_name,
    suit_picture,
)
from ..pictures.scene import Props, Tabletop
from .cards import FrenchPack, Pack
from .knowledge import hidden_cards, possible_holders_of
from .play import NOBODY, TrickState, following_suit

TrickT = TypeVar("TrickT", bound=TrickState)

TRICK_RULES = (
    "Each seat plays one card to a trick, clockwise, and must follow the suit led if it can. "
    "Nothing is trump: the highest card of the suit led takes the trick, and its player leads next."
)

_CARD_STYLES = {
    r"\?\?": "dim",
    **{
        rf"\b{suit}[789TUOKA]\b": ink
        for suit, ink in zip("EGHS", ("yellow", "green", "red", "cyan"))
    },
    r"\b[2-9TJQKA][DH]\b": "red",
}

_WIDTH, _HEIGHT = 800, 520
_CENTRE = (400, 282)
_FELT, _CHALK, _TO_MOVE = "#1f5c44", "#eef3ea", "#ffd95a"

# By the number of seats: where each hand lies, and where its card goes from the centre.
_HANDS = {
    3: [(400, 446), (180, 160), (620, 160)],
    4: [(400, 446), (160, 272), (400, 112), (640, 272)],
    5: [(400, 446), (160, 312), (260, 122), (540, 122), (640, 312)],
    6: [(400, 456), (150, 346), (150, 196), (400, 112), (650, 196), (650, 346)],
}
_IN_TRICK = {
    3: [(0, 40), (-36, -30), (36, -30)],
    4: [(0, 40), (-48, 0), (0, -40), (48, 0)],
    5: [(0, 50), (-56, 24), (-26, -44), (26, -44), (56, 24)],
    6: [(0, 46), (-48, 34), (-48, -34), (0, -46), (48, -34), (48, 34)],
}


class TrickDisplay(Display[TrickT]):
    """What people see of a trick game."""

    text_styles = _CARD_STYLES
    calls: Sequence[str] = ()
    """The names of its calls, such as `pass` and `bid 3`. As actions, they follow the cards."""
    initial_state: Callable[[], Rows]
    """From `Game`."""
    teams: Any
    """From `Game`."""

    @property
    @abstractmethod
    def pack(self) -> Pack:
        """Its cards: a `FrenchPack` or a `GermanPack`."""

    def facts(self, view: TrickT) -> dict[str, str]:
        """What is shown above the cards, by its label. The default has trumps and calls."""
        pack, facts = self.pack, {}
        if view.turned:
            facts["Turned up"] = pack.names(view.turned)
        if view.trumps:
            suits = {pack.suit(letter): name for letter, name in zip(pack.suits, pack.suit_names)}
            facts["Trumps"] = suits.get(int(view.trumps), pack.names(view.trumps))
        if view.calls_made:
            made = zip(view.callers[: view.calls_made], view.calls)
            facts["Calls"] = ", ".join(f"player_{seat}: {self.calls[call]}" for seat, call in made)
        return facts

    def marks(self, view: TrickT) -> dict[str, str]:
        """For the table: a few letters on each card that costs or earns something, by its name."""
        return {}

    def _heading(self, view: TrickT) -> list[str]:
        """The lines above the cards, in the text and in the picture."""
        stage = "over" if view.player < 0 else "the calls" if view.is_calling else "play"
        title = f"{self.title}, deal {deal_number(view)}, dealer player_{view.dealer}: {stage}"
        return [title, *(f"{label}: {fact}" for label, fact in self.facts(view).items())]

    def _notes(self, view: TrickT) -> list[str]:
        """For each seat, the words beside its cards."""
        return [f"score {score / self.score_per_unit:+g}" for score in view.score[: view.seats]]

    def action_name(self, action: int) -> str:
        call = action - 4 * len(self.pack.ranks)
        return self.pack.name(action) if call < 0 else self.calls[call]

    def action_aliases(self, action: int) -> list[str]:
        return self.pack.aliases(action) if action < 4 * len(self.pack.ranks) else []

    def consequences(self, before: TrickT, after: TrickT) -> list[str]:
        return trick_taken(before, after, "") + self._payments(before, after)

    def why_illegal(self, view: TrickT, action: int) -> str | None:
        is_call = action >= 4 * len(self.pack.ranks)
        if view.is_calling:
            return "that call cannot be made now" if is_call else "the calls are not over"
        if is_call:
            return "play has begun, so a seat must play a card"
        if not has(view.hands[view.player], action):
            return "a seat can play only a card that it holds"
        if not has(following_suit(view), action):
            suit = self.pack.suit_names[lowest(view.suit_led) // len(self.pack.ranks)]
            suit = "trumps" if view.suit_led == view.trumps else suit
            return f"a seat must follow suit if it can, and {suit} were led"
        return None

    def why_forced(self, view: TrickT, action: int) -> str:
        reason = None if view.is_calling else why_only_this_card(view)
        return reason or super().why_forced(view, action)

    def legend(self) -> str:
        pack = self.pack
        suits = ", ".join(f"{letter} {name}" for letter, name in zip(pack.suits, pack.suit_names))
        ranks = " ".join(pack.used)
        naming = (
            f"A card is its suit ({suits}) and then its rank, from low to high {ranks}; "
            f"T is the ten, U the Unter, O the Ober, K the king and A the ace."
        )
        if isinstance(pack, FrenchPack):
            naming = f"A card is its rank, from low to high {ranks}, and then its suit ({suits})."
        signs = "p0 is player_0. > marks the seat to move, and ?? is a card that you cannot see."
        return f"{naming} {signs}"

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

    def tabletop(self, view: TrickT, seat: int | None) -> Tabletop:
        facts = {"Deal": deal_number(view)} | self.facts(view)
        notes = [[note] for note in self._notes(view)]
        for team in self.teams:
            for partner in set(team) - {seat} if seat in team else ():
                notes[partner].append("your partner")
        question = "Make a call." if view.is_calling else "Play a card."
        return card_tabletop(view, self.pack, facts, notes, self.marks(view)) | {
            "question": question
        }

    def props(self, suits: Suits = "german") -> Props:
        pack, drawn = self.pack, {letter: letter for letter in self.pack.suits}
        if isinstance(pack, FrenchPack):
            suits, drawn = "french", FRENCH_AS_GERMAN
        pictures = {name: card_picture(name, suits) for name in pack.names(pack.cards).split()}
        pictures |= {letter: suit_picture(drawn[letter], suits) for letter in pack.suits}
        pictures["back"] = card_picture(None, suits)
        order = " ".join(rank_name(rank, suits) for rank in pack.used)
        words = "U is the Unter, O the Ober, K the king and A the ace"
        if suits == "french":
            words = "J is the jack, Q the queen, K the king and A the ace"
        legend = [(letter, name.capitalize()) for letter, name in zip(pack.suits, pack.suit_names)]
        example = "HU" if "HU" in pictures else pack.name(highest(pack.cards))
        return Props(pictures, [*legend, (example, f"From low to high: {order}. {words}.")])

    def holders(self, view: TrickT, worlds: Rows) -> dict[str, NDArray[np.int64]]:
        holds = {card: worlds["hands"] >> card & 1 for card in members(hidden_cards(view))}
        return {
            self.pack.name(card): np.where(each.any(1), each.argmax(1), NOBODY)
            for card, each in holds.items()
        }

    def possible_holders(self, view: TrickT) -> dict[str, list[int]]:
        return possible_holders_of(self.pack, view, view)


def deal_number(view: TrickState) -> str:
    return f"{view.deals_done + (view.player >= 0)} of {view.deals}"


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
