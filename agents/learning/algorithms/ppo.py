"""Proximal policy optimisation (PPO) with action masks, and one network for all seats.

Schulman, Wolski, Dhariwal, Radford and Klimov, "Proximal policy optimization algorithms" (2017).
Advantages come from undiscounted GAE: Schulman and others, "High-dimensional continuous control
using generalized advantage estimation" (2016). The optional KL penalty towards a reference policy,
the *magnet*, follows the magnetic mirror descent of Sokota and others, "A unified approach to
reinforcement learning, quantal response equilibria, and two-player zero-sum games" (2023).
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from folkzoo.envs.contract import at_stake
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Reasons, Whole

from ...base import Agent
from ...networks.agent import ReportingAgent
from ...networks.inputs import input_scale, private_entries
from ...networks.mlp import MLP
from ...networks.modules import outputs_of, seeded, twin_if_stochastic
from ..experience import Experience, reported_outputs
from ..search_space import Range, SearchSpace, around
from ..settings import Positive, Share, Weight
from .base import Minibatch, at_actions, masked_log_softmax, probabilities
from .policy_gradient import PolicyGradient, PolicyGradientConfig


class PPOConfig(PolicyGradientConfig):
    """The keys of `train` for `ppo`."""

    gae_lambda: Share = 0.9
    """λ of the advantages (GAE) and of the value targets."""
    clip: Positive = 0.2
    """How far the ratio of the new probability to the old may move from 1."""
    value_coef: Weight = 0.5
    """The weight of the value loss, relative to the policy loss."""
    entropy: Weight = 0.03
    """The entropy bonus at the start."""
    final_entropy: Weight | None = None
    """The entropy bonus at the end, which is reached linearly. Defaults to `entropy`."""
    magnet: Weight = 0.0
    """The weight of a KL term that pulls the policy towards a reference policy, the magnet."""
    magnet_every: Annotated[Whole, Field(ge=1)] | None = None
    """Updates between resets of the magnet to the policy. By default it is the initial policy."""
    critic_sees_all: bool = False
    """Take advantages from a centralised critic, an MLP that sees every hand. Not in the model."""
    stake_power: Share = 0.5
    """Advantages and value errors are divided by the deal's stake to this power."""

    _final_entropy_share: ClassVar[float] = 1.0

    def entropy_at(self, progress: float) -> float:
        """The entropy bonus at `progress`, the share of the training steps that is done."""
        default = self._final_entropy_share * self.entropy
        final = default if self.final_entropy is None else self.final_entropy
        return self.entropy + progress * (final - self.entropy)

    def _uses_hidden(self) -> bool:
        return self.critic_sees_all or super()._uses_hidden()

    def idle_keys(self) -> Reasons:
        yield from super().idle_keys()
        if not self.magnet:
            yield "magnet_every", "the magnet's weight is 0"

    def idle_keys_for(self, game: AnyGame) -> Reasons:
        yield from super().idle_keys_for(game)
        if not at_stake.supports(game.dtype):
            yield "stake_power", f"the stakes of {game.name} do not vary"


