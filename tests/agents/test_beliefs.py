"""Believed worlds fit the view, and are nearer the truth than uniform ones."""

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.referee.turns import turns
from folkzoo.agents.search.beliefs import believed_worlds
from folkzoo.envs import InputError, make_env, make_matches
from folkzoo.envs.drivers.view import concealed, join_rows, join_views
from tests.support import play

SEARCH = "pimc:network=champion,beliefs=true"


def third_tricks(game, agent):
    """The views at the lead to the third trick, and their true states."""
    matches, views, truths = make_matches(game, 60, seed=0), [], []
    for turn in turns(matches, [make_agent(agent, game)], np.zeros((60, 4), np.int64)):
        chosen = np.flatnonzero(turn.view.states["cards_played"] == 8)
        views.append(turn.view[chosen])
        truths.append(matches.states[turn.rows[chosen]])
    return join_views(views), join_rows(truths)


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
    assert held[0] > held[1] + 1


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
