"""What works every day with CartPole, or with OpenSpiel's own Kuhn poker, works with ours."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import vector
from open_spiel.python.algorithms import cfr
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize
from torchrl.envs import GymEnv, GymWrapper

from folkzoo.agents import SeatEnv, SeatVectorEnv, make_agent
from folkzoo.agents.adapters.sb3 import SeatVecEnv, save_policy
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.networks.modules import module_of
from folkzoo.envs import make_game
from folkzoo.envs.adapters.openspiel import load_game
from folkzoo.errors import InputError
from tests.support import run_python

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KUHN, LENIENT = "folkzoo/kuhn_poker-v0", {"opponent": "random", "on_illegal": "first"}


@pytest.mark.parametrize("steps", [None, 3])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_vector_env_does_what_gymnasiums_own_does_with_single_ones(mode, steps):
    shared = {"seat": 1, "on_illegal": "first", "max_episode_steps": steps, "deals_per_leg": 1}
    shared["mask_in_observation"] = True
    name, sync = "folkzoo/bauernfangen-v0", {"autoreset_mode": mode}
    both = (
        gymnasium.make_vec(name, 3, **sync, **shared),
        gymnasium.make_vec(name, 3, "sync", sync, **shared),
    )
    both = [vector.RecordEpisodeStatistics(envs) for envs in both]
    np.testing.assert_equal(*(envs.reset(seed=[4, 5, 6])[0] for envs in both))
    totals = np.zeros(3)
    for _ in range(25):
        ours, theirs = (envs.step(np.arange(3)) for envs in both)
        np.testing.assert_equal(ours[0]["obs"], theirs[0]["obs"])
        np.testing.assert_allclose(ours[1:4], theirs[1:4], atol=1e-9)
        totals += ours[1]
        if (ended := ours[2] | ours[3]).any():
            np.testing.assert_allclose(ours[4]["episode"]["r"], totals * ended, atol=1e-9)
            totals[ended] = 0
        if ended.any() and mode == "Disabled":
            np.testing.assert_equal(
                *(envs.reset(options={"reset_mask": ended})[0] for envs in both)
            )


@pytest.mark.parametrize(
    "wrap",
    [
        vector.NormalizeObservation,
        vector.FlattenObservation,
        vector.NormalizeReward,
        vector.DictInfoToList,
        lambda envs: vector.DtypeObservation(envs, np.float64),
    ],
)
def test_gymnasiums_vector_wrappers(wrap):
    envs = wrap(gymnasium.make_vec(KUHN, 2, autoreset_mode="NextStep", **LENIENT))
    envs.reset(seed=0)
    assert any(envs.step(np.ones(2, int))[2].any() for _ in range(4))


def test_the_vector_env_renders_what_each_seat_sees():
    single, envs = (
        make("kuhn_poker", seat=0, render_mode="ansi", **more)
        for make, more in ((SeatEnv, {}), (SeatVectorEnv, {"num_envs": 2}))
    )
    single.reset(seed=1), envs.reset(seed=1)
    assert envs.render()[0] == single.render()


def test_torchrl_takes_the_registered_name_and_the_vector_env():
    assert GymEnv(KUHN, **LENIENT).rollout(5)["next", "done"][-1]
    envs = GymWrapper(gymnasium.make_vec(KUHN, 3, **LENIENT))
    assert envs.rollout(8, break_when_any_done=False)["next", "done"].sum() >= 12
    with pytest.raises(InputError, match="did you mean 'pieces'"):
        SeatEnv("senet", peices=2)


def test_sb3_is_told_each_episodes_reward():
    model = MaskablePPO("MlpPolicy", SeatVecEnv("kuhn_poker", 4), n_steps=16, n_epochs=1).learn(64)
    assert {episode["r"] for episode in model.ep_info_buffer} <= {-2, -1, 1, 2}
    assert 56 <= sum(episode["l"] for episode in model.ep_info_buffer) <= 64


def test_a_policy_is_stored_with_its_normalising_and_clipping(tmp_path):
    envs = VecNormalize(SeatVecEnv("bauernfangen", 8, opponent="random"), clip_obs=1.5)
    model = MaskablePPO("MlpPolicy", envs, n_steps=32, n_epochs=1, seed=0).learn(256)
    model.policy.action_net.weight.data *= 100
    save_policy(model, "bauernfangen", tmp_path / "model.safetensors")
    agent = make_agent(f"{tmp_path}:temperature=1", "bauernfangen")
    view = sample_view(agent.game, 4)
    shown = torch.tensor(envs.normalize_obs(view.observation.astype(np.float32)))
    theirs = model.policy.get_distribution(shown, view.action_mask).distribution.probs.detach()
    np.testing.assert_allclose(agent.probabilities(view), theirs, atol=1e-3)
    scores, _ = module_of(agent.model, agent.game, shown.shape[1])(torch.tensor(view.observation))
    np.testing.assert_allclose(scores.detach(), agent.outputs(view)[0], atol=1e-3)

    model.save(tmp_path / "sb3.zip")
    with pytest.raises(InputError, match="trained under VecNormalize"):
        save_policy(MaskablePPO.load(tmp_path / "sb3.zip"), "bauernfangen", tmp_path / "bare")


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda envs: DQN("MlpPolicy", envs, buffer_size=9), "DQN"),
        (lambda envs: RecurrentPPO("MlpLstmPolicy", envs), "RecurrentPPO"),
        (lambda envs: PPO("MlpPolicy", envs, policy_kwargs={"activation_fn": torch.nn.ELU}), "ELU"),
        (lambda envs: PPO("MlpPolicy", VecFrameStack(envs, 2)), "VecFrameStack"),
        (lambda envs: PPO("MlpPolicy", type("Mine", (VecMonitor,), {})(envs)), "Mine"),
        (
            lambda _: PPO(
                "MlpPolicy", gymnasium.wrappers.NormalizeObservation(gymnasium.make(KUHN))
            ),
            "ObservationWrapper",
        ),
    ],
)
def test_what_cannot_be_stored_is_refused_by_name(tmp_path, make, name):
    with pytest.raises(InputError, match=name):
        save_policy(make(SeatVecEnv("kuhn_poker", 2)), "kuhn_poker", tmp_path / "model")


def test_openspiels_games_states_and_solvers_can_be_copied_and_pickled():
    solver = cfr.CFRSolver(load_game("kuhn_poker"))
    for each in (solver, copied := copy.deepcopy(solver)):
        each.evaluate_and_update_policy()
    assert copied.average_policy().to_dict() == solver.average_policy().to_dict()
    state = load_game("bauernfangen:ranks=UK").new_initial_state()
    for _ in range(10):
        state.apply_action(state.legal_actions()[0])
    code = f"import pickle; s = pickle.loads({pickle.dumps(state.clone())}); print(s, s.history())"
    assert run_python(code).stdout == f"{state} {state.history()}\n"


@pytest.mark.parametrize("spec", ["bauernfangen", "grasobern:deals=3", "senet:max_steps=5"])
def test_openspiel_is_told_of_enough_chance_nodes(spec):
    game = load_game(make_game(spec))
    state, events = game.new_initial_state(), 0
    while not state.is_terminal():
        events += state.is_chance_node()
        state.apply_action(state.legal_actions()[0])
    assert events <= game.max_chance_nodes_in_history()
    assert len(state.history()) <= game.max_history_length()


@pytest.mark.parametrize(("viewer", "hidden"), [("mover", 1), ("spectator", 0)])
def test_a_single_seat_is_rendered_for_its_viewer(viewer, hidden):
    env = SeatEnv("kuhn_poker", seat=0, render_mode="ansi", viewer=viewer)
    env.reset(seed=0)
    assert env.render() == env.aec.text("player_0" if hidden else None)
    assert env.aec.text("player_0") != env.aec.text()


def test_the_opponent_can_be_swapped_for_a_spec():
    def rewards(envs):
        envs.seed(0), envs.reset()
        return [envs.step(np.ones(32, int))[1].tolist() for _ in range(3)]

    swapped = SeatVecEnv("kuhn_poker", 32, opponent="random")
    swapped.set_attr("opponent", "heuristic")
    assert rewards(swapped) == rewards(SeatVecEnv("kuhn_poker", 32, opponent="heuristic"))
    single = SeatEnv("senet", opponent="heuristic", on_illegal="first")
    single.reset(seed=0)
    single.opponent = "random"
    single.step(0)
    assert single._bot.agent.spec_text == "random"


@pytest.mark.parametrize(
    "call",
    [
        lambda envs: envs.set_options({"dealer": 1}),
        lambda envs: envs.set_attr("seat", 1),
        lambda envs: envs.env_method("reset"),
    ],
)
def test_what_the_sb3_env_would_ignore_is_refused(call):
    with pytest.raises(InputError):
        call(SeatVecEnv("grasobern", 2))


def test_the_final_info_has_the_mask_of_a_game_that_was_cut_off():
    cut, whole = (SeatVectorEnv("senet", 2, max_episode_steps=steps) for steps in (1, None))
    infos = [envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))[4] for envs in (cut, whole)]
    np.testing.assert_equal(infos[0]["final_info"], infos[1])
