"""Imitation learning: from a teacher in the style of DAgger, and from records by behaviour cloning.

DAgger is from Ross, Gordon and Bagnell, "A reduction of imitation learning and structured
prediction to no-regret online learning" (2011). Unlike DAgger, `Imitation` keeps no data from
earlier updates.
"""

from torch import Tensor

from ..experience import Experience
from ..settings import Share, TrainSettings, Weight
from .base import Algorithm, Minibatch, at_actions


class ImitationConfig(TrainSettings):
    """The keys of `train` for `imitate`."""

    gae_lambda: Share = 0.9
    """λ of the value targets."""
    value_coef: Weight = 0.5
    """The weight of the value loss beside the imitation loss."""


class Imitation(Algorithm):
    """The learner plays, and a teacher says what it should have done. Its batches add `advice`.

    The teacher is asked about the positions that the learner reaches, so it learns to recover from
    its own mistakes. The values are those of its own play, ready for reinforcement or search.
    """

    config_class = ImitationConfig
    config: ImitationConfig
    supports_records = False
    starts_from_any_kind = True
    kind = "policy"
    needs_teacher = True
    supports_rehearsal = False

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


class CloningConfig(TrainSettings):
    """The keys of `train` for behaviour cloning."""

    value_coef: Weight = 0.5
    """The weight of the value loss beside the imitation loss."""


class Cloning(Algorithm):
    """Behaviour cloning: maximise the likelihood of recorded moves. The values fit the returns."""

    config_class = CloningConfig
    config: CloningConfig
    starts_from_any_kind = True

    def loss(self, batch: Minibatch) -> Tensor:
        imitation_loss = -at_actions(batch.log_policy, batch.actions).mean()
        value_loss = batch.value_loss(batch.returns)
        agrees = batch.log_policy.argmax(dim=1) == batch.actions
        self.log(imitation_loss=imitation_loss, value_loss=value_loss, agreement=agrees)
        return imitation_loss + self.config.value_coef * value_loss