class PPO(PolicyGradient):
    """PPO with GAE.

    In its batches, `returns` are the λ-returns, [rows, seats from the mover]. They also have:

    - `advantages`, [rows]: the mover's, already divided by the stake and normalised
    - `old_log_policy`, [rows, actions]: the `log_policy` before the update
    - `old_log_probs`, [rows]: its entry for the action that was taken
    - `value_scales`, [rows, 1]: what the errors of the values are divided by, before squaring

    The entropy bonus of the moment is `self.config.entropy_at(self.progress)`.
    """

    config_class = PPOConfig
    config: PPOConfig
    kind = "policy"
    supports_records = False
    supports_tensors = True

    @classmethod
    def search_space(cls, game: AnyGame, config: PPOConfig) -> SearchSpace:
        space = super().search_space(game, config)
        space |= {"entropy": around(config.entropy, 4), "gae_lambda": Range(low=0.5, high=1)}
        if config.final_entropy is not None:  # else it follows `entropy`
            space["final_entropy"] = around(config.final_entropy, 4)
        return space

    def actor(self) -> Agent:
        return ReportingAgent(self.game, self.agent().model, self.threads, temperature=1)

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        config, data = self.config, super().prepare(experience)
        old_scores, old_values = self._old_outputs(experience, data["inputs"])
        data["old_log_policy"] = masked_log_softmax(old_scores, data["masks"])
        data["old_log_probs"] = at_actions(data["old_log_policy"], data["actions"])
        if config.critic_sees_all:
            data["critic_inputs"] = self._every_hand(experience)
            old_values = self.predict(self.trained["critic"], data["critic_inputs"])[1]
        if config.magnet:
            magnet_scores = self.predict(self._magnet(), data["inputs"])[0]
            data["log_magnet"] = masked_log_softmax(magnet_scores, data["masks"])

        # Returns and values have a column for each seat. The first is the mover's.
        returns = self.tensor(experience.returns(old_values, config.gae_lambda))
        # Dividing by the stake changes no best move, and keeps rare high stakes from dominating.
        stakes = self.tensor(self.game.stakes(experience.states))[:, None] ** config.stake_power
        advantages = ((returns - old_values) / stakes)[:, 0]
        scale = self._scale_for(float(advantages.std(correction=0) + 1e-8))
        return data | {
            "returns": returns,
            "advantages": (advantages - advantages.mean()) / scale,
            # Games pay in different units. Scaling the errors makes one value_coef suit them all.
            "value_scales": stakes * ((returns / stakes)[:, 0].std(correction=0) + 1e-2),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        config, policy = self.config, probabilities(batch.log_policy)
        log_ratio = at_actions(batch.log_policy, batch.actions) - batch.old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        value_loss = ((batch.values - batch.returns) / batch.value_scales).square().mean()
        entropy = -(policy * batch.log_policy).sum(dim=1).mean()
        self.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy)
        self.log(approx_kl=ratio - 1 - log_ratio, clip_fraction=ratio != clipped)
        total = (
            policy_loss
            - config.entropy_at(self.progress) * entropy
            + config.value_coef * value_loss
        )
        if config.critic_sees_all:
            errors = self.trained["critic"](batch.critic_inputs)[1] - batch.returns
            critic_loss = (errors / batch.value_scales).square().mean()
            self.log(critic_loss=critic_loss)
            total = total + config.value_coef * critic_loss
        if config.magnet:
            magnet_kl = (policy * (batch.log_policy - batch.log_magnet)).sum(dim=1).mean()
            self.log(magnet_kl=magnet_kl)
            total = total + config.magnet * magnet_kl
        return total

    def other_networks(self) -> dict[str, nn.Module]:
        game, networks = self.game, dict[str, nn.Module]()
        if self.config.magnet:
            networks["magnet"] = copy.deepcopy(self.network).requires_grad_(False)
        if self.config.critic_sees_all:
            scale = input_scale(game)
            scale = np.concatenate([scale, *[scale[private_entries(game)]] * (game.players - 1)])
            hidden = self.config.mlp_hidden
            networks["critic"] = MLP(
                game, len(scale), hidden, scale=scale, has_scores=False, rng=self.rng
            )
        return networks

    def _old_outputs(self, experience: Experience, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The network's scores and values. Before the first step, the actor's reports are those."""
        reported = reported_outputs(experience) if experience is self._just_played else None
        if reported is None:
            return self.predict(self.network, inputs)
        return self.tensor(reported[0]), self.tensor(reported[1])

    def _magnet(self) -> nn.Module:
        every = self.config.magnet_every
        if self.updates == 0 or (every and self.updates % every == 0):
            self.trained["magnet"].load_state_dict(self.network.state_dict())
        return self.trained["magnet"]

    def _every_hand(self, experience: Experience) -> Tensor:
        """The critic's input: the mover's observation, then the private part of the others'."""
        private, others = self.tensor(private_entries(self.game)), range(1, self.game.players)
        hands = [self.tensor(experience.observations_of(place))[:, private] for place in others]
        return torch.hstack([self.tensor(experience.view.observation), *hands])

    def _minibatches(self, columns: Mapping[str, Tensor]) -> Iterator[Minibatch]:
        """Yield minibatches, recomputing the old probabilities if the network is stochastic.

        With dropout or batch norm, the probability ratio would differ from 1 before any weight has
        moved. So a copy of the old network is run on the same rows, with the same dropout mask.
        """
        old_network = None
        if self.config.users_network is not None:
            old_network = twin_if_stochastic(
                self.network, self.model(), self.game, columns["inputs"]
            )
        for batch in super()._minibatches(columns):
            if old_network is not None:
                mask_seed = int(self.rng.integers(2**63))
                with seeded(mask_seed), torch.no_grad():
                    old_scores = outputs_of(old_network, batch.inputs)[0]
                with seeded(mask_seed):
                    _ = batch.scores  # which runs the network, with that mask
                vars(batch)["old_log_policy"] = masked_log_softmax(old_scores, batch.masks)
                vars(batch)["old_log_probs"] = at_actions(batch.old_log_policy, batch.actions)
            yield batch
