"""Imitation of a teacher (DAgger)."""

from torch import Tensor

from ..experience import Experience
from .base import Algorithm, Minibatch


class Imitation(Algorithm):
    """The learner plays, and a teacher says what it should have done. Its batches add `advice`.

    The teacher is asked about the positions that the learner reaches, so it learns to recover from
    its own mistakes. The values are those of its own play, ready for reinforcement or search.
    """

    kind = "policy"
    needs_teacher = True

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        data = super().prepare(experience)
        old_values = self.predict(self.network, data["inputs"])[1].cpu().numpy()
        returns = self.tensor(experience.returns(old_values, self.config.gae_lambda))
        variances = (returns[:, 0].var(correction=0) + 1e-4).expand(len(returns))
        return data | {
            "returns": returns,
            "advice": self.tensor(experience.advice),
            "variances": variances,
        }

    def loss(self, batch: Minibatch) -> Tensor:
        imitation_loss = -(batch.advice * batch.log_policy).sum(dim=1).mean()
        value_loss = (batch.values - batch.returns).square().mean() / batch.variances[0]
        agrees = batch.log_policy.argmax(dim=1) == batch.advice.argmax(dim=1)
        self.log(imitation_loss=imitation_loss, value_loss=value_loss, agreement=agrees)
        return imitation_loss + self.config.value_coef * value_loss
