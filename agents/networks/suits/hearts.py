"""The facts of Hearts for the `suits` network."""

from folkzoo.envs import hearts
from folkzoo.envs.compiling import bit, count, rule
from folkzoo.envs.contract import seats_after

from .features import Facts, plain_facts, write_facts

_FOR_A_SEAT = 8  # the bits of `_taken`, which come first for each of the four
_HEARTS_IN_TRICK, _QUEEN_IN_TRICK, _QUEEN_GONE, _JACK_IN_TRICK, _IS_BROKEN = 32, 36, 37, 38, 39
_SEATS_WITH_POINTS = 40
_DIAMONDS, _HEARTS, _SPADES = 1, 2, 3


@write_facts.register
def _facts(view: hearts.State, facts: Facts) -> None:
    plain_facts(view, facts)
    jack = hearts.JACK if view.jd_bonus else 0
    facts.special = hearts.QUEEN | jack
    facts.suits[_HEARTS] = 0b001
    facts.suits[_SPADES] = 0b010 if hearts.QUEEN & ~view.gone else 0
    facts.suits[_DIAMONDS] = 0b100 if jack & ~view.gone else 0
    facts.suits[0] = 0b1000 if view.tricks_done == 0 else 0  # clubs open the deal
    with_points = 0
    for seat in range(hearts.SEATS):
        place = seats_after(view, view.player, seat)
        facts.table |= _taken(view.won[seat], jack) << place * _FOR_A_SEAT
        with_points += view.won[seat] & hearts.PENALTY_CARDS != 0
    facts.table |= (
        bit(_HEARTS_IN_TRICK + count(view.trick & hearts.HEARTS))
        | (view.trick & hearts.QUEEN != 0) << _QUEEN_IN_TRICK
        | (view.gone & hearts.QUEEN != 0) << _QUEEN_GONE
        | (view.trick & jack != 0) << _JACK_IN_TRICK
        | hearts.may_lead_hearts(view) << _IS_BROKEN
        | bit(_SEATS_WITH_POINTS + min(with_points, 2))
    )


@rule
def _taken(won: int, jack: int) -> int:
    """The hearts as a binary number, whose worth a linear layer can add up, and then flags."""
    return (
        count(won & hearts.HEARTS)
        | (won & hearts.QUEEN != 0) << 4
        | (won & jack != 0) << 5
        | (won & hearts.PENALTY_CARDS != 0) << 6
        | (won != 0) << 7
    )
