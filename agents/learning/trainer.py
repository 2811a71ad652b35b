"""The self-play loop: play games, update, repeat."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key, spawn_keys

from ..networks.model_file import find_model
from ..referee.checked_answers import MoveError
from ..specs import make_agent
from .algorithms.base import Algorithm, Metrics
from .algorithms.dmc import DMC
from .algorithms.imitation import Imitation
from .algorithms.ppo import PPO
from .algorithms.td import TD
from .experience import Experience, join_experience
from .league import League, Snapshot
from .rehearsal import rare_deals
from .rollouts import Rollouts, play_rollouts
from .settings import TrainSettings

ALGORITHMS: dict[str, type[Algorithm]] = {
    "ppo": PPO,
    "dmc": DMC,
    "td": TD,
    "imitate": Imitation,
}

Map = Callable[[Callable[[Rollouts], Experience], Iterable[Rollouts]], Iterator[Experience]]


class Trainer:
    """Each update plays whole games, and draws its randomness from the seed and its own number.

    So between updates no game is in flight and no generator has a state to save.
    """

    def __init__(self, game: AnyGame, settings: TrainSettings, seed: int, threads: int = 1) -> None:
        self.game, self.settings, self.seed, self.threads = game, settings, seed, threads
        settings.require_room_for(game)
        self.steps = self.updates = 0
        self.league = League(settings.opponents)
        self.learner = self.new_learner()

    @property
    def progress(self) -> float:
        return self.steps / self.settings.steps

    @property
    def is_warming_up(self) -> bool:
        return self.steps < self.settings.warm_start_steps

    def new_learner(self) -> Algorithm:
        algorithm = "imitate" if self.is_warming_up else self.settings.algorithm
        return ALGORITHMS[algorithm](self.game, self.settings, self._rng("weights"))

    def update(self, map_tasks: Map = map, parts: int = 1) -> Metrics:
        """The games are split into `parts` tasks for `map_tasks`, which changes no result."""
        if self.updates == 0:
            self._begin()
        try:
            rollouts = self._rollouts(threads=self.threads if parts == 1 else 1)
            experience = join_experience(list(map_tasks(play_rollouts, rollouts.split(parts))))
        except MoveError as error:
            raise InputError(f"an agent failed in update {self.updates + 1}: {error}") from None
        if len(experience) == 0:
            raise InputError(
                f"nothing to learn from: the learner had no choice in {self.settings.games} games "
                f"of {self.game}"
            )
        was_warming_up = self.is_warming_up
        metrics = self.learner.update(experience, self._stage_progress(), self._rng("minibatches"))
        self.league.record(rollouts.lineups, experience.payoffs)
        self.steps += len(experience)
        self.updates += 1
        if was_warming_up and not self.is_warming_up:
            warmed, self.learner = self.learner.network.tensors(), self.new_learner()
            self.learner.network.load(warmed)
        self._keep_snapshot()
        reward = float(experience.payoffs[rollouts.lineups == 0].mean())
        return {"steps": self.steps, "updates": self.updates, "reward": reward, **metrics}

    def _begin(self) -> None:
        if self.settings.init is not None:
            model = find_model(self.settings.init, self.game)
            self.settings.require_shape_of(model)
            self.learner.network.load(model.tensors)
        self.league.snapshots = [Snapshot(0, self.learner.model())]

    def _rollouts(self, threads: int) -> Rollouts:
        settings, games = self.settings, np.arange(self.settings.games)
        deal_keys = spawn_keys(self._key("deals"), games)
        rehearsed = round(len(games) * settings.rehearsal * (1 - self.progress))
        if rehearsed and settings.teacher:
            teacher = make_agent(settings.teacher, self.game)
            deal_keys[:rehearsed] = rare_deals(teacher, rehearsed, self._rng("rehearsal"))
        return Rollouts(
            game=self.game,
            learner=self.learner.model(),
            epsilon=settings.epsilon,
            opponents=self.league.opponents,
            teacher=settings.teacher if isinstance(self.learner, Imitation) else None,
            lineups=self.league.lineups(len(games), self.game.players, self._rng("lineups")),
            deal_keys=deal_keys,
            choice_keys=spawn_keys(self._key("choices"), games),
            threads=threads,
        )

    def _stage_progress(self) -> float:
        """A warm start and the training after it each have a whole schedule."""
        warm = self.settings.warm_start_steps
        if self.is_warming_up:
            return self.steps / warm
        return (self.steps - warm) / (self.settings.steps - warm)

    def _keep_snapshot(self) -> None:
        def interval(steps: int) -> int:
            return steps * self.settings.snapshots // self.settings.steps

        if interval(self.steps) > interval(self.league.snapshots[-1].steps):
            self.league.snapshots.append(Snapshot(self.steps, self.learner.model()))

    def _key(self, use: str) -> int:
        return root_key(self.seed, "training", self.updates, use)

    def _rng(self, use: str) -> np.random.Generator:
        return np.random.default_rng(self._key(use) % 2**64)
