"""The table of a trick game, as lines of text."""

from ..compiling import has, members
from .cards import Pack
from .play import TrickState


def tricks_so_far(view: TrickState) -> list[list[tuple[int, int]]]:
    """The tricks of this deal, each a list of (seat, card) in the order of play."""
    seats = int(view.seats)
    plays = [
        (next(seat for seat in range(seats) if has(view.played[seat], card)), int(card))
        for card in sorted(members(view.gone), key=view.order.__getitem__)
    ]
    return [plays[start : start + seats] for start in range(0, len(plays), seats)]


def trick_lines(view: TrickState, pack: Pack) -> list[str]:
    return [
        f"Trick {number}: " + "  ".join(f"p{seat} {pack.name(card)}" for seat, card in trick)
        for number, trick in enumerate(tricks_so_far(view), 1)
    ]


def seat_lines(view: TrickState, pack: Pack, notes: list[str]) -> list[str]:
    lines = []
    for seat, note in enumerate(notes):
        held = int(view.hand_size) - int(view.played[seat]).bit_count()
        hidden = "" if view.undealt else " ".join(["??"] * held)
        cards = pack.names(view.hands[seat]) if view.hands[seat] else hidden or "-"
        marker = ">" if seat == view.player else " "
        width = 3 * int(view.hand_size)
        lines.append(
            f"{marker} player_{seat}  {cards:<{width}} tricks {view.tricks_won[seat]}  {note}"
        )
    return lines
