"""Worked examples of single rules."""

import numpy as np
import pytest

from folkzoo.envs import bauernfangen_v0, bavarian_bauernfangen_v0, grasobern_v0, senet_v0
from tests.support import ONE_SUIT_EACH, hands, legal_names, play

MIXED = hands(
    "EA EK GA G7 HA HK SA SK | EO EU GO GU HO HU SO SU |"
    "ET E9 GT G9 HT H9 ST S9 | E8 E7 G8 GK H8 H7 S8 S7"
)


def grasobern(deal, module=grasobern_v0, **options):
    env = module.env(**{"knocking": False, **options})
    env.reset(seed=0, options={"dealer": 3, "hands": deal})
    return env


def play_out(env):
    while not env.table.is_over:
        env.step(int(np.flatnonzero(env.last()[0]["action_mask"])[0]))
    return list(env.rewards.values())


@pytest.mark.parametrize(("lead", "legal"), [("GA", "GO"), ("G7", "GU GO"), ("EA", "EU EO")])
def test_the_grasober_falls_under_a_higher_leaf(lead, legal):
    env = grasobern(MIXED, contracts=False)
    play(env, lead)
    assert legal_names(env) == legal


@pytest.mark.parametrize(
    ("module", "card"), [(grasobern_v0, "GO"), (bavarian_bauernfangen_v0, "GU")]
)
def test_the_bauer_takes_the_shed_penalty_card_and_pays_four(module, card):
    env = grasobern(ONE_SUIT_EACH, module, contracts=False)
    play(env, "E7")
    assert legal_names(env) == card
    assert play_out(env) == [-3, 1, 1, 1]


def test_an_offender_pays_for_the_grasober():
    env = grasobern(ONE_SUIT_EACH, contracts=False, revoke="penalise")
    assert play_out(env) == [-1, -1, 1, 1]


def test_a_knock_by_the_seat_before_the_dealer_doubles_a_herrenmord():
    env = grasobern(ONE_SUIT_EACH, knocking=True)
    assert env.agent_selection == "player_2"
    play(env, "knock mord herrenmord")
    assert play_out(env) == [48, -16, -16, -16]


def test_a_bettel_must_be_beaten_and_ends_with_the_declarers_trick():
    env = grasobern(MIXED)
    play(env, "pass pass pass bettel G8")
    assert legal_names(env) == "GA"
    play(env, "GA GU G9 G7 GO GT")
    assert legal_names(env) == "GK"
    play(env, "GK")
    assert list(env.rewards.values()) == [3, 3, 3, -9]


def test_a_retourbettel_keeps_the_exchanged_hands():
    env = grasobern(MIXED)
    play(env, "mord GK G7")
    assert (env.agent_selection, legal_names(env)) == ("player_3", "pass retourbettel")
    play(env, "retourbettel")
    assert (env.agent_selection, legal_names(env)) == ("player_3", "E7 E8 G7 G8 H7 H8 S7 S8")


def test_a_schleichmord_voids_the_penalties():
    env = grasobern(ONE_SUIT_EACH)
    play(env, "pass pass pass pass E7 GO H7 S7 schleichmord")
    assert play_out(env) == [21, -7, -7, -7]


def test_farmers_cost_in_the_first_leg_and_pay_in_the_second():
    deal = hands("ek gk | eu gu | hu hk | su sk")
    env = bauernfangen_v0.env(ranks="UK", deals_per_leg=1)
    env.reset(options={"dealer": 3, "deals": [deal, deal]})
    play(env, "EK EU HU SU")
    assert env.rewards["player_0"] == -0.8
    play(env, "GK GU HK SK")
    assert env.rewards["player_0"] == -0.2
    play(env, "EU HU SU EK GK GU HK SK")
    assert env.table.is_over
    assert env.table.returns == [0, 0, 0, 0]


def senet(mine, theirs, throw, ruleset="full", misses=False):
    env = senet_v0.env(ruleset=ruleset)
    position = {"pieces": [mine, theirs], "to_move": 0, "throw": throw, "other_misses_turn": misses}
    env.reset(seed=0, options={"position": position})
    assert env.unwrapped.position() == position
    return env


@pytest.mark.parametrize(
    ("start", "after", "to_move", "misses"),
    [
        (([3], [5], 2), [[5], [3]], 1, False),  # a hit swaps
        (([3], [5, 6, 7], 3), [[6], [3, 5, 7]], 1, False),  # an inner piece is open
        (([4], [5, 6], 3), [[1], [5, 6]], 1, False),  # blocked, so backward
        (([2], [3, 4], 3), [[2], [3, 4]], 1, False),  # nor past square 1: a pass
        (([13], [1], 2), [[15], [1]], 0, False),
        (([13], [1], 2, "late"), [[15], [1]], 1, False),
        (([13], [1], 3), [[16], [1]], 1, True),
        (([13], [16], 3, "full", True), [[16], [13]], 1, False),  # the missed turns cancel
        (([3], [16], 1, "full", True), [[4], [16]], 0, False),
        (([24], [1], 5), [[26], [1]], 0, False),
        (([26], [14, 15, 28], 2), [[13], [14, 15, 28]], 1, False),
        (([28, 29], [1], 2), [[28], [1]], 1, False),
        (([24], [1], 5, "kendall"), [[19], [1]], 0, False),
        (([3], [4, 5], 3, "kendall"), [[6], [4, 5]], 1, False),
        (([26], [28], 2, "kendall"), [[26], [28]], 1, False),
    ],
)
def test_senet_positions_with_one_legal_move(start, after, to_move, misses):
    env = senet(*start)
    (action,) = np.flatnonzero(env.last()[0]["action_mask"])
    env.step(action)
    position = env.position()
    assert position["pieces"] == after
    assert (position["to_move"], position["other_misses_turn"]) == (to_move, misses)


def test_the_last_piece_borne_off_wins():
    env = senet([30], [1], 4)
    env.step(29)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert all(env.terminations.values())
