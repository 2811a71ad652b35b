"""The self-play loop: play games, update, repeat."""

import numpy as np

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.matches import Matches
from folkzoo.envs.streams import root_key, spawn_keys

from ..network import NetworkAgent
from .collector import LEARNER, collect
from .learner import Metrics
from .ppo import PPO
from .settings import TrainSettings


class Trainer:
    """Each update plays whole games, and draws its randomness from the seed and its own number."""

    def __init__(self, game: AnyGame, settings: TrainSettings, seed: int, threads: int = 1) -> None:
        self.game, self.settings, self.seed, self.threads = game, settings, seed, threads
        self.steps = self.updates = 0
        self.learner = PPO(game, settings, self._rng("weights"))

    @property
    def progress(self) -> float:
        return self.steps / self.settings.steps

    def update(self) -> Metrics:
        games = np.arange(self.settings.games)
        keys = [spawn_keys(self._key(use), games) for use in ("deals", "choices")]
        actor = NetworkAgent(self.game, self.learner.model(), self.threads, temperature=1)
        lineups = np.full((len(games), self.game.players), LEARNER)
        experience = collect(Matches(self.game, *keys), [actor], lineups)
        if len(experience) == 0:
            raise InputError(f"there is nothing to learn: every move was forced in {self.game}")
        metrics = self.learner.update(experience, self.progress, self._rng("minibatches"))
        self.steps += len(experience)
        self.updates += 1
        return {"steps": self.steps, "updates": self.updates, **metrics}

    def _key(self, use: str) -> int:
        return root_key(self.seed, "training", self.updates, use)

    def _rng(self, use: str) -> np.random.Generator:
        return np.random.default_rng(self._key(use) % 2**64)
