"""What holds for every game and variant."""

import copy
import pickle
import random

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from folkzoo.agents import make_agent
from folkzoo.agents.learning.experience import collect
from folkzoo.envs import IllegalActionError, make_batch, make_env, make_game
from folkzoo.envs.compiling import members
from tests.support import every_variant, new_matches, positions, varied_action

pytestmark = every_variant


def trace(env, steps, seed=0):
    """What an env shows over some steps, across episodes."""
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        if env.table.is_over:
            env.reset()
        env.step(varied_action(env.table, rng))
        seen.append((env.agent_selection, env.state().tobytes(), env.last()[1:], env.rewards))
    return seen


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoo_accepts_it(spec):
    api_test(make_env(spec), num_cycles=300)
    seed_test(lambda: make_env(spec), num_cycles=100)


def test_all_ways_of_counting_rewards_agree(spec):
    env, rng = make_env(spec), np.random.default_rng(0)
    for seed in range(8):
        env.reset(seed=seed)
        from_last, from_rewards = (dict.fromkeys(env.agents, 0.0) for _ in range(2))
        for agent in env.agent_iter():
            _, reward, terminated, truncated, info = env.last()
            from_last[agent] += reward
            assert info == {}
            assert len({*env.terminations.values()}) == len({*env.truncations.values()}) == 1
            env.step(None if terminated or truncated else varied_action(env.table, rng))
            for other, paid in env.rewards.items():
                from_rewards[other] += paid
        assert list(from_last.values()) == pytest.approx(env.table.returns)
        assert list(from_rewards.values()) == pytest.approx(env.table.returns)


def test_the_training_buffer_holds_each_seats_payoff_in_each_deal(spec):
    game = make_game(spec)
    lineups = np.zeros((50, game.players), np.int64)
    data = collect(new_matches(game, 50), [make_agent("random", game)], lineups)
    assert (data.view.action_mask.sum(axis=1) >= 2).all()
    returns = data.returns(np.zeros_like(data.rewards), gae_lambda=1)[:, 0]
    starts_deal = ~np.roll(data.continues, 1)
    # Whoever leads in a deal does so before anything is paid in it, so it sees the last one's end.
    scores = np.concatenate([data.states["score"], data.final_states["score"]])
    deals = np.concatenate([data.states["deals_done"], np.full(50, 999)])
    games = np.concatenate([data.games, np.arange(50)])
    order = (
        np.concatenate([data.states["cards_played"], np.zeros(50)])
        if "cards_played" in game.dtype.names
        else deals
    )
    for row in np.flatnonzero(starts_deal):
        later = np.flatnonzero((games == games[row]) & (deals > deals[row]))
        end, seat = later[np.lexsort((order[later], deals[later]))[0]], data.seats[row]
        earned = (scores[end, seat] - scores[row, seat]) / game.score_per_unit
        assert returns[row] == pytest.approx(earned, abs=1e-5)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_carries_on_mid_game(spec, clone):
    env = make_env(spec)
    env.reset(seed=4)
    trace(env, 7)
    twin = clone(env)
    assert trace(twin, 250) == trace(env, 250)

    batch = make_batch(spec, size=3, seed=4)
    batch.reset()
    twin = clone(batch)
    for _ in range(60):
        for mine, theirs in zip(*(each.step(each.random_actions()) for each in (batch, twin))):
            np.testing.assert_array_equal(mine, theirs)


def test_returned_arrays_are_not_live(spec):
    env, batch = make_env(spec), make_batch(spec, size=4, seed=0)
    env.reset(seed=0)
    arrays = [*env.last()[0].values(), env.state(), *batch.reset(), batch.states]
    kept = [array.tobytes() for array in arrays]
    trace(env, 5)
    batch.step(batch.random_actions())
    assert [array.tobytes() for array in arrays] == kept
    before = copy.deepcopy(env.last()[0])
    for array in env.last()[0].values():
        array[:] = 9
    np.testing.assert_equal(env.last()[0], before)


def test_a_seed_gives_the_same_games_and_keeps_the_options(spec):
    used, new = make_env(spec), make_env(spec)
    used.reset(seed=9)
    other = trace(used, 100)
    random.seed(1)
    np.random.seed(1)
    used.reset(seed=5)
    new.reset(seed=5)
    assert trace(used, 300) == trace(new, 300) != other
    assert (random.random(), np.random.rand()) == (
        random.Random(1).random(),
        np.random.RandomState(1).rand(),
    )


def test_a_game_is_the_same_through_aec_and_in_any_batch(spec):
    shapes = [(1, 1), (5, 1), (64, 3)]
    batches = [make_batch(spec, size=size, seed=7, threads=threads) for size, threads in shapes]
    steps = [batch.reset() for batch in batches]
    env = make_env(spec)
    env.reset(seed=7)
    for _ in range(450):
        shown = env.last()[0]
        np.testing.assert_array_equal(shown["observation"], steps[0].observation[0])
        np.testing.assert_array_equal(shown["action_mask"], steps[0].action_mask[0])
        assert env.agent_selection == f"player_{steps[0].player[0]}"
        actions = [batch.random_actions() for batch in batches]
        steps = [batch.step(chosen) for batch, chosen in zip(batches, actions)]
        for small, middle, large in zip(*steps):
            assert (small == middle[:1]).all() and (middle == large[:5]).all()
        env.step(actions[0][0])
        assert list(env.rewards.values()) == steps[0].rewards[0].tolist()
        assert env.last()[2:4] == (steps[0].terminated[0], steps[0].truncated[0])
        if env.table.is_over:
            final = batches[2].observe(1, final=True)[0]
            np.testing.assert_array_equal(final, env.observe("player_1")["observation"])
            env.reset()


def test_observations_stay_in_their_space_and_only_the_mover_has_a_mask(spec):
    for env in positions(spec, games=2):
        for seat, agent in enumerate(env.agents):
            shown = env.observe(agent)
            assert env.observation_space(agent).contains(shown)
            assert shown["action_mask"].any() == (seat == env.table.player)


def test_an_illegal_action_names_the_choices_and_changes_nothing(spec):
    env = make_env(spec)
    env.reset(seed=2)
    twin, legal = copy.deepcopy(env), members(env.table.legal)
    illegal = sorted(set(range(env.game.num_actions + 1)) - set(legal))
    for action in [illegal[0], -1, 64 + legal[0], 2**70, float(legal[0]), None, "x", True, legal]:
        with pytest.raises(IllegalActionError, match=f"the legal actions are {legal[0]} "):
            env.step(action)
    assert trace(env, 30) == trace(twin, 30)


def test_a_bad_action_changes_nothing_in_a_batch(spec):
    batch = make_batch(spec, size=6, seed=2, threads=2)
    batch.reset()
    good, before = batch.random_actions(), batch.states.tobytes()
    last = np.arange(6) == 5
    for bad, message in [
        (np.where(last, 63, good), "game 5: action 63 .* legal actions"),
        (np.where(last, good - 64, good), "game 5"),
        (np.where(last, good + 64, good), "game 5"),
        (np.where(last, good + 2**32, good), "game 5"),
        (good.astype(float), "integers"),
        (good > 0, "integers"),
        (good[:5], "shape"),
        (good[:, None], "shape"),
        ([[1], [2, 3]], "integers"),
    ]:
        with pytest.raises(IllegalActionError, match=message):
            batch.step(bad)
    assert batch.states.tobytes() == before
    twin = copy.deepcopy(batch)
    strided = np.repeat(good, 2).astype(">u2")[::2]
    np.testing.assert_array_equal(batch.step(strided).observation, twin.step(good).observation)
