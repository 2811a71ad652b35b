"""A seat's observation in Senet. Where a field has two halves, mine comes first."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..compiling import count, spread
from ..fields import Layout
from .rules import SQUARES, State, protected

LAYOUT = Layout()
_PIECES = LAYOUT.add("pieces", 2 * SQUARES, "the occupied squares, 1 to 30")
_PROTECTED = LAYOUT.add("protected", 2 * SQUARES, "the pieces that cannot be hit")
_BORNE_OFF = LAYOUT.add("borne_off", 2, "how many pieces have left the board", high=7)
_THROW = LAYOUT.add("throw", 5, "one-hot: the throw to be played, 1 to 5; all zero at the end")
_TURN = LAYOUT.add("turn", 2, "one-hot: whose turn it is")
_MISSES = LAYOUT.add("other_misses_turn", 1, "whether the side that waits will miss its turn")


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    for half in range(2):
        pieces = view.pieces[seat ^ half]
        spread(pieces >> 1, out, _PIECES + half * SQUARES, SQUARES)
        spread(protected(view, pieces) >> 1, out, _PROTECTED + half * SQUARES, SQUARES)
        out[_BORNE_OFF + half] = view.piece_count - count(pieces)
    if view.throw:
        out[_THROW + view.throw - 1] = 1
    out[_TURN + (seat ^ view.turn)] = 1
    out[_MISSES] = view.other_misses_turn


@contract.afterstate_viewer.register
def afterstate_viewer(state: State, mover: int) -> int:
    # The sides are alike, so one point of view is all that a network has to learn.
    return state.turn
