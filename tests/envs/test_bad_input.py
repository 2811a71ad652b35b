"""Unknown options and impossible positions."""

import numpy as np
import pytest

from folkzoo.envs import make_batch, make_env, make_game
from folkzoo.errors import InputError
from tests.support import ONE_SUIT_EACH


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("grasoben", {}, "did you mean 'grasobern'"),
        ("grasobern", {"knoking": False}, "did you mean 'knocking'"),
        ("grasobern", {"penalty_card": "HA"}, "penalty_card: unknown value 'HA'.* GO, GU"),
        ("grasobern", {"tariffs": {"mord": -1}}, "tariffs.mord"),
        ("grasobern", {"tariffs": {"murder": 1}}, "unknown key 'murder'"),
        ("grasobern", {"deals": 0}, "deals"),
        ("bauernfangen", {"players": 3}, "players"),
        ("bauernfangen", {"ranks": "OK"}, "must hold U"),
        ("bauernfangen", {"ranks": "UU"}, "at most once"),
        ("bauernfangen", {"ranks": "UK", "players": 5}, "do not deal evenly"),
        ("senet", {"pieces": 8}, "pieces"),
        ("senet", {"pieces": True}, "expected a number"),
        ("senet", {"pieces": 2.5}, "pieces"),
        ("senet", {"extra_throws": [6]}, "extra_throws"),
        ("senet", {"ruleset": "new"}, "kendall"),
        ("senet", {"render_mode": "3d"}, "ansi"),
    ],
)
def test_a_bad_option_is_named(name, options, message):
    with pytest.raises(InputError, match=message):
        make_env(name, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"size": 0}, "size"), ({"size": 10**12}, "needs .* TB"), ({"size": 1, "seed": -1}, "seed")],
)
def test_a_bad_batch_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_batch("senet", **settings)


def senet(pieces, **rest):
    return {"position": {"pieces": pieces, "to_move": 0, "throw": 1, **rest}}


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("grasobern", {"dealer": 4}, "dealer"),
        ("grasobern", {"hands": ONE_SUIT_EACH[:3]}, "4 hands"),
        ("grasobern", {"hands": [["EA"], *ONE_SUIT_EACH[1:]]}, "player_0 needs a list of 8"),
        ("grasobern", {"hands": [ONE_SUIT_EACH[0]] * 4}, "E7 is dealt twice"),
        ("grasobern", {"hands": [["X7"] * 8] * 4}, "'X7' is not a card"),
        ("bauernfangen", {"dealer": 4}, "0 to 3"),
        ("bauernfangen", {"deals": [[["E7"] * 5] * 4]}, "'E7' is not a card"),
        ("bauernfangen", {"deals": [[]] * 9}, "the match has 8"),
        ("senet", senet([[1], [1]]), "two pieces are on square 1"),
        ("senet", senet([[27], [1]]), "water"),
        ("senet", senet([[31], [1]]), "30"),
        ("senet", senet([[], [1]]), "player_0 needs"),
        ("senet:pieces=1", senet([[2], [1, 3]]), "player_1 needs"),
        ("senet", senet([[2], [26]]), "leaves at once"),
        ("senet", senet([[2], [1]], throw=6), "throw"),
        ("senet:ruleset=late", senet([[2], [1]], other_misses_turn=True), "nobody misses"),
    ],
)
def test_an_impossible_position_is_named_and_changes_nothing(spec, options, message):
    for make in (lambda: make_env(spec), lambda: make_batch(spec, size=2)):
        tried, untouched = make(), make()
        tried.reset(seed=1)
        untouched.reset(seed=1)
        with pytest.raises(InputError, match=message):
            tried.reset(seed=2, options=options)
        for _ in range(2):
            mine, theirs = (getattr(each, "table", each).states for each in (tried, untouched))
            assert mine.tobytes() == theirs.tobytes()
            tried.reset()
            untouched.reset()


def test_an_unknown_reset_option_is_refused():
    make_env("grasobern").reset(options={"options": 1})  # as PettingZoo's own test does
    with pytest.raises(InputError, match="did you mean 'dealer'"):
        make_env("grasobern").reset(options={"deeler": 1})


def test_a_start_position_holds_for_one_game_of_a_batch():
    batch = make_batch("grasobern", size=3, seed=0, knocking=False, contracts=False)
    first = batch.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH}).observation
    assert (first[:, :8] == 1).all()
    for _ in range(32):
        step = batch.step(batch.random_actions())
    assert step.terminated.all()
    assert len(np.unique(step.observation, axis=0)) == 3


def test_cards_may_be_written_loosely():
    env = make_env("grasobern", knocking=False)
    loose = [[card.lower().replace("t", "10") for card in hand] for hand in ONE_SUIT_EACH]
    env.reset(options={"dealer": 3, "hands": loose})
    assert env.table.state.hands[:4].tolist() == [0xFF << 8 * suit for suit in range(4)]


def test_stepping_before_reset_says_so():
    with pytest.raises(ValueError, match="reset"):
        make_env("senet").step(0)
    with pytest.raises(RuntimeError, match="reset"):
        make_batch("senet", size=1).step([0])


def test_a_games_name_is_a_spec_for_it():
    game = make_game("grasobern", tariffs={"mord": 5}, revoke="Penalise")
    assert make_game(str(game)).identity == game.identity
