"""A seat's observation in Bauernfangen. With four players, the fifth seat's entries are zero."""

import numpy as np
from numpy.typing import NDArray

from .. import contract
from ..contract import seats_after
from ..tricks.observation import observe_tricks, trick_layout
from ..tricks.play import MAX_HANDS
from .rules import CARDS, State, is_catching

MAX_DEALS_PER_LEG = 12  # so that a balance, in tenths of a euro, fits a byte
_MAX_BALANCE = 10 * MAX_DEALS_PER_LEG

LAYOUT = trick_layout(CARDS, MAX_HANDS)
_LEG = LAYOUT.add("leg", 2, "one-hot: avoiding, catching; all zero at the end")
_DEALS_LEFT = LAYOUT.add(
    "deals_left", 2, "the deals to finish in each leg", high=MAX_DEALS_PER_LEG, spans_deals=True
)
_BALANCE = LAYOUT.add(
    "balance",
    MAX_HANDS,
    "by seat, in tenths of a euro",
    low=-_MAX_BALANCE,
    high=_MAX_BALANCE,
    spans_deals=True,
)


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    observe_tricks(view, seat, out, CARDS, MAX_HANDS)
    if view.player >= 0:
        out[_LEG + is_catching(view)] = 1
    out[_DEALS_LEFT] = max(view.deals_to_avoid - view.deals_done, 0)
    out[_DEALS_LEFT + 1] = view.deals - max(view.deals_to_avoid, view.deals_done)
    for other in range(view.seats):
        out[_BALANCE + seats_after(view, seat, other)] = view.score[other] // 10
