"""Other libraries' own checks, run on our adapters."""

import pickle

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from open_spiel.python import observation
from open_spiel.python.algorithms import generate_playthrough
from pettingzoo.test import parallel_api_test, render_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel
from sb3_contrib import MaskablePPO

from folkzoo.agents import SeatEnv, SeatVectorEnv, make_agent
from folkzoo.agents.adapters.sb3 import SeatVecEnv, save_policy
from folkzoo.envs import IllegalActionError, game_names, make_batch, make_env, make_game
from folkzoo.envs.adapters.openspiel import load_game
from folkzoo.errors import InputError
from folkzoo.experiments import play_arena
from tests.support import positions

every_game = pytest.mark.parametrize("name", game_names())
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@every_game
def test_pettingzoo(name, monkeypatch):
    monkeypatch.setattr("folkzoo.envs.pictures.window.Window.is_available", lambda: False)
    assert (
        pettingzoo.make("aec", f"folkzoo/{name}-v0").unwrapped.game.identity
        == make_game(name).identity
    )
    parallel_api_test(
        turn_based_aec_to_parallel(make_env(name, on_illegal="first")), num_cycles=200
    )
    render_test(lambda **options: make_env(name, **options))
    lenient = [make_env(name, on_illegal="first") for _ in range(2)]
    state_test(lenient[0], turn_based_aec_to_parallel(lenient[1]))


@every_game
def test_gymnasium(name):
    check_env(gymnasium.make(f"folkzoo/{name}-v0", opponent="random", on_illegal="first").unwrapped)
    vector = gymnasium.make_vec(f"folkzoo/{name}-v0", 3, opponent="random", on_illegal="first")
    assert vector.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    vector.reset(seed=0)
    for _ in range(50):
        assert vector.observation_space.contains(vector.step(vector.action_space.sample())[0])


@pytest.mark.parametrize(
    "spec", ["grasobern:deals=2", "bauernfangen", "senet:pieces=2,max_steps=70"]
)
def test_a_seat_gets_every_reward_and_the_vector_env_plays_the_same_games(spec):
    single, vector = SeatEnv(spec, seat=1), SeatVectorEnv(spec, 4, seat=1)
    shown, shown_many, total, games = single.reset(seed=3)[0], vector.reset(seed=3)[0], 0.0, 0
    while games < 6:
        np.testing.assert_array_equal(shown, shown_many[0])
        np.testing.assert_array_equal(single.action_masks(), vector.action_masks()[0])
        actions = vector.action_masks().argmax(axis=1)
        shown, reward, *endings, _ = single.step(actions[0])
        shown_many, rewards, terminated, truncated, info = vector.step(actions)
        assert (pytest.approx(reward), *endings) == (rewards[0], terminated[0], truncated[0])
        total += reward
        if any(endings):
            assert total == pytest.approx(single.aec.table.returns[1])
            np.testing.assert_array_equal(shown, info["final_obs"][0])
            shown, total, games = single.reset()[0], 0.0, games + 1
    with pytest.raises(IllegalActionError):
        vector.step(vector.action_masks().argmin(axis=1))


@pytest.mark.slow
def test_an_sb3_policy_plays_the_same_moves_as_a_model_file(tmp_path):
    model = MaskablePPO("MlpPolicy", SeatVecEnv("senet", 8), n_steps=16, seed=0).learn(128)
    save_policy(model, "senet", tmp_path / "model.safetensors")
    batch = make_batch("senet", size=200, seed=0)
    batch.reset()
    for _ in range(30):
        batch.step(batch.random_actions())
    view = batch.view()
    theirs = model.policy.get_distribution(torch.tensor(view.observation), view.action_mask)
    ours = make_agent(f"{tmp_path}:temperature=1", batch.game).probabilities(view)
    np.testing.assert_allclose(ours, theirs.distribution.probs.detach(), atol=1e-6)
    with pytest.raises(ValueError, match="no values"):
        make_agent(f"expectimax:network={tmp_path}", batch.game)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bauernfangen", "senet"])
