"""Proximal policy optimisation with action masks, one network for all seats."""

import torch
from torch import Tensor

from .collector import Experience
from .learner import Learner, Loss, masked_log_softmax


class PPO(Learner):
    kind = "policy"

    def loss_for(self, experience: Experience, progress: float) -> Loss:
        settings = self.settings
        observations = self.tensor(experience.observations(self.game))
        masks = self.tensor(experience.masks(self.game))
        actions = self.tensor(experience.actions)[:, None]

        scores, old_values = self.predict(self.network, observations)
        old_log_chances = masked_log_softmax(scores, masks).gather(1, actions)[:, 0]
        returns = self.tensor(experience.returns(old_values.cpu().numpy(), settings.trace))
        advantages = (returns - old_values)[:, 0]
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        # Blocks, euros and wins differ in size; this makes one value weight suit them all.
        return_variance = returns[:, 0].var(correction=0) + 1e-4
        final_entropy = (
            settings.entropy if settings.final_entropy is None else settings.final_entropy
        )
        entropy_bonus = settings.entropy + progress * (final_entropy - settings.entropy)

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            scores, values = self.network(observations[rows])
            log_policy = masked_log_softmax(scores, masks[rows])
            log_ratio = log_policy.gather(1, actions[rows])[:, 0] - old_log_chances[rows]
            ratio, advantage = log_ratio.exp(), advantages[rows]
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
            entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
            value_loss = (values - returns[rows]).square().mean() / return_variance
            total = policy_loss - entropy_bonus * entropy + settings.value_weight * value_loss
            return total, {
                "policy_loss": policy_loss,
                "value_loss": value_loss,
                "entropy": entropy,
                "approx_kl": (ratio - 1 - log_ratio).mean(),
                "clip_fraction": (ratio != clipped).float().mean(),
            }

        return loss
