"""Playing cards, with German or French suits."""

import math
from typing import Literal

from .scene import Point, Scene

Suits = Literal["german", "french"]

FRENCH_AS_GERMAN = dict(zip("CSHD", "EGHS"))
"""Pictures know a French suit by the letter of the German one that it stands for."""

CARD_SIZE = (42, 62)
_RED, _BLACK, _GREEN, _BROWN, _GOLD = "#c62828", "#1c1c1c", "#2e7d32", "#7a4a1d", "#e8ad1a"
_INK = {
    "german": {"E": _BROWN, "G": _GREEN, "H": _RED, "S": "#a56b00"},
    "french": {"E": _BLACK, "G": _BLACK, "H": _RED, "S": _RED},
}
_RANK_NAMES = {"german": {"T": "10"}, "french": {"T": "10", "U": "J", "O": "Q"}}

_ANGLES = [math.tau * step / 28 for step in range(28)]
_HEART = [
    (
        math.sin(t) ** 3,
        -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2) / 15,
    )
    for t in _ANGLES
]
_LEAF = [(0.9 * x, -0.9 * y - 0.2) for x, y in _HEART]
_STEM = [(0.0, 0.0), (0.3, 1.05), (-0.3, 1.05)]
_MIDRIB = [(0.0, -0.8), (0.07, 0.4), (-0.07, 0.4)]
_DIAMOND = [(0.0, -1.1), (0.8, 0.0), (0.0, 1.1), (-0.8, 0.0)]


def draw_card(scene: Scene, centre: Point, name: str | None, suits: Suits) -> None:
    """A card by its name, such as GO or QS, or a card's back."""
    scene.box(centre, CARD_SIZE, "#fffdf6", 5, "#444444")
    if name is None:
        scene.box(centre, (CARD_SIZE[0] - 8, CARD_SIZE[1] - 8), "#3f5f9e", 3)
        scene.polygon(centre, 11, _DIAMOND, "#7f98cc")
        return
    (x, y), suit, rank = centre, name[0], name[1]
    if suit not in _INK[suits]:  # a French pack's names begin with the rank
        suit, rank, suits = FRENCH_AS_GERMAN[name[1]], name[0], "french"
    scene.text((x, y - 17), rank_name(rank, suits), 19, _INK[suits][suit])
    (_german_suit if suits == "german" else _french_suit)(scene, x, y + 11, 13, suit)


def card_picture(name: str | None, suits: Suits) -> Scene:
    scene = Scene(CARD_SIZE[0] + 2, CARD_SIZE[1] + 2)
    draw_card(scene, (scene.width / 2, scene.height / 2), name, suits)
    return scene


def suit_picture(suit: str, suits: Suits) -> Scene:
    scene = Scene(32, 32)
    (_german_suit if suits == "german" else _french_suit)(scene, 16, 16, 13, suit)
    return scene


def rank_name(rank: str, suits: Suits) -> str:
    return _RANK_NAMES[suits].get(rank, rank)


def _german_suit(scene: Scene, x: float, y: float, size: float, suit: str) -> None:
    if suit == "H":
        scene.polygon((x, y), size, _HEART, _RED)
    elif suit == "G":
        scene.box((x, y + 0.7 * size), (0.18 * size, 0.8 * size), _GREEN)
        scene.polygon((x, y), size, _LEAF, _GREEN)
        scene.polygon((x, y), size, _MIDRIB, "#b7dd8f")
    elif suit == "E":
        scene.box((x, y + 0.9 * size), (0.2 * size, 0.5 * size), _BROWN)
        scene.box((x, y - 0.25 * size), (size, 1.7 * size), "#d9822b", size / 2)
        scene.box((x, y + 0.4 * size), (1.35 * size, 0.8 * size), _BROWN, 0.35 * size)
    else:
        scene.disc((x, y + 0.9 * size), 0.25 * size, _RED)
        scene.disc((x, y - 0.1 * size), 0.9 * size, _GOLD, "#a56b00")
        scene.box((x, y - 0.1 * size), (1.9 * size, 0.36 * size), _GREEN, 1)
        scene.box((x, y + 0.5 * size), (0.16 * size, 0.5 * size), _BROWN)


def _french_suit(scene: Scene, x: float, y: float, size: float, suit: str) -> None:
    if suit in "HS":
        scene.polygon((x, y), size, _HEART if suit == "H" else _DIAMOND, _RED)
        return
    scene.polygon((x, y), size, _STEM, _BLACK)
    if suit == "G":
        scene.polygon((x, y), size, _LEAF, _BLACK)
        return
    for across, down in ((0, -0.55), (-0.5, 0.2), (0.5, 0.2), (0, 0)):
        scene.disc((x + across * size, y + down * size), 0.46 * size, _BLACK)
