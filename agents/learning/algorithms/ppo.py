"""Proximal policy optimisation with action masks, one network for all seats."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from ...networks.inputs import input_scale, private_entries
from ...networks.mlp import MLP
from ..experience import Experience
from .base import Algorithm, Minibatch, at_actions, masked_log_softmax


class PPO(Algorithm):
    """PPO with GAE. Its batches add `advantages`, `old_log_probs` and `value_scales`.

    With `magnet`, a KL term pulls the policy towards a reference, as in magnetic mirror descent.
    With `critic_sees_all`, advantages come from an MLP that is shown every hand. It is never saved
    with the model, and the policy gets nothing from it but the advantages.
    """

    kind = "policy"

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

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        config, data = self.config, super().prepare(experience)
        scores, old_values = self.predict(self.network, data["inputs"])
        data["old_log_probs"] = at_actions(
            masked_log_softmax(scores, data["masks"]), data["actions"]
        )
        if config.critic_sees_all:
            data["critic_inputs"] = self._every_hand(experience)
            old_values = self.predict(self.trained["critic"], data["critic_inputs"])[1]
        if config.magnet:
            magnet_scores = self.predict(self._magnet(), data["inputs"])[0]
            data["log_magnet"] = masked_log_softmax(magnet_scores, data["masks"])

        returns = self.tensor(experience.returns(old_values.cpu().numpy(), config.gae_lambda))
        # Dividing by the stakes leaves the best move in every position as it was, and keeps rare
        # high-stakes deals from drowning out the rest.
        stakes = self.tensor(self.game.stakes(experience.states))[:, None] ** config.stake_power
        advantages = ((returns - old_values) / stakes)[:, 0]
        return data | {
            "returns": returns,
            "advantages": (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8),
            # Blocks, euros and wins differ in size; this makes one value_coef suit them all.
            "value_scales": stakes * ((returns / stakes)[:, 0].std(correction=0) + 1e-2),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        config, policy = self.config, batch.log_policy.exp()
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

    def _magnet(self) -> nn.Module:
        every = self.config.magnet_every
        if self.updates == 0 or (every and self.updates % every == 0):
            self.trained["magnet"].load_state_dict(self.network.state_dict())
        return self.trained["magnet"]

    def _every_hand(self, experience: Experience) -> Tensor:
        private, others = private_entries(self.game), range(1, self.game.players)
        hands = [experience.observations_of(place)[:, private] for place in others]
        return self.tensor(np.hstack([experience.view.observation, *hands]))
