"""Regularised Nash dynamics (R-NaD), the algorithm of DeepNash.

Perolat and others, "Mastering the game of Stratego with model-free multiagent reinforcement
learning" (2022). It repeats three steps:

1. *Reward transformation.* A move costs its mover η log(π / π_reg), which the other seats share.
2. *Dynamics.* The policy follows the replicator dynamics of that game to their fixed point, by the
   NeuRD update of Hennes and others, "Neural replicator dynamics" (2020).
3. *Update.* The fixed point becomes the next regularisation policy, π_reg.
"""

import copy
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Whole

from ..experience import Experience
from ..search_space import Range, SearchSpace, around
from ..settings import Positive, Share, Weight
from .averaged import AveragedPolicy
from .base import Minibatch, at_actions, masked_log_softmax, probabilities
from .policy_gradient import Beta, PolicyGradient, PolicyGradientConfig

_PAPERS_CLIP = 10_000


class RNaDConfig(PolicyGradientConfig):
    """The keys of `train` for `rnad`."""

    epochs: Annotated[Whole, Field(ge=1)] = 1
    """Passes over each update's decisions."""
    play_temperature: Weight = 1.0
    """How the saved model plays: 0 takes its best action, and 1 samples its policy."""
    adam_beta1: Beta = 0.0
    """Adam's momentum. The paper has none. Muon's matrices keep their own."""
    eta: Weight = 0.15
    """η: the weight of the regularisation, in standard deviations of the returns."""
    iterations: Annotated[Whole, Field(ge=1)] = 3
    """How many regularisation policies there are in a run. Each lasts for as many steps."""
    logit_limit: Positive = 4.0
    """β: no logit is pushed further than this from the mean of the legal ones."""
    importance_clip: Positive | None = 4.0
    """Rare moves are damped so that no importance weight is above this. null is the paper's way."""
    gae_lambda: Share = 1.0
    """λ of the returns."""
    value_coef: Weight = 0.5
    """The weight of the value loss, relative to the policy loss."""


class RNaD(AveragedPolicy, PolicyGradient):
    """Regularised Nash dynamics. Its batches add `advantages`, with a column for each action."""

    config_class = RNaDConfig
    config: RNaDConfig
    supports_league = False
    supports_records = False
    supports_tensors = True

    iteration = -1
    reward_scale = 0.0
    """The running standard deviation of the returns. Games pay in different units."""

    @classmethod
    def search_space(cls, game: AnyGame, config: RNaDConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "eta": around(config.eta, 3),
            "iterations": around(config.iterations, 4),
            "logit_limit": around(config.logit_limit, 2),
            "gae_lambda": Range(low=0.7, high=1),
        }

    def newest_share(self) -> float:
        """The average stands for one iteration's fixed point, so it spans a fifth of one."""
        return 5 / (5 + self.updates / self.config.iterations)

    def other_networks(self) -> dict[str, nn.Module]:
        names = "regulariser", "earlier_regulariser"
        copies = {name: copy.deepcopy(self.network).requires_grad_(False) for name in names}
        return super().other_networks() | copies

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        config, data = self.config, super().prepare(experience)
        spread = self._scale_for(float(data["returns"][:, 0].std(correction=0)) + 1e-3)
        self.reward_scale += (spread - self.reward_scale) / min(self.updates + 1, 100)
        scores, values = self.predict(self.network, data["inputs"])
        log_policy = masked_log_softmax(scores, data["masks"])
        policy = probabilities(log_policy)
        log_ratios = log_policy - self._log_regulariser(data["inputs"], data["masks"])
        penalties = config.eta * self.reward_scale * log_ratios * data["masks"]

        paid = at_actions(penalties, data["actions"])
        transformed = experience.with_transfers(-paid)
        returns = self.tensor(transformed.returns(values, config.gae_lambda))

        # Every move's penalty is known. The rest is sampled, so it is weighted by importance.
        surprise = returns[:, 0] + paid - values[:, 0]
        weighted = surprise / at_actions(policy, data["actions"])
        action_values = (-penalties).scatter_add(1, data["actions"][:, None], weighted[:, None])
        baseline = (policy * action_values).sum(dim=1, keepdim=True)
        self.log(regulariser_kl=(policy * log_ratios).sum(dim=1))
        if config.importance_clip is None:
            advantages = (action_values - baseline) * data["masks"] / self.reward_scale
            advantages = advantages.clamp(-_PAPERS_CLIP, _PAPERS_CLIP)
        else:  # which moves no fixed point, and is a policy gradient for the rare moves
            damping = (config.importance_clip * policy).clamp(max=1)
            advantages = (action_values - baseline) * damping / self.reward_scale
        return data | {"returns": returns, "advantages": advantages}

    def loss(self, batch: Minibatch) -> Tensor:
        legal, limit = batch.masks.sum(dim=1, keepdim=True), self.config.logit_limit
        scores = batch.scores.where(batch.masks, 0)
        logits = scores - scores.sum(dim=1, keepdim=True) / legal
        # NeuRD pushes each logit by its advantage, however unlikely the move has become.
        is_free = torch.where(batch.advantages > 0, logits < limit, logits > -limit)
        policy_loss = -(logits * batch.advantages * is_free).sum(dim=1).mean()
        value_loss = ((batch.values - batch.returns) / self.reward_scale).square().mean()
        entropy = -(probabilities(batch.log_policy) * batch.log_policy).sum(dim=1)
        self.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy)
        return policy_loss + self.config.value_coef * value_loss

    def _log_regulariser(self, inputs: Tensor, masks: Tensor) -> Tensor:
        """log π_reg. In the first half of an iteration it moves from the last one to the new."""
        iteration, within = divmod(self.progress * self.config.iterations, 1)
        latest, earlier = self.trained["regulariser"], self.trained["earlier_regulariser"]
        if iteration != self.iteration:
            earlier.load_state_dict((latest if self.updates else self.network).state_dict())
            fixed_point = self.trained["average"] if self.updates else self.network
            latest.load_state_dict(fixed_point.state_dict())
            self.iteration = int(iteration)
        log_policy = masked_log_softmax(self.predict(latest, inputs)[0], masks)
        if within >= 0.5:
            return log_policy
        return masked_log_softmax(self.predict(earlier, inputs)[0], masks).lerp(
            log_policy, 2 * within
        )
