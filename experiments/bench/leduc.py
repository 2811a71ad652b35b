"""Our learners and OpenSpiel's on Leduc poker, each for the same time on one core.

Ours have their shipped configs, and OpenSpiel's have the settings of its examples.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from ..config import load_config
from ..exploit.measure import measure_exploitability

Clock = Callable[[], float]
"""Gives the share of the time that is used."""


def _clock(seconds: float) -> Clock:
    started = time.perf_counter()
    return lambda: (time.perf_counter() - started) / seconds


def _ours(algorithm: str, seconds: float) -> float:
    from folkzoo.agents.learning import Trainer

    config = load_config(f"leduc/{algorithm}")
    game = "openspiel:game=leduc_poker"
    Trainer(game, config.train).update()  # which compiles
    trainer, used = Trainer(game, config.train), _clock(seconds)
    while (share := used()) < 1:
        trainer.steps = int(share * trainer.settings.steps)  # so that schedules follow the clock
        trainer.update()
    return float(measure_exploitability(game, trainer.agent())["nash_conv"])


def _openspiels(train: Callable[[Any, float], Any], seconds: float) -> float:
    from folkzoo.agents.networks.modules import seeded
    from folkzoo.agents.networks.threads import torch_threads

    game = import_module("pyspiel").load_game("leduc_poker")
    with seeded(0), torch_threads(1):
        learned = train(game, seconds)
        policy = _openspiel("policy").tabular_policy_from_callable(game, learned)
    return float(_openspiel("algorithms.exploitability").nash_conv(game, policy))


def _openspiel(module: str) -> Any:
    return import_module(f"open_spiel.python.{module}")


def _deep_cfr(game: Any, seconds: float) -> Any:
    solver = _openspiel("pytorch.deep_cfr").DeepCFRSolver(
        game,
        policy_network_layers=(64,),
        advantage_network_layers=(64,),
        num_iterations=1,
        num_traversals=375,
        learning_rate=1e-3,
        batch_size_advantage=256,
        batch_size_strategy=256,
        policy_network_train_steps=1,
        advantage_network_train_steps=375,
    )
    used = _clock(seconds)
    while used() < 1:
        solver.solve()
    solver._num_iterations, solver._policy_network_train_steps = 0, 2500
    solver.solve()  # the average policy, whose time is not counted
    return solver.action_probabilities


def _nfsp(game: Any, seconds: float, **settings: Any) -> Any:
    nfsp, rl_environment = _openspiel("pytorch.nfsp"), _openspiel("rl_environment")
    sizes = game.information_state_tensor_size(), game.num_distinct_actions(), [128], 2_000_000
    settings |= {"replay_buffer_capacity": 200_000, "epsilon_start": 0.06, "epsilon_end": 0.001}
    agents = [nfsp.NFSP(seat, *sizes, 0.1, **settings) for seat in range(2)]
    env, used = rl_environment.Environment(game), _clock(seconds)
    while used() < 1:
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)

    def average_policy(state: Any) -> dict[int, float]:
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": [state.information_state_tensor()] * 2, "legal_actions": [legal] * 2}
        step = rl_environment.TimeStep(seen | {"current_player": seat}, None, None, None)
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            chances = agents[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}

    return average_policy


LEARNERS: dict[str, Callable[[float], float]] = {
    **{name: partial(_ours, name) for name in ("deep_cfr", "mmd", "rnad", "nfsp")},
    "OpenSpiel Deep CFR": partial(_openspiels, _deep_cfr),
    "OpenSpiel NFSP": partial(_openspiels, partial(_nfsp, update_target_network_every=19_200)),
    "OpenSpiel NFSP, with Adam and a quicker target network": partial(
        _openspiels, partial(_nfsp, optimizer_str="adam", update_target_network_every=1000)
    ),
}
"""Each trains for so many seconds, and gives its exact NashConv."""
