"""The training league: the learner plays itself, frozen snapshots of itself, or fixed agents.

Snapshots are drawn uniformly, by PFSP or by PSRO. Prioritised fictitious self-play (PFSP) is from
Vinyals and others, "Grandmaster level in StarCraft II using multi-agent reinforcement learning"
(2019). Policy-space response oracles (PSRO) are from Lanctot and others, "A unified game-theoretic
approach to multiagent reinforcement learning" (2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from folkzoo.specs import Spec

from ..networks.model import Model
from ..solvers.matrix_games import max_entropy_nash
from .experience import LEARNER
from .rollouts import seats_by_team
from .settings import OpponentSettings

_MEMORY = 0.9  # decay of the win and game counts, in each update that meets the snapshot


@dataclass
class Snapshot:
    """A frozen copy of the learner's model, taken after `steps` training steps."""

    steps: int
    model: Model
    wins: float = 1.0
    games: float = 2.0
    """The learner's decayed counts against this snapshot, from a prior of one win and one loss."""
    margins: list[float] = field(default_factory=list)
    """For PSRO: its margin over each earlier snapshot."""


class League:
    """The pool of opponents, and the distribution from which each training game draws one."""

    def __init__(self, settings: OpponentSettings, teams: Sequence[Sequence[int]]) -> None:
        self.settings, self.teams = settings, teams
        self.snapshots: list[Snapshot] = []
        self._meta_strategy = np.zeros(0)

    @property
    def opponents(self) -> list[Model | Spec]:
        """The baselines, then the snapshots. Lineups number them from 1; the learner is 0."""
        pool = self.snapshots if self.settings.pool else []
        return [*self.settings.baselines, *(snapshot.model for snapshot in pool)]

    def shares(self) -> NDArray[np.float64]:
        """The chance of a game against the learner itself, and against each opponent."""
        settings = self.settings
        pool = np.ones(len(self.snapshots) if settings.pool else 0)
        if settings.pool and settings.weighting == "pfsp":
            pool = np.array([(1 - each.wins / each.games) ** 2 + 1e-3 for each in self.snapshots])
        if settings.weighting == "psro":
            pool = self.meta_strategy()
        weights = [
            settings.latest,
            *settings.baselines.values(),
            *settings.pool * pool / pool.sum(),
        ]
        return np.asarray(np.divide(weights, sum(weights)))

    def meta_strategy(self) -> NDArray[np.float64]:
        """PSRO's mixture: the Nash equilibrium of the game in which each side picks a snapshot."""
        size = len(self.snapshots)
        if len(self._meta_strategy) != size:
            margins = np.zeros((size, size))
            for row, snapshot in enumerate(self.snapshots):
                margins[row, :row] = snapshot.margins
            self._meta_strategy = max_entropy_nash(margins - margins.T).clip(0)
        return self._meta_strategy

    def mixture(self) -> tuple[tuple[float, Model], ...]:
        """What a PSRO run has found: its snapshots, each after its weight. Other runs have none."""
        if self.settings.weighting != "psro":
            return ()
        weights = zip(self.meta_strategy().round(6).tolist(), self.snapshots)
        return tuple((weight, each.model.as_in_league) for weight, each in weights if weight > 0)

    def lineups(self, games: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """[games, seats]: the learner in a random team, and one drawn opponent in all the rest."""
        shares = self.shares()
        opponents = rng.choice(len(shares), games, p=shares)
        is_learner = seats_by_team(self.teams)[rng.integers(len(self.teams), size=games)]
        return np.where(is_learner, LEARNER, opponents[:, None])

    def record(self, lineups: NDArray[np.int64], payoffs: NDArray[np.float64]) -> None:
        """Update the win counts against snapshots. A win is a payoff above the table's average."""
        if not self.settings.pool:
            return
        own = payoffs[np.arange(len(payoffs)), lineups.argmin(axis=1)]
        points = (1 + np.sign(np.round(own - payoffs.mean(axis=1), 9))) / 2
        opponents = lineups.max(axis=1)
        for number, snapshot in enumerate(self.snapshots, 1 + len(self.settings.baselines)):
            met = opponents == number
            if met.any():
                snapshot.wins = _MEMORY * snapshot.wins + float(points[met].sum())
                snapshot.games = _MEMORY * snapshot.games + float(met.sum())
