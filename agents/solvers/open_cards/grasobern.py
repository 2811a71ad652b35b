"""How the open-card solver prunes Grasobern."""

from folkzoo.envs.compiling import bit, has, highest, lowest, rule
from folkzoo.envs.grasobern import rules as grasobern
from folkzoo.envs.streams import child_key
from folkzoo.envs.tricks.play import cards_held, cards_that_beat, suit_of

from .pruning import (
    UNBOUNDED,
    cards_to_play,
    distinct_moves,
    gain_range,
    key_between_tricks,
    lone_seat,
    position_key,
)


@cards_to_play.register
def _cards(state: grasobern.State) -> int:
    return cards_held(state, state.player) if state.phase == grasobern.PLAY else UNBOUNDED


@lone_seat.register
def _declarer(state: grasobern.State) -> int:
    return state.declarer


@distinct_moves.register
def _moves(state: grasobern.State, legal: int) -> int:
    if state.contract == grasobern.NORMAL_GAME or grasobern.is_bettel(state.contract):
        return legal & ~grasobern.redundant_actions(state, legal)
    if legal & cards_that_beat(state):
        return bit(highest(legal))  # the Mord is broken
    # In a Mord a higher card is never worse to keep for a defender, or to lead for the declarer.
    moves = 0
    while legal:
        suit = suit_of(state, lowest(legal))
        moves |= bit(highest(legal & suit) if state.trick == 0 else lowest(legal))
        legal &= ~suit
    return moves


@position_key.register
def _key(state: grasobern.State) -> int:
    if state.trick:
        return 0
    terms = state.contract << 4 | (state.declarer + 1) << 1 | state.knocked
    if state.contract == grasobern.NORMAL_GAME:
        terms = terms << 1 | (state.tricks_won[state.leader] == state.tricks_done)
        for seat in range(grasobern.SEATS):
            owes_grasober = has(state.dodgers, seat) and has(state.hands[seat], state.grasober)
            terms = terms << 4 | state.penalties[seat] << 1 | owes_grasober
        return key_between_tricks(state, terms)
    # In a contract no card is special, so all that counts is who holds each suit's cards in order.
    key, hands = child_key(terms, state.leader), state.hands
    low_bits, high_bits = hands[1] | hands[3], hands[2] | hands[3]
    for suit in range(4):
        holders, cards = 1, state.pack & ~state.gone & 0xFF << 8 * suit
        while cards:
            holders = (
                holders << 2 | has(high_bits, lowest(cards)) << 1 | has(low_bits, lowest(cards))
            )
            cards &= cards - 1
        key = child_key(key, holders)
    return key | 1


@gain_range.register
def _range(state: grasobern.State, seat: int) -> tuple[int, int]:
    if state.contract == grasobern.NORMAL_GAME:
        if state.contracts and state.tricks_won[state.leader] == state.tricks_done:
            return -UNBOUNDED, UNBOUNDED  # a Schleichmord may yet be said
        stake = grasobern.stake(state)
        return -3 * stake, (1 - state.penalties[seat]) * stake
    most = grasobern.contract_stake(state) * (3 if seat == state.declarer else 1)
    if state.trick == 0 and _cannot_fail(state):
        return (most, most) if seat == state.declarer else (-most, -most)
    return -most, most


@rule
def _cannot_fail(state: grasobern.State) -> bool:
    """Whether, between tricks, the declarer's cards all lie below the others', or all above."""
    is_bettel, hand = grasobern.is_bettel(state.contract), state.hands[state.declarer]
    if is_bettel and state.leader == state.declarer:
        return False
    for suit in range(4):
        cards = 0xFF << 8 * suit & ~state.gone
        mine, theirs = cards & hand, cards & ~hand
        if mine and theirs:
            lower, upper = (mine, theirs) if is_bettel else (theirs, mine)
            if highest(lower) > lowest(upper):
                return False
    return True
