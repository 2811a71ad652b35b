"""The peers' workloads, on our games or their nearest. Each raises ImportError if missing."""

import itertools
import random
import warnings
from importlib import import_module
from typing import Any

from .ours import NORMAL_GAME, aec_steps
from .timing import Workload

_CHANCE_EVENTS = 1 + 52  # of a deal of Hearts: the way of passing, and the cards


def openspiel_steps(name: str, *, as_lists: bool = False) -> Workload:
    """An observer is its quickest way to a tensor. Its own learners take each as a list."""
    pyspiel, rng = import_module("pyspiel"), random.Random(0)
    game, make = (
        pyspiel.load_game(name),
        import_module("open_spiel.python.observation").make_observation,
    )
    # Hearts has only an information state.
    observer = make(game) or make(game, pyspiel.IIGObservationType(perfect_recall=True))

    def run() -> int:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes())
                state.apply_action(rng.choices(outcomes, chances)[0])
            else:
                if as_lists:
                    state.information_state_tensor()
                else:
                    observer.set_from(state, state.current_player())
                state.apply_action(rng.choice(state.legal_actions()))
                steps += 1
        return steps

    return Workload(run, observer.tensor.size)


def openspiel_hearts_steps(*, is_dealt: bool) -> Workload:
    """The loop of `state_steps`."""
    game, rng = import_module("pyspiel").load_game("hearts"), random.Random(0)
    start = _dealt_without_a_pass(game, rng) if is_dealt else game.new_initial_state()

    def run() -> int:
        state, steps = start.clone(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes())
                state.apply_action(rng.choices(outcomes, chances)[0])
            else:
                state.apply_action(rng.choice(state.legal_actions()))
                steps += 1
        return steps

    return Workload(run)


def _dealt_without_a_pass(hearts: Any, rng: random.Random) -> Any:
    state = hearts.new_initial_state()
    state.apply_action(0)
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


def openspiel_hearts_playouts() -> Workload:
    """Whole games, from the deal on, in one call each."""
    pyspiel, seeds = import_module("pyspiel"), itertools.count()
    game = pyspiel.load_game("hearts")
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]

    def run() -> int:
        pyspiel.evaluate_bots(state := game.new_initial_state(), bots, next(seeds))
        return int(state.move_number()) - _CHANCE_EVENTS

    return Workload(run)


def openspiel_hearts_rollouts() -> Workload:
    """From a dealt hand. Its quickest playout loop is reached through a two-node MCTS."""
    pyspiel, rng, rollouts = import_module("pyspiel"), random.Random(0), 500
    state = _dealt_without_a_pass(game := pyspiel.load_game("hearts"), rng)
    while len(state.legal_actions()) < 2:
        state.apply_action(rng.choice(state.legal_actions()))
    cards_left: int = _CHANCE_EVENTS + 52 - state.move_number()
    evaluator = pyspiel.RandomRolloutEvaluator(rollouts, 0)
    bot = pyspiel.MCTSBot(game, evaluator, 1.0, 2, 100, False, 0, False)

    def run() -> int:
        bot.step(state)
        return rollouts * (2 * cards_left - 1)

    return Workload(run)


def tictactoe_steps() -> Workload:
    with warnings.catch_warnings(action="ignore"):
        return aec_steps(import_module("pettingzoo.classic.tictactoe_v3").env())


def maskable_ppo_steps() -> Workload:
    """The network, epochs and minibatch of our PPO, on 16 single-seat envs against `random`."""
    from folkzoo.agents.adapters.seat_env import SeatEnv

    envs = import_module("stable_baselines3.common.vec_env").DummyVecEnv(
        [lambda: SeatEnv(NORMAL_GAME, opponent="random")] * 16
    )
    network = {"net_arch": [128, 128], "activation_fn": import_module("torch.nn").ReLU}
    model = import_module("sb3_contrib").MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=256,
        batch_size=2048,
        n_epochs=2,
        policy_kwargs=network,
        device="cpu",
    )

    def run() -> int:
        model.learn(16 * 256, reset_num_timesteps=False)
        return 16 * 256

    return Workload(run, envs.observation_space.shape[0])


def rlcard_bridge_steps() -> Workload:
    env, rng = import_module("rlcard").make("bridge", config={"seed": 0}), random.Random(0)

    def run() -> int:
        state, steps = env.reset()[0], 0
        while not env.is_over():
            state = env.step(rng.choice(list(state["legal_actions"])))[0]
            steps += 1
        return steps

    return Workload(run, env.reset()[0]["obs"].size)


def pgx_backgammon_steps(size: int = 1024) -> Workload:
    """Compiled by JAX with its random moves and restarts, on as many cores as JAX takes."""
    jax, env = import_module("jax"), import_module("pgx").make("backgammon")
    restarting = jax.vmap(import_module("pgx.experimental").auto_reset(env.step, env.init))

    def advance(state, key):  # type: ignore[no-untyped-def]
        key, choice, luck = jax.random.split(key, 3)
        actions = jax.random.categorical(choice, jax.numpy.log(state.legal_action_mask))
        return restarting(state, actions, jax.random.split(luck, size)), key

    with jax.default_device(jax.devices("cpu")[0]):
        key = jax.random.PRNGKey(0)
        carried = [jax.jit(jax.vmap(env.init))(jax.random.split(key, size)), key]
    compiled = jax.jit(advance)

    def run() -> int:
        carried[:] = jax.block_until_ready(compiled(*carried))
        return size

    return Workload(run, carried[0].observation.shape[1])
