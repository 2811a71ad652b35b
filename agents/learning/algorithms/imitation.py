"""Imitation: the learner plays, and a teacher says what it should have done (DAgger).

The teacher is asked about the positions that the learner reaches, so it learns to recover from its
own mistakes. The values are those of its own play, ready for reinforcement learning or search.
"""

from torch import Tensor

from ..experience import Experience
from .base import Algorithm, Loss, masked_log_softmax


class Imitation(Algorithm):
    kind = "policy"

    def loss_for(self, experience: Experience, progress: float) -> Loss:
        observations = self.tensor(experience.observations(self.game))
        masks = self.tensor(experience.masks(self.game))
        advice = self.tensor(experience.advice)
        old_values = self.predict(self.network, observations)[1].cpu().numpy()
        returns = self.tensor(experience.returns(old_values, self.settings.gae_lambda))
        return_variance = returns[:, 0].var(correction=0) + 1e-4

        def loss(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
            scores, values = self.network(observations[rows])
            log_policy = masked_log_softmax(scores, masks[rows])
            policy_loss = -(advice[rows] * log_policy).sum(dim=1).mean()
            value_loss = (values - returns[rows]).square().mean() / return_variance
            agrees = log_policy.argmax(dim=1) == advice[rows].argmax(dim=1)
            return policy_loss + self.settings.value_coef * value_loss, {
                "imitation_loss": policy_loss,
                "value_loss": value_loss,
                "agreement": agrees.float().mean(),
            }

        return loss
