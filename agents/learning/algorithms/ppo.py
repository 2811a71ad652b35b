"""Proximal policy optimisation with action masks, one network for all seats.

With `magnet`, a KL term pulls the policy towards a reference, as in magnetic mirror descent. With
`critic_sees_all`, advantages come from a second network that is shown every hand. It is never saved
with the model, and the policy gets nothing from it but the advantages.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from ...networks.mlp import MLP, input_scale, private_entries
from ..experience import Experience
from .base import Algorithm, Loss, masked_log_softmax


class PPO(Algorithm):
    kind = "policy"

    def other_networks(self, rng: np.random.Generator) -> dict[str, nn.Module]:
        game, networks = self.game, dict[str, nn.Module]()
        if self.settings.magnet:
            networks["magnet"] = copy.deepcopy(self.network).requires_grad_(False)
        if self.settings.critic_sees_all:
            scale = input_scale(game)
            scale = np.concatenate([scale, *[scale[private_entries(game)]] * (game.players - 1)])
            networks["critic"] = MLP(scale, self.settings.hidden, 0, game.players, rng)
        return networks

    def loss_for(self, experience: Experience, progress: float) -> Loss:
        settings = self.settings
        observations = self.tensor(experience.observations(self.game))
        masks = self.tensor(experience.masks(self.game))
        actions = self.tensor(experience.actions)[:, None]

        scores, old_values = self.predict(self.network, observations)
        old_log_chances = masked_log_softmax(scores, masks).gather(1, actions)[:, 0]
        if settings.critic_sees_all:
            everything = torch.cat([observations, self._hidden_from_mover(experience)], dim=1)
            old_values = self.predict(self.trained["critic"], everything)[1]
        if settings.magnet:
            log_magnet = masked_log_softmax(self.predict(self._magnet(), observations)[0], masks)

        returns = self.tensor(experience.returns(old_values.cpu().numpy(), settings.gae_lambda))
        # Dividing by the stakes leaves the best move in every position as it was, and keeps rare
        # high-stakes deals from drowning out the rest.
        stakes = self.tensor(self.game.stakes(experience.states))[:, None] ** settings.stake_power
        advantages = ((returns - old_values) / stakes)[:, 0]
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        # Blocks, euros and wins differ in size; this makes one value weight suit them all.
        value_scale = stakes * ((returns / stakes)[:, 0].std(correction=0) + 1e-2)
        entropy_bonus = settings.entropy_at(progress)

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            scores, values = self.network(observations[rows])
            log_policy = masked_log_softmax(scores, masks[rows])
            policy = log_policy.exp()
            log_ratio = log_policy.gather(1, actions[rows])[:, 0] - old_log_chances[rows]
            ratio, advantage = log_ratio.exp(), advantages[rows]
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            figures = {
                "policy_loss": -torch.minimum(ratio * advantage, clipped * advantage).mean(),
                "value_loss": ((values - returns[rows]) / value_scale[rows]).square().mean(),
                "entropy": -(policy * log_policy).sum(dim=1).mean(),
                "approx_kl": (ratio - 1 - log_ratio).mean(),
                "clip_fraction": (ratio != clipped).float().mean(),
            }
            total = figures["policy_loss"] - entropy_bonus * figures["entropy"]
            total = total + settings.value_coef * figures["value_loss"]
            if settings.critic_sees_all:
                errors = self.trained["critic"](everything[rows])[1] - returns[rows]
                figures["critic_loss"] = (errors / value_scale[rows]).square().mean()
                total = total + settings.value_coef * figures["critic_loss"]
            if settings.magnet:
                figures["magnet_kl"] = (policy * (log_policy - log_magnet[rows])).sum(dim=1).mean()
                total = total + settings.magnet * figures["magnet_kl"]
            return total, figures

        return loss

    def _magnet(self) -> nn.Module:
        every = self.settings.magnet_every
        if self.updates == 0 or (every and self.updates % every == 0):
            self.trained["magnet"].load_state_dict(self.network.state_dict())
        return self.trained["magnet"]

    def _hidden_from_mover(self, experience: Experience) -> Tensor:
        private = private_entries(self.game)
        others = range(1, self.game.players)
        parts = [experience.observations(self.game, place)[:, private] for place in others]
        return self.tensor(np.hstack(parts))
