"""What the open-card solver needs to know about each card game. Its rules do the rest."""

from folkzoo.envs.bauernfangen import rules as bauernfangen
from folkzoo.envs.compiling import bit, generic, has, highest, lowest, rule
from folkzoo.envs.contract import GameState
from folkzoo.envs.grasobern import rules as grasobern
from folkzoo.envs.streams import child_key
from folkzoo.envs.tricks.play import TrickState, cards_below, cards_held, cards_that_beat, suit_of

UNBOUNDED = 1 << 30


@generic
def cards_to_play(state: GameState) -> int:
    """How many cards the mover holds, once play has begun; `UNBOUNDED` before."""
    return UNBOUNDED


@generic
def lone_seat(state: GameState) -> int:
    """The seat that all others play against as a team, or -1 if each is for himself."""
    return -1


@generic
def distinct_moves(state: GameState, legal: int) -> int:
    """The legal moves, less those that cannot be better than another."""
    return legal


@generic
def position_key(state: GameState) -> int:
    """A hash of all that bears on the rest of the deal, or 0 where storing would not pay."""
    return 0


@generic
def gain_range(state: GameState, seat: int) -> tuple[int, int]:
    """The least and the most that the seat can still gain in this deal with best play."""
    return -UNBOUNDED, UNBOUNDED


@rule
def _without_equivalents(state: TrickState, legal: int, special: int) -> int:
    """Two cards of a hand are equivalent when no card that is still in play lies between them."""
    in_play = state.pack & ~state.gone | state.trick
    plain = rest = legal & state.pack & ~special
    while rest:
        card = lowest(rest)
        rest ^= bit(card)
        below = in_play & cards_below(state, card)
        if below and has(plain, highest(below)):
            legal ^= bit(card)
    return legal


@rule
def _key_between_tricks(state: TrickState, terms: int) -> int:
    if state.trick:
        return 0
    key = child_key(terms, state.leader)
    for seat in range(state.seats):
        key = child_key(key, state.hands[seat])
    return key | 1


@cards_to_play.register
def _grasobern_cards(state: grasobern.State) -> int:
    return cards_held(state, state.player) if state.phase == grasobern.PLAY else UNBOUNDED


@lone_seat.register
def _grasobern_declarer(state: grasobern.State) -> int:
    return state.declarer


@distinct_moves.register
def _grasobern_moves(state: grasobern.State, legal: int) -> int:
    if state.contract == grasobern.NORMAL_GAME:
        return _without_equivalents(state, legal, bit(state.grasober))
    if grasobern.is_bettel(state.contract):
        return _without_equivalents(state, legal, 0)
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
def _grasobern_key(state: grasobern.State) -> int:
    if state.trick:
        return 0
    terms = state.contract << 4 | (state.declarer + 1) << 1 | state.knocked
    if state.contract == grasobern.NORMAL_GAME:
        terms = terms << 1 | (state.tricks_won[state.leader] == state.tricks_done)
        for seat in range(grasobern.SEATS):
            owes_grasober = has(state.dodgers, seat) and has(state.hands[seat], state.grasober)
            terms = terms << 4 | state.penalties[seat] << 1 | owes_grasober
        return _key_between_tricks(state, terms)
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
def _grasobern_range(state: grasobern.State, seat: int) -> tuple[int, int]:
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


@cards_to_play.register
def _bauernfangen_cards(state: bauernfangen.State) -> int:
    return cards_held(state, state.player)


@distinct_moves.register
def _bauernfangen_moves(state: bauernfangen.State, legal: int) -> int:
    return _without_equivalents(state, legal, bauernfangen.FARMERS)


@position_key.register
def _bauernfangen_key(state: bauernfangen.State) -> int:
    return _key_between_tricks(state, int(bauernfangen.is_catching(state)))


@gain_range.register
def _bauernfangen_range(state: bauernfangen.State, seat: int) -> tuple[int, int]:
    loose = bauernfangen.worth(~state.gone | state.trick)
    return (0, loose) if bauernfangen.is_catching(state) else (-loose, 0)
