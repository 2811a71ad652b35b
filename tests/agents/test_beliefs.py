"""Believed worlds fit the view, and are nearer the truth than uniform ones."""

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.referee import turns
from folkzoo.agents.search.beliefs import draw_worlds
from folkzoo.envs import make_env, make_matches
from folkzoo.envs.compiling import kernel
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.rows import concealed
from folkzoo.envs.view import join_views
from folkzoo.errors import InputError
from tests.calibration import misses_by_fifth, stated_and_held
from tests.support import play

SEARCH = "pimc:network=champion,beliefs=true"


@kernel
def _draw_for_all(policy, views, streams, worlds):
    for row in range(len(views)):
        draw_worlds(policy, views[row], streams[row], 1.0, worlds[row])


def believed_worlds(policy, view, size):
    worlds = np.empty((len(view), size), view.game.dtype)
    _draw_for_all(policy, view.states, view.streams(), worlds)
    return worlds


def third_tricks(game, agent):
    """The views at the lead to the third trick, and their true states."""
    matches, views, truths = make_matches(game, 60, seed=0), [], []
    for turn in turns(matches, [make_agent(agent, game)], np.zeros((60, 4), np.int64)):
        chosen = np.flatnonzero(turn.view.states["cards_played"] == 8)
        views.append(turn.view[chosen])
        truths.append(matches.states[turn.rows[chosen]])
    return join_views(views), joined(truths)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["grasobern", "bauernfangen:deals_per_leg=1"])
@pytest.mark.parametrize("others", ["champion", "heuristic"])
def test_believed_worlds_have_more_cards_in_the_right_hands(game, others):
    view, truths = third_tricks(game, others)
    believed, uniform = (
        believed_worlds(make_agent(SEARCH, game).policy, view, 30),
        view.sample_worlds(30),
    )
    right = [
        np.bitwise_count(each["hands"] & truths["hands"][:, None]).sum(axis=2).mean(axis=1)
        for each in (believed, uniform)
    ]
    gains = right[0] - right[1]
    assert gains.mean() > 2 * gains.std() / len(gains) ** 0.5


def test_against_random_play_the_worlds_still_fit_the_view_and_vary():
    view, _ = third_tricks("bauernfangen:deals_per_leg=1", "random")
    worlds = believed_worlds(make_agent(SEARCH, view.game).policy, view, 20)
    for own, state in zip(worlds, view.states):
        assert {row.tobytes() for row in concealed(own, int(state.player))} == {state.tobytes()}
    assert np.mean([len(np.unique(own["hands"], axis=0)) for own in worlds]) > 12


@pytest.mark.slow
@pytest.mark.parametrize("game", ["grasobern", "bauernfangen"])
@pytest.mark.parametrize("others", ["champion", "heuristic", "random"])
def test_stated_chances_hold_against_every_kind_of_opponent(game, others):
    misses = misses_by_fifth(*stated_and_held(game, others, 400, seed=1))
    assert all(abs(each.mean()) < 0.1 for each in misses)


@pytest.mark.slow
def test_after_random_play_a_card_that_is_called_unlikely_is_seldom_there():
    stated, held = stated_and_held("bauernfangen", "random", 200, seed=2)
    is_unlikely = (stated > 0) & (stated < 0.25)
    assert is_unlikely.sum() > 100 and abs((held - stated)[is_unlikely].mean()) < 0.1


def test_a_bettel_is_read_as_low_cards():
    env = make_env("grasobern")
    deal = [
        [suit + rank for suit in "EGHS" for rank in ranks] for ranks in ("78", "9T", "UO", "KA")
    ]
    env.reset(options={"dealer": 3, "hands": deal})
    play(env, "pass bettel")
    view, sevens_and_eights = env.table.view(0), 0x03030303
    believed = believed_worlds(make_agent(SEARCH, env.game).policy, view, 200)
    held = [
        np.bitwise_count(each["hands"][0, :, 0] & sevens_and_eights).mean()
        for each in (believed, view.sample_worlds(200))
    ]
    assert held[0] > held[1] + 0.6  # the bidder may also be one who bids at random


@pytest.mark.parametrize(
    ("game", "spec", "cause"),
    [
        ("grasobern", "pimc:beliefs=true", "need network=MODEL"),
        ("senet", "mcts:network=champion,beliefs=true", "senet hides nothing"),
    ],
)
def test_beliefs_that_cannot_be_had_are_refused(game, spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, game)


def test_beliefs_take_fewer_worlds_unless_told_how_many():
    specs = ["pimc:network=champion", SEARCH, f"{SEARCH},worlds=200"]
    assert [make_agent(spec, "grasobern").worlds for spec in specs] == [200, 96, 200]
