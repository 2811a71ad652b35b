"""The self-play loop: play games, update, repeat."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from folkzoo.envs import View
from folkzoo.envs.devices.arrays import Device, moved
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike, load_game
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.errors import InputError
from folkzoo.files import user_path
from folkzoo.loader import Code, Loader
from folkzoo.machine import require_memory
from folkzoo.user_code import FAILURES, describe_failure, is_raised_by_user

from ..base import Agent
from ..networks.agent import NetworkAgent
from ..networks.faithfulness import is_faithful
from ..networks.inputs import sample_view
from ..networks.mixture import MixtureAgent
from ..networks.model import Model, Placement
from ..networks.model_file import save_model
from ..networks.modules import (
    load_weights,
    module_of,
    seeded,
    weights_of,
)
from ..networks.threads import torch_threads
from ..referee import MoveError
from .algorithms import train_settings
from .algorithms.base import Algorithm, Metrics
from .algorithms.imitation import Imitation, ImitationConfig
from .device_games import why_on_host
from .experience import LEARNER, Experience, MoveCount, join_experience
from .first_model import first_model
from .league import League, Snapshot
from .rollouts import Opponents, Rollouts, margin_between, play_rollouts
from .schedule import Schedule
from .settings import TrainSettings
from .shaping import Shaping

_LONGEST_LIKELY_GAME = 4000  # Senet's max_steps can be far beyond any real game

Map = Callable[[Callable[[Rollouts], Experience], Iterable[Rollouts]], Iterator[Experience]]


class Trainer:
    """Self-play in memory, an update at a time. `run` adds a folder, checkpoints and evaluation.

    `settings` is the `train` section of a config. Each update plays whole games, and draws its
    randomness from the seed and its own number, so between updates no game is in flight.
    With `in_tensors`, even the CPU plays by the code of a GPU, which is for testing that code.
    """

    spec_text = "trained"
    """What results call its agent."""
    games_device: Device
    """The torch device on which the games run. `None` is the CPU, in numpy."""
    why_games_on_cpu: str | None
    """With a GPU: what keeps the games off it."""

    def __init__(
        self,
        game: GameLike,
        settings: TrainSettings | Mapping[str, Any] | None = None,
        seed: int = 0,
        threads: int = 1,
        *,
        loader: Loader | None = None,
        in_tensors: bool = False,
    ) -> None:
        self._loader, self._in_tensors = loader or Loader(), in_tensors
        self.game = load_game(game, self._loader)
        self.settings = train_settings(settings or {}, self._loader)
        if isinstance(settings, TrainSettings):  # a config may have chosen this default
            self.settings = self.settings.model_copy(
                update={"play_temperature": settings.play_temperature}
            )
        self.settings.checked_for(self.game)
        self.seed, self.threads = seed, threads
        self.steps = self.updates = 0
        self.latest_moves = MoveCount()
        self.transferred_from: str | None = None
        self.league = League(self.settings.opponents, self.game.teams)
        self.renew_algorithm()
        with self._running_users_code("shaping set-up"):
            shaping = self.settings.shaping
            self.shaping = Shaping(shaping, self._loader) if isinstance(shaping, Code) else None
        self._require_faithful_model()

    @property
    def progress(self) -> float:
        """The share of `train.steps` that is done. It can end a little above 1."""
        return self.steps / self.settings.steps

    def train(self) -> list[Metrics]:
        """Update until `train.steps` are done, and return each update's metrics."""
        metrics = []
        while self.progress < 1:
            metrics.append(self.update())
        return metrics

    def update(self, map_tasks: Map = map, parts: int = 1) -> Metrics:
        """Play `train.games` games, learn from them, and return the metrics.

        The games are split into `parts` tasks for `map_tasks`. Those are played on the CPU, and
        without a GPU that changes no result.
        """
        self._require_steps_left()
        if self.games_device is not None and (map_tasks is not map or parts > 1):
            self.games_device, self.why_games_on_cpu = None, "workers play them"
            require_room_for(self.game, self.settings.games)
        with torch_threads(1), _explaining_lack_of_memory():
            self.start()
            rollouts, experience = self._play(map_tasks, parts)
            self.latest_moves = experience.moves
            if self.algorithm.kind == "afterstate_values":  # it has looked at each other move
                experience.moves.tried += int(experience.view.action_mask.sum()) - len(experience)
            metrics = self._learn(experience, is_own_play=True)
            payoffs = moved(experience.payoffs, None)
            self.league.record(rollouts.lineups, payoffs)
            self._keep_snapshot()
        reward = float(payoffs[rollouts.lineups == LEARNER].mean())
        return {"steps": self.steps, "updates": self.updates, "reward": reward, **metrics}

    def learn_from(self, experience: Experience) -> Metrics:
        """One update on games that were played elsewhere. It returns the metrics."""
        self._require_steps_left()
        self.start()
        self.algorithm.progress = self._stage_progress()
        metrics = self._learn(experience, is_own_play=False)
        return {"steps": self.steps, "updates": self.updates, **metrics}

    def model(self) -> Model:
        """The network as it is now, once it is checked to play as the trained one does."""
        self.start()
        self._require_faithful_model()
        return replace(self.algorithm.model(), mixture=self.league.mixture())

    def agent(self, *, mixture: bool = True, **settings: Any) -> Agent:
        """The network as it is now, or PSRO's mixture. It takes `temperature` and `epsilon`."""
        model = self.model()
        kind = MixtureAgent if mixture and model.mixture else NetworkAgent
        agent = kind(self.game, model, self.threads, **settings)
        agent.spec_text = self.spec_text
        return agent

    def save(self, path: str | Path) -> None:
        """Write the network as a model file, under a name that is not taken."""
        if (path := user_path(path)).exists():
            raise InputError(f"{path} already exists")
        model = self.model()
        path.parent.mkdir(parents=True, exist_ok=True)
        config = {"seed": self.seed, "train": self.settings.model_dump(mode="json")}
        about = {"config": config, "steps": self.steps, "device": str(self.algorithm.device)}
        save_model(model, path, self.game, about)

    def start(self) -> None:
        """Load `train.init` and take the first snapshot. It does nothing if that has been done."""
        if self.league.snapshots:
            return
        if self.settings.init is not None:
            model = first_model(self.settings, self.game, self._loader)
            load_weights(self.algorithm.network, model.tensors)
            self.transferred_from = model.transferred_from
        self.league.snapshots = [Snapshot(0, self.algorithm.model())]

    def renew_algorithm(self) -> None:
        """Build the algorithm afresh: `Imitation` during a warm start, and else the chosen one."""
        kind, config = self.settings.algorithm_class, self.settings
        if self._is_warming_up:
            shared = {key: value for key, value in config if key in ImitationConfig.model_fields}
            kind, config = Imitation, ImitationConfig.model_construct(**shared)
        with self._running_users_code("weights"):
            self.algorithm: Algorithm = kind(self.game, config, self._rng("weights"))
        self.schedule = Schedule(self.algorithm)
        self.games_device = self.why_games_on_cpu = None
        if self._in_tensors:
            self.algorithm.placement = Placement(self.algorithm.device, config.precision)
        if self.algorithm.placement is not None:
            self.why_games_on_cpu = why_on_host(self.algorithm, self._loader)
            if self.why_games_on_cpu is None:
                self.games_device = self.algorithm.device
        if self.games_device is None:
            require_room_for(self.game, self.settings.games)

    @property
    def _is_warming_up(self) -> bool:
        return self.steps < self.settings.warm_start_steps

    def _require_faithful_model(self) -> None:
        """Games are played by a copy of the network that is rebuilt from its state dict."""
        algorithm, settings = self.algorithm, self.settings
        if settings.users_network is None and not isinstance(settings.algorithm, Code):
            return
        with self._running_users_code("trial"):
            inputs = algorithm.inputs(self._sample)
            rebuilt = module_of(Algorithm.model(algorithm), self.game, inputs.shape[1])
            if not is_faithful(rebuilt, algorithm.network, inputs):
                raise InputError(
                    f"the network {settings.network} gives other scores or values once it is "
                    "rebuilt from its state_dict(): keep its tensors in parameters or with "
                    "register_buffer(), let each row depend on itself alone, and draw random "
                    "numbers only while self.training"
                )

    @cached_property
    def _sample(self) -> View:
        return sample_view(self.game, 8)

    def _require_steps_left(self) -> None:
        if self.progress >= 1:
            raise InputError(f"all {self.settings.steps:,} steps are done")

    def _play(self, map_tasks: Map, parts: int) -> tuple[Rollouts, Experience]:
        try:
            rollouts = self._rollouts(threads=self.threads if parts == 1 else 1)
            experience = join_experience(list(map_tasks(play_rollouts, rollouts.split(parts))))
        except MoveError as error:
            if isinstance(error.__cause__, torch.OutOfMemoryError):
                raise error.__cause__ from None
            raise InputError(f"an agent failed in update {self.updates + 1}: {error}") from None
        if experience.choices == 0:
            raise InputError(
                f"nothing to learn from: the learner had no choice in {self.settings.games} games "
                f"of {self.game}"
            )
        return rollouts, replace(experience, opponents=Opponents(rollouts))

    def _rollouts(self, threads: int) -> Rollouts:
        settings, games = self.settings, np.arange(self.settings.games)
        deal_keys = spawn_keys(self._key("deals"), games)
        self.algorithm.progress, self.algorithm.threads = self._stage_progress(), threads
        with self._running_users_code("actor"):
            actor = self.algorithm.actor()
        return Rollouts(
            game=self.game,
            actor=actor,
            keeps_forced_moves=self.algorithm.learns_from_forced_moves,
            opponents=self.league.opponents,
            teacher=settings.teacher if self.algorithm.needs_teacher else None,
            advice_kind=self.algorithm.advice_kind,
            lineups=self.league.lineups(len(games), self._rng("lineups")),
            deal_keys=deal_keys,
            choice_keys=spawn_keys(self._key("choices"), games),
            threads=threads,
            loader=self._loader,
            placement=self.algorithm.placement,
            device=self.games_device,
        )

    def _learn(self, experience: Experience, *, is_own_play: bool) -> Metrics:
        was_warming_up = self._is_warming_up
        with self._running_users_code("shaping"):
            shaped = experience if self.shaping is None else self.shaping(experience)
        with self._running_users_code("torch"):
            self.algorithm.threads = self.threads
            self.schedule.apply(self.algorithm.progress)
            rehearsed = self.algorithm.rehearse(shaped) if is_own_play else shaped
            try:
                metrics = self.algorithm.run_update(rehearsed, self._rng("minibatches"))
            except MoveError as error:  # in a playout
                raise InputError(f"an agent failed in update {self.updates + 1}: {error}") from None
        if self.algorithm.updates == 1:
            self._require_faithful_model()
        if shaped is not experience:
            metrics["shaping"] = float((shaped.rewards - experience.rewards)[:, 0].mean())
        self.steps += experience.choices
        self.updates += 1
        if was_warming_up and not self._is_warming_up:
            warmed = weights_of(self.algorithm.network)
            self.renew_algorithm()
            load_weights(self.algorithm.network, warmed)
        return metrics

    @contextmanager
    def _running_users_code(self, use: str) -> Iterator[None]:
        """With the global generators seeded for this use, and with faults traced to their line."""
        try:
            with seeded(self._key(use)), torch_threads(1):
                yield
        except FAILURES as error:
            if isinstance(error, InputError) or not is_raised_by_user(error):
                raise
            raise InputError(f"training failed: {describe_failure(error)}") from error

    def _stage_progress(self) -> float:
        """A warm start and the training after it each have a whole schedule."""
        warm = self.settings.warm_start_steps
        if self._is_warming_up:
            return self.steps / warm
        return (self.steps - warm) / (self.settings.steps - warm)

    def _keep_snapshot(self) -> None:
        def interval(steps: int) -> int:
            return steps * self.settings.snapshots // self.settings.steps

        pool, opponents = self.league.snapshots, self.settings.opponents
        if interval(self.steps) > interval(pool[-1].steps):
            newest = Snapshot(self.steps, self.algorithm.model())
            if opponents.weighting == "psro":
                keys = spawn_keys(self._key("meta-game"), np.arange(opponents.psro_deals))
                newest.margins = [
                    margin_between(self.game, newest.model, other.model, keys, self.threads)
                    for other in pool
                ]
            pool.append(newest)

    def _key(self, use: str) -> int:
        return root_key(self.seed, "training", self.updates, use)

    def _rng(self, use: str) -> np.random.Generator:
        return np.random.default_rng(self._key(use) % 2**64)


@contextmanager
def _explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError(
            "the GPU's memory is too small for this update: lower train.games or train.minibatch"
        ) from None


def require_room_for(game: AnyGame, games: int) -> None:
    """Refuse an update that would not fit in memory."""
    decisions = min(game.max_length, _LONGEST_LIKELY_GAME)
    per_game = decisions * (3 * game.dtype.itemsize + 2 * game.observation_size)
    require_memory(games * per_game, f"an update of {games:,} games")
