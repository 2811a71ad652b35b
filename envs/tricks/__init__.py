"""The kit for trick-taking games: a game states its pack, its calls, its limits and its scoring."""

from .cards import FrenchPack, GermanPack, Pack
from .exchange import take_stock
from .game import TrickGame
from .play import TrickState, cards_above, cards_that_beat, give_lead, printed_suit, suit_of
from .rules import (
    begin_deal,
    is_decided,
    legal_calls,
    limit_play,
    make_call,
    score_deal,
    score_trick,
    wants_trick,
)

__all__ = [
    "FrenchPack",
    "GermanPack",
    "Pack",
    "TrickGame",
    "TrickState",
    "begin_deal",
    "cards_above",
    "cards_that_beat",
    "give_lead",
    "is_decided",
    "legal_calls",
    "limit_play",
    "make_call",
    "printed_suit",
    "score_deal",
    "score_trick",
    "suit_of",
    "take_stock",
    "wants_trick",
]
