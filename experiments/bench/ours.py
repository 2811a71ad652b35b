"""folkzoo's workloads. A step is one decision; dealing and throwing are timed but not counted."""

import random
from typing import Any

from folkzoo.envs import make_batch, make_game
from folkzoo.envs.compiling import Rows, copy_of, kernel
from folkzoo.envs.contract import apply_action, is_over, legal_actions, settle_chance
from folkzoo.envs.streams import draw_member, make_streams

from .timing import Workload

NORMAL_GAME = "grasobern:knocking=false,contracts=false"


def batched_steps(game: str, size: int = 4096, threads: int = 1) -> Workload:
    batch = make_batch(game, size=size, seed=0, threads=threads)
    out = batch.reset()

    def run() -> int:
        batch.step(batch.random_actions(), out=out)
        return size

    return Workload(run, batch.game.observation_size)


def playouts(game: str, *, is_dealt: bool) -> Workload:
    batch, streams = make_batch(game, size=1, seed=0), make_streams([0])
    batch.reset()
    start = batch.states if is_dealt else batch.game.initial_state()
    return Workload(lambda: _play_out(start, streams, 1000))


@kernel
def _play_out(start: Rows, streams: Rows, games: int) -> int:
    steps, stream = 0, streams[0]
    for _ in range(games):
        state = copy_of(start[0])
        settle_chance(state, stream)
        while not is_over(state):
            apply_action(state, draw_member(stream, legal_actions(state)))
            settle_chance(state, stream)
            steps += 1
    return steps


def state_steps(game: str, *, is_dealt: bool) -> Workload:
    """Random moves from Python, as a search that is written on `State` makes them."""
    start, rng = make_game(game).new_state(), random.Random(0)
    if is_dealt:
        start.settle_chance(0)

    def run() -> int:
        state, steps = start.copy(), 0
        while not state.is_over:
            if state.is_chance:
                outcomes, chances = zip(*state.chance_outcomes)
                state.apply(rng.choices(outcomes, chances)[0])
            else:
                state.apply(rng.choice(state.legal_actions))
                steps += 1
        return steps

    return Workload(run)


def aec_steps(env: Any) -> Workload:
    """The same loop serves any PettingZoo environment with action masks."""
    rng = random.Random(0)
    env.reset(seed=0)

    def run() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(rng.choice(observation["action_mask"].nonzero()[0].tolist()))
                steps += 1
        return steps

    return Workload(run, env.last()[0]["observation"].size)


def ppo_steps(threads: int) -> Workload:
    from folkzoo.agents.learning.settings import TrainSettings
    from folkzoo.agents.learning.trainer import Trainer

    trainer = Trainer(make_game(NORMAL_GAME), TrainSettings(steps=10**12, games=1024), 0, threads)

    def run() -> int:
        before = trainer.steps
        trainer.update()
        return trainer.steps - before

    return Workload(run, trainer.game.observation_size)