def test_maskable_ppo_learns_to_beat_random_from_every_seat(tmp_path, name):
    envs = SeatVecEnv(name, 256, opponent="random")
    settings = {"n_steps": 64, "batch_size": 1024, "n_epochs": 3, "learning_rate": 2e-3, "seed": 0}
    model = MaskablePPO("MlpPolicy", envs, gae_lambda=0.8, **settings).learn(500_000)
    save_policy(model, name, tmp_path / "model.safetensors")
    rows = play_arena(name, [str(tmp_path), "random"], deals=1000)["agents"][0]["breakdown"]
    by_seat = [row["ci95"][0] for row in rows if row["name"].startswith("result as player")]
    assert len(by_seat) == envs.games.game.players and min(by_seat) > 0


@pytest.mark.parametrize(
    "spec", ["grasobern", "bauernfangen:legs=avoid,deals_per_leg=2", "senet:pieces=2", "kuhn_poker"]
)
def test_openspiels_random_simulation_test(spec):
    pyspiel.random_sim_test(load_game(spec), num_sims=3, serialize=True, verbose=False)


def test_openspiels_resampling_keeps_a_seats_information_state():
    game, rng, changed = load_game("grasobern"), np.random.default_rng(0), 0
    for env in positions("grasobern", games=4):
        state = game.state_for_search(env.table.states)
        for seat in range(4):
            other = state.resample_from_infostate(seat, rng.random)
            assert other.information_state_string(seat) == state.information_state_string(seat)
            changed += str(other) != str(state)
    assert changed > 100
    with pytest.raises(ValueError, match="a seat is a number"):
        state.resample_from_infostate(-1, rng.random)


@pytest.mark.parametrize(
    ("game", "bot"),
    [
        ("bauernfangen:deals_per_leg=1", "openspiel_ismcts"),
        ("grasobern", "openspiel_ismcts"),
        ("senet:pieces=2", "openspiel_mcts"),
    ],
)
@pytest.mark.slow
def test_openspiels_bots_enter_the_arena_and_repeat(game, bot):
    first, again = (play_arena(game, [f"{bot}:iterations=3", "random"], deals=2) for _ in range(2))
    assert first["complete"] and first["cross_play"] == again["cross_play"]


def test_openspiels_ismcts_is_refused_where_nothing_is_hidden():
    with pytest.raises(InputError, match="use openspiel_mcts"):
        make_agent("openspiel_ismcts", "senet")


@pytest.mark.parametrize("name", ["kuhn_poker", "grasobern", "bauernfangen", "senet:pieces=1"])
@pytest.mark.slow
def test_openspiels_playthrough_generator(name):
    text = generate_playthrough.playthrough(load_game(name).get_type().short_name, None, seed=0)
    assert "IsTerminal() = True" in text or "# State 9" in text


def test_an_observation_that_we_lack_is_not_answered_with_another():
    kind = pyspiel.IIGObservationType(public_info=False, perfect_recall=False)
    assert observation.make_observation(load_game("grasobern"), kind) is None


@pytest.mark.parametrize("name", ["senet:pieces=1", "bauernfangen:ranks=U,deals_per_leg=2"])
def test_openspiels_information_states_have_perfect_recall(name):
    """Wherever a seat's information state is the same, so were all its earlier ones."""
    game, rng, pasts = load_game(name), np.random.default_rng(0), {}
    for _ in range(100):
        state, past = game.new_initial_state(), ()
        while not state.is_terminal() and len(state.history()) < 30:
            if state.current_player() == 0:
                now = state.information_state_string(0)
                assert pasts.setdefault(now, past) == past
                past += (now,)
            state.apply_action(rng.choice(state.legal_actions()))
    assert pickle.loads(pickle.dumps(state)).recalled_by(0) == state.recalled_by(0)
