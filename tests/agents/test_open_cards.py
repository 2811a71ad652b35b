"""The open-card solver against brute force."""

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.referee import turns
from folkzoo.agents.search import solve_open_cards
from folkzoo.envs import Matches, make_batch, make_env, make_game
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.envs.grasobern import rules
from folkzoo.envs.rows import take_rows
from folkzoo.errors import InputError
from tests.support import ONE_SUIT_EACH, new_matches, play


def brute_force(game, states, paranoid_seat=None):
    """The gains from each state by trying every line, with no pruning, merging or table."""
    gains = np.zeros((len(states), game.players), np.int64)
    live = np.flatnonzero(states["player"] >= 0)
    if len(live):
        found = successors(take_rows(states, live))
        parents = live[found.parents]
        later = brute_force(game, found.states, paranoid_seat)
        later += (found.states["score"] - states["score"][parents])[:, : game.players]
        movers = states["player"][parents]
        if paranoid_seat is None:
            liking = later[np.arange(len(later)), movers]
        else:
            liking = later[:, paranoid_seat] * np.where(movers == paranoid_seat, 1, -1)
        order = np.lexsort((found.moves, -liking, parents))
        gains[live] = later[order[np.unique(parents[order], return_index=True)[1]]]
    return gains


def endings(game, cards_left, games):
    """Positions from play that is mostly sensible, so that contracts last."""
    matches, found = new_matches(game, games), []
    agents = [make_agent(name, game) for name in ("heuristic", "random")]
    lineups = np.random.default_rng(0).choice(2, (games, game.players), p=[0.85, 0.15])
    for turn in turns(matches, agents, lineups):
        left = turn.view.states["hand_size"] * game.players - turn.view.states["cards_played"]
        found.append(take_rows(matches.states, turn.rows[np.isin(left, cards_left)]))
    return joined(found)


@pytest.mark.parametrize("contract", range(rules.BETTEL, rules.SCHLEICHMORD + 1))
@pytest.mark.slow
def test_contracts_match_brute_force(contract):
    game = make_game("grasobern")
    states = endings(game, [12, 14], 6000)
    states = take_rows(states, np.flatnonzero(states["contract"] == contract)[:20])
    assert len(states) >= 5
    for method in ("maxn", "paranoid"):
        np.testing.assert_array_equal(
            solve_open_cards(game, states, method), brute_force(game, states)
        )


@pytest.mark.parametrize(
    "spec",
    [
        "grasobern",
        "grasobern:revoke=penalise,contracts=false",
        "bauernfangen:players=5,deals_per_leg=1",
    ],
)
def test_each_for_himself_matches_brute_force(spec):
    game = make_game(spec)
    states = endings(game, [11, 12, 14], 150)
    if game.name == "grasobern":
        states = take_rows(states, np.flatnonzero(states["contract"] == rules.NORMAL_GAME))
    states = take_rows(states, slice(None, None, len(states) // 60))
    scale = game.score_per_unit
    np.testing.assert_array_equal(solve_open_cards(game, states), brute_force(game, states) / scale)
    paranoid = solve_open_cards(game, states, "paranoid")
    for seat in range(game.players):
        np.testing.assert_array_equal(
            paranoid[:, seat], brute_force(game, states, seat)[:, seat] / scale
        )


def test_whole_contracts_and_a_schleichmord_that_is_yet_to_be_said():
    env = make_env("grasobern", knocking=False)
    for moves, value in [
        ("mord herrenmord", 24),
        ("bettel pass pass pass", -9),
        ("pass pass pass pass", 21),
    ]:
        env.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH})
        play(env, moves)
        assert solve_open_cards(env.game, env.table.states).tolist() == [[value, *[-value / 3] * 3]]


def test_views_and_auctions_are_refused():
    batch = make_batch("grasobern", size=2, seed=0, knocking=False)
    batch.reset()
    with pytest.raises(InputError, match="after any calls"):
        solve_open_cards(batch.game, batch.states)
    with pytest.raises(InputError, match="whole states"):
        solve_open_cards(batch.game, batch.view().states)


def test_states_with_more_seats_than_the_game_never_reach_a_kernel():
    batch = make_batch("bauernfangen:players=5", size=2, seed=0)
    batch.reset()
    keys = np.zeros(2, np.int64)
    for use in (solve_open_cards, lambda game, states: Matches(game, keys, keys, start=states)):
        with pytest.raises(InputError, match="one has 5 seats"):
            use("bauernfangen", batch.states)
