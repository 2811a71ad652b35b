"""Cards: their names, how people type them, and packs of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

from folkzoo.errors import InputError

from ..compiling import members

_GERMAN = {
    "E": "e 🌰 eichel acorn acorns",
    "G": "g 🍃 🍂 🌿 🍀 gras grün gruen laub leaf leaves",
    "S": "🔔 schelle schellen bell bells",
}
_FRENCH = {
    "E": "c ♣ ♧ club clubs kreuz",
    "G": "♠ ♤ spade spades pik",
    "S": "d ♦ ♢ ◆ diamond diamonds karo",
}
_SUITS = {suit: f"{_GERMAN[suit]} {_FRENCH[suit]}" for suit in _GERMAN}
_SUITS |= {"H": "h ♥ ♡ ❤ herz heart hearts", "S": f"s {_SUITS['S']}"}
_FRENCH_RANKS = {"j", "q", "jack", "queen", "bube", "dame"}
_GERMAN_RANKS = {"u", "o", "unter", "ober"}
_RANKS = {
    "7": "7 seven sieben siebener",
    "8": "8 eight acht achter",
    "9": "9 nine neun neuner",
    "T": "t 10 ten zehn zehner",
    "U": "u j unter jack bube",
    "O": "o q ober queen dame",
    "K": "k king könig koenig",
    "A": "a ace ass sau daus",
}
_BETWEEN = r"\s,;|/\[\]()\"'"


def _words_for(table: Mapping[str, str]) -> dict[str, str]:
    return {word: letter for letter, words in table.items() for word in words.split()}


def _pattern(suits: Iterable[str], ranks: Iterable[str]) -> re.Pattern[str]:
    """It finds a suit and a rank, in either order, or any other word."""
    suit, rank = ("|".join(sorted(words, key=len, reverse=True)) for words in (suits, ranks))
    return re.compile(
        rf"(?:({suit})[ _-]?({rank})|({rank})(?: of |[ _-])?({suit}))(?![^{_BETWEEN}])"
        rf"|[^{_BETWEEN}]+"
    )


_SUIT_OF, _RANK_OF = _words_for(_SUITS), _words_for(_RANKS)
_MOVE = _pattern(_SUIT_OF, _RANK_OF)

_FRENCH_SUIT_WORDS = {
    "C": _FRENCH["E"],
    "D": _FRENCH["S"],
    "H": _SUITS["H"],
    "S": f"s {_FRENCH['G']}",
}
_FRENCH_RANK_WORDS = {
    **{"2": "2 two deuce", "3": "3 three", "4": "4 four", "5": "5 five", "6": "6 six"},
    **{rank: _RANKS[rank] for rank in "789TKA"},
    **{"J": "j jack bube", "Q": "q queen dame"},
}
_FRENCH_SUIT_OF, _FRENCH_RANK_OF = _words_for(_FRENCH_SUIT_WORDS), _words_for(_FRENCH_RANK_WORDS)
_FRENCH_MOVE = _pattern(_FRENCH_SUIT_OF, _FRENCH_RANK_OF)


def _plain(text: str) -> str:
    return re.sub("[\ufe0e\ufe0f]", "", " ".join(text.lower().split()))


def read_moves(texts: Sequence[str]) -> list[list[str]]:
    """Each text's moves, with cards under our names and any other word as it is.

    The letter S is bells, as in our names, unless the other cards are French: then it is spades.
    """
    moves = [list(_MOVE.finditer(_plain(text))) for text in texts]
    words = {word for part in moves for move in part for word in move.groups()}
    has_german, has_french = (
        bool(words & {*" ".join(names.values()).split()}) for names in (_GERMAN, _FRENCH)
    )
    if "s" in words and has_german and has_french:
        raise InputError(
            "S could be bells or spades, since both German suits and French ones are used: "
            "keep to one kind"
        )
    has_french_ranks = bool(words & _FRENCH_RANKS) and not words & _GERMAN_RANKS
    suits = _SUIT_OF | ({"s": "G"} if has_french or (has_french_ranks and not has_german) else {})

    def name(move: re.Match[str]) -> str:
        suit, rank = move[1] or move[4], move[2] or move[3]
        return suits[suit] + _RANK_OF[rank] if suit else move[0]

    return [[name(move) for move in part] for part in moves]


def _spellings(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [text for s, r in pairs for text in (s + r, r + s, f"{r} of {s}")]


@dataclass(frozen=True)
class Pack(ABC):
    """The cards of a game. Their numbers run through `ranks` suit by suit, from the lowest."""

    ranks: str
    """From low to high."""
    left_out: str = ""
    """Cards, ranks or suits that keep their numbers but are not dealt, as in `2D` or `7 8`."""

    suits: ClassVar[str]
    """The letters of the four suits, in order."""
    suit_names: ClassVar[tuple[str, ...]]
    """In the same order."""
    _known_ranks: ClassVar[Collection[str]]
    _naming: ClassVar[str]

    def __post_init__(self) -> None:
        if not self.ranks or len({*self.ranks} & {*self._known_ranks}) != len(self.ranks):
            known = " ".join(self._known_ranks)
            raise InputError(
                f"a pack's ranks are some of {known}, each once, and not {self.ranks!r}"
            )
        names = {*self.ranks, *self.suits, *map(self.name, range(4 * len(self.ranks)))}
        for word in self.left_out.split():
            if word not in names:
                raise InputError(f"{word!r} is no card, rank or suit, so it cannot be left out")

    @abstractmethod
    def name(self, card: int) -> str:
        """A card's name, by its number."""

    @abstractmethod
    def aliases(self, card: int) -> list[str]:
        """Every way to type it that means this card whatever stands beside it."""

    @abstractmethod
    def read(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's moves, with cards under their names, and any other word in lower case."""

    @property
    def used(self) -> str:
        """The ranks that are dealt."""
        return "".join(rank for rank in self.ranks if rank not in self.left_out.split())

    @cached_property
    def cards(self) -> int:
        """The cards that are dealt, as a bit set."""
        names, words = map(self.name, range(4 * len(self.ranks))), set(self.left_out.split())
        return sum(1 << card for card, name in enumerate(names) if not words & {name, *name})

    def suit(self, letter: str) -> int:
        """The cards of one suit, as a bit set."""
        size = len(self.ranks)
        return self.cards & (1 << size) - 1 << size * self.suits.index(letter)

    def names(self, cards: int) -> str:
        """The names of a set of cards."""
        return " ".join(self.name(card) for card in members(cards)) or "-"

    def parse(self, name: object) -> int:
        """A card's number, by its name."""
        text = "".join(self.read([name])[0]) if isinstance(name, str) else ""
        if (card := self._numbers.get(text)) is None:
            if len(text) == 2 and text in map(self.name, range(4 * len(self.ranks))):
                raise InputError(f"{name!r} is not a card of this pack: it is left out")
            suit, rank = f"a suit ({' '.join(self.suits)})", f"a rank ({' '.join(self.used)})"
            naming = self._naming.format(suit=suit, rank=rank)
            raise InputError(f"{name!r} is not a card of this pack: write {naming}")
        return card

    def holders(self, hands: Any, players: int, size: int) -> dict[int, int]:
        """The seat that has each card of these hands. A hand is a text, or a list of names."""
        if not _is_list(hands) or len(hands) != players:
            raise InputError(f"a deal is a list of {players} hands, not {hands!r}")
        # All are read together, since the other suits may decide what S means.
        texts = [",".join(map(str, hand)) if _is_list(hand) else str(hand) for hand in hands]
        holder: dict[int, int] = {}
        for seat, (hand, names) in enumerate(zip(hands, self.read(texts))):
            typed = hand if _is_list(hand) else names
            if len(typed) != size:
                raise InputError(f"player_{seat} needs a list of {size} cards, not {hand!r}")
            for place, each in enumerate(typed):
                is_read = len(names) == size and names[place] in self._numbers
                if (card := self.parse(names[place] if is_read else each)) in holder:
                    raise InputError(f"{self.name(card)} is dealt twice")
                holder[card] = seat
        return holder

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {self.name(card): card for card in members(self.cards)}


@dataclass(frozen=True)
class GermanPack(Pack):
    """Acorns, leaves, hearts and bells. A name has the suit first, as in `GO`."""

    ranks: str = "789TUOKA"

    suits = "EGHS"
    suit_names = ("acorns", "leaves", "hearts", "bells")
    _known_ranks = "789TUOKA"
    _naming = "{suit} and then {rank}"

    def name(self, card: int) -> str:
        suit, rank = divmod(int(card), len(self.ranks))
        return self.suits[suit] + self.ranks[rank]

    def aliases(self, card: int) -> list[str]:
        suit, rank = tuple(self.name(card))
        pairs = product(_SUITS[suit].split(), _RANKS[rank].split())
        return _spellings((s, r) for s, r in pairs if not (s == "s" and r in _FRENCH_RANKS))

    def read(self, texts: Sequence[str]) -> list[list[str]]:
        return read_moves(texts)


@dataclass(frozen=True)
class FrenchPack(Pack):
    """Clubs, diamonds, hearts and spades. A name has the rank first, as in `QS`."""

    ranks: str = "23456789TJQKA"

    suits = "CDHS"
    suit_names = ("clubs", "diamonds", "hearts", "spades")
    _known_ranks = "23456789TJQKA"
    _naming = "{rank} and then {suit}"

    def name(self, card: int) -> str:
        suit, rank = divmod(int(card), len(self.ranks))
        return self.ranks[rank] + self.suits[suit]

    def aliases(self, card: int) -> list[str]:
        rank, suit = tuple(self.name(card))
        return _spellings(
            product(_FRENCH_SUIT_WORDS[suit].split(), _FRENCH_RANK_WORDS[rank].split())
        )

    def read(self, texts: Sequence[str]) -> list[list[str]]:
        def name(move: re.Match[str]) -> str:
            suit, rank = move[1] or move[4], move[2] or move[3]
            return _FRENCH_RANK_OF[rank] + _FRENCH_SUIT_OF[suit] if suit else move[0]

        return [[name(move) for move in _FRENCH_MOVE.finditer(_plain(text))] for text in texts]


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)
