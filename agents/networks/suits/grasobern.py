"""Grasobern's facts for the `suits` network."""

from folkzoo.envs.compiling import bit, has, rule
from folkzoo.envs.contract import seats_after
from folkzoo.envs.grasobern import rules
from folkzoo.envs.tricks.play import NO_CARD, NOBODY

from .features import Facts, write_facts

_PHASE, _CONTRACT, _DECLARER, _BIDS, _HOLDER, _GRASOBER, _SWEEP, _DODGED = (
    0,
    6,
    15,
    19,
    35,
    39,
    42,
    44,
)
_BID_STAKE = 8  # about what a bid can win or lose, in blocks


@write_facts.register
def _facts(view: rules.State, facts: Facts) -> None:
    """A knock only scales the stakes, so knocked and plain deals teach the same."""
    facts.stake = rules.at_stake(view)
    facts.call_stake = 1 if view.phase == rules.CUT else _BID_STAKE * rules.stake(view)
    facts.table = bit(_PHASE + view.phase) | _auction(view)
    if view.contract == rules.NORMAL_GAME:
        facts.special = bit(view.grasober)
        facts.table |= _normal_game(view)
    if view.called_card != NO_CARD:
        owner = view.holder if view.phase == rules.GIVE else view.caller
        facts.known[owner] |= bit(view.called_card)
    if view.given_card != NO_CARD and (view.player == view.caller or view.player == view.holder):
        facts.known[view.holder] |= bit(view.given_card)
    if rules.open_seat(view) != NOBODY:
        facts.known[view.declarer] |= view.hands[view.declarer]


@rule
def _auction(view: rules.State) -> int:
    me, bits = view.player, 0
    for seat in range(rules.SEATS):
        if view.bids[seat]:
            bits |= bit(
                _BIDS + 4 * seats_after(view, me, seat) + max(view.bids[seat] - rules.KNOCK, 0)
            )
    if view.contract == rules.NORMAL_GAME:
        return bits | bit(_CONTRACT)
    # The kinds of Bettel are played alike, and so are the kinds of Mord.
    bits |= bit(_CONTRACT + 1 + rules.is_bettel(view.contract))
    bits |= bit(_CONTRACT + 3 + view.contract - rules.BETTEL)
    bits |= bit(_DECLARER + seats_after(view, me, view.declarer))
    if view.called_card != NO_CARD:
        bits |= bit(_HOLDER + seats_after(view, me, view.holder))
    return bits


@rule
def _normal_game(view: rules.State) -> int:
    me, card = view.player, view.grasober
    bits = has(view.trick, card) | has(view.gone, card) << 1 | has(view.hands[me], card) << 2
    bits <<= _GRASOBER
    if view.contracts and 0 < view.tricks_done == view.tricks_won[view.leader]:
        bits |= bit(_SWEEP + (view.leader == me))
    if view.may_revoke and not has(view.gone & ~view.trick, card):
        for seat in range(rules.SEATS):
            bits |= has(view.dodgers, seat) << _DODGED + seats_after(view, me, seat)
    return bits
