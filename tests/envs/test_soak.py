"""Random play, with every invariant checked after every move, in compiled code."""

import pytest

from folkzoo.envs import bauernfangen, contract, hearts, make_game, oh_hell
from folkzoo.envs.compiling import copy_of, count, generic, has, kernel, rule
from folkzoo.envs.grasobern import rules as grasobern
from folkzoo.envs.kuhn_poker import game as kuhn_poker
from folkzoo.envs.senet import rules as senet
from folkzoo.envs.streams import draw_below, draw_member, make_streams
from tests.support import VARIANTS, every_variant


@generic
def is_sound(before, after):
    return False


@rule
def cards_are_conserved(state):
    seen = state.undealt | state.stock | state.turned
    total = count(state.undealt) + count(state.stock) + count(state.turned)
    for seat in range(state.seats):
        own = state.hands[seat] | state.played[seat]
        if state.hands[seat] & state.lacks[seat] or (own and count(own) != state.hand_size):
            return False
        seen |= own
        total += count(state.hands[seat]) + count(state.played[seat])
    return seen == state.pack and total == count(state.pack)


@rule
def total_score(state):
    total = 0
    for seat in range(state.seats):
        total += state.score[seat]
    return total


@is_sound.register
def _(before: grasobern.State, after):
    return cards_are_conserved(after) and total_score(after) == 0


@is_sound.register
def _(before: bauernfangen.State, after):
    avoided = min(after.deals_done, after.deals_to_avoid)
    settled = 100 * (after.deals_done - 2 * avoided)
    taken = bauernfangen.worth(after.gone & ~after.trick) if after.player >= 0 else 0
    paid = taken if bauernfangen.is_catching(after) else -taken
    return cards_are_conserved(after) and total_score(after) == settled + paid


@is_sound.register
def _(before: hearts.State, after):
    totals = (0, 0) if after.player >= 0 else (3 * 26, 26)  # the second is after a moon
    return cards_are_conserved(after) and total_score(after) in totals


@is_sound.register
def _(before: oh_hell.State, after):
    bonuses = total_score(after) - (0 if after.player >= 0 else after.hand_size)
    return cards_are_conserved(after) and bonuses % 10 == 0 and 0 <= bonuses < 10 * after.seats


@is_sound.register
def _(before: senet.State, after):
    own, other = after.pieces[before.turn], after.pieces[1 - before.turn]
    borne_off = before.pieces[before.turn] & ~own
    lost = count(before.pieces[before.turn]) - count(own)
    return (
        own & other == 0
        and (own | other) & ~(0x7FFFFFFE ^ 1 << senet.WATER) == 0
        and count(other) == count(before.pieces[1 - before.turn])
        and (lost == 0 or (lost == 1 and borne_off >= 1 << senet.REJUVENATION))
        and total_score(after) == 0
    )


@is_sound.register
def _(before: kuhn_poker.State, after):
    return after.cards[0] != after.cards[1] and total_score(after) == 0


@kernel
def sound_steps(start, streams, steps, actions):
    """How many steps were made before the first fault."""
    stream, done = streams[0], 0
    while done < steps:
        state = copy_of(start[0])
        contract.settle_chance(state, stream)
        while state.player >= 0 and done < steps:
            legal, before = contract.legal_actions(state), copy_of(state)
            if legal <= 0 or legal >> actions or state.player >= state.seats:
                return done
            # Mostly pass where that is possible, or Grasobern's normal game would be rare.
            passes = has(legal, grasobern.PASS) and draw_below(stream, 4) > 0
            contract.apply_action(state, grasobern.PASS if passes else draw_member(stream, legal))
            if not is_sound(before, state):
                return done
            contract.settle_chance(state, stream)
            done += 1
    return done


@every_variant
@pytest.mark.parametrize("total", [10**7, pytest.param(10**9, marks=pytest.mark.slow)])
def test_every_invariant_holds(spec, total):
    game, steps = make_game(spec), -(-total // len(VARIANTS))
    assert sound_steps(game.initial_state(), make_streams([0]), steps, game.num_actions) == steps


def test_a_lost_card_is_noticed():
    game = make_game("grasobern", knocking=False)
    start = game.initial_state()
    start[0].hand_size = 9
    assert sound_steps(start, make_streams([0]), 1000, game.num_actions) < 1000
