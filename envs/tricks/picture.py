"""A card table, with the viewer at the bottom and play going clockwise."""

from ..compiling import members
from ..pictures import Scene, Suits
from ..pictures.cards import CARD_SIZE, draw_card
from .cards import Pack
from .play import TrickState
from .text import tricks_so_far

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


def card_table(
    view: TrickState,
    pack: Pack,
    seat: int | None,
    suits: Suits,
    heading: list[str],
    notes: list[str],
) -> Scene:
    scene, seats = Scene(_WIDTH, _HEIGHT), int(view.seats)
    scene.box((_WIDTH / 2, _HEIGHT / 2), (_WIDTH, _HEIGHT), _FELT)
    scene.text((16, 20), heading[0], 16, _CHALK, "start")
    for index, line in enumerate(heading[1:]):
        scene.text((16 + 384 * (index % 2), 42 + 17 * (index // 2)), line, 13, _CHALK, "start")
    for who, note in enumerate(notes):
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
