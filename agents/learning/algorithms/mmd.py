"""Magnetic mirror descent (MMD), in its form for networks.

Sokota, D'Orazio, Kolter, Loizou, Lanctot, Mitliagkas, Brown and Kroer, "A unified approach to
reinforcement learning, quantal response equilibria, and two-player zero-sum games" (2023). At each
information state, an update moves the policy towards

    argmax over π of   E_π[q]  −  α KL(π, magnet)  −  KL(π, old policy) / η.

With a uniform magnet the second term is an entropy bonus, so α is `entropy`, and 1/η is `kl_coef`.
With two seats, zero sum and a fixed α, the policy converges to a quantal response equilibrium,
which nears a Nash equilibrium as α falls. As in the paper's deep experiments, the first term is
PPO's clipped objective.
"""

from typing import Any, ClassVar

from torch import Tensor

from folkzoo.envs.game import AnyGame

from ..search_space import Range, SearchSpace, around
from ..settings import Share, Weight
from .averaged import AveragedPolicy
from .base import Minibatch, probabilities
from .ppo import PPO, PPOConfig


class MMDConfig(PPOConfig):
    """The keys of `train` for `mmd`."""

    gae_lambda: Share = 1.0
    """λ of the advantages. Below 1 they lag behind the opponent, and the policy circles more."""
    entropy: Weight = 0.2
    """α at the start: the weight of the pull towards the uniform magnet."""
    final_entropy: Weight | None = None
    """α at the end, which is reached linearly. Defaults to a fifth of `entropy`."""
    play_temperature: Weight = 1.0
    """How the saved model plays: 0 takes its best action, and 1 samples its policy."""
    kl_coef: Weight = 1.5
    """1/η: the weight of the KL divergence from the policy that played the update's games."""

    _final_entropy_share: ClassVar[float] = 0.2


class MMD(AveragedPolicy, PPO):
    """Magnetic mirror descent. Its batches are those of `PPO`."""

    config_class = MMDConfig
    config: MMDConfig

    @classmethod
    def search_space(cls, game: AnyGame, config: Any) -> SearchSpace:
        return super().search_space(game, config) | {
            "kl_coef": around(config.kl_coef, 4),
            "gae_lambda": Range(low=0.9, high=1),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        log_ratios = batch.log_policy - batch.old_log_policy
        reverse_kl = (probabilities(batch.log_policy) * log_ratios).sum(dim=1)
        self.log(reverse_kl=reverse_kl)
        return super().loss(batch) + self.config.kl_coef * reverse_kl.mean()
