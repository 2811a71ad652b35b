"""Distillation: regress a network on a teacher's values, such as those of a solved table.

It is a variant of Rusu and others, "Policy distillation" (2016). Here the targets are afterstate
values, and the positions come from the learner's own play.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import take_rows
from folkzoo.errors import SettingError

from ...networks.afterstates import Afterstates, afterstates
from ...solvers.solutions import shipped_benchmark
from ..experience import Experience
from ..settings import TrainSettings, Weight
from .base import Algorithm, Minibatch


class DistillationConfig(TrainSettings):
    """The keys of `train` for `distil`."""

    value_coef: Weight = 0.5
    """The weight of the error common to all moves of a decision, beside that of their gaps."""


class Distillation(Algorithm):
    """The learner plays, and the position after each legal move is fitted to the teacher's value.

    Its batches have a row for each decision, and in it a place for each move: `inputs`, `targets`,
    and `masks` for the places in use. No position after a move of `exact_positions` is trained on.
    """

    config_class = DistillationConfig
    config: DistillationConfig
    supports_shaping = False
    supports_records = False
    kind = "afterstate_values"
    needs_teacher = True
    supports_rehearsal = False
    advice_kind = "values"

    @classmethod
    def check(cls, game: AnyGame, config: DistillationConfig) -> None:
        if game.hides_information or game.players != 2 or not game.is_zero_sum:
            cause = f"distil needs a zero-sum game for two without hidden cards, not {game.name}"
            raise SettingError(f"{cause}; try imitate", ("algorithm",))

    def __init__(self, game: AnyGame, config: TrainSettings, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.held_out = np.zeros(0, np.int64)
        if (benchmark := shipped_benchmark(game)) is not None:
            rows, actions = np.nonzero(~np.isnan(benchmark.values))
            after = afterstates(game, take_rows(benchmark.states, rows), actions)
            self.held_out = np.unique(_hashes(after))

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        rows, actions = np.nonzero(experience.view.action_mask & ~np.isnan(experience.advice))
        after = afterstates(self.game, take_rows(experience.states, rows), actions)
        targets = np.empty(after.paid.shape, np.float32)
        still_to_come = experience.advice[rows, actions, None] * [1, -1] - after.paid
        np.put_along_axis(targets, after.columns, still_to_come, axis=1)
        is_used = after.is_live[:, 0] & ~np.isin(_hashes(after), self.held_out)

        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        moves = np.zeros((len(experience), places.max(initial=0) + 1), np.int64)
        masks = np.zeros(moves.shape, np.bool_)
        moves[rows, places], masks[rows, places] = np.arange(len(rows)), is_used
        columns = {
            "inputs": self.inputs(after.view),
            "targets": self.tensor(targets),
            "columns": self.tensor(after.columns),
        }
        by_decision = {name: column[self.tensor(moves)] for name, column in columns.items()}
        return by_decision | {"masks": self.tensor(masks)}

    def loss(self, batch: Minibatch) -> Tensor:
        masks, errors = batch.masks[:, :, None], batch.targets.new_zeros(batch.targets.shape)
        values = self.network(batch.inputs[batch.masks])[1]
        errors[batch.masks] = values - batch.targets[batch.masks]
        errors = errors.gather(2, batch.columns)
        # An error that all moves of a decision share changes no choice.
        shared = errors.sum(dim=1, keepdim=True) / masks.sum(dim=1, keepdim=True).clamp(1)
        advantage_loss = ((errors - shared) * masks).square().mean()
        value_loss = shared.square().mean()
        self.log(advantage_loss=advantage_loss, value_loss=value_loss)
        # The root keeps the gradient's size as the errors shrink, far below Adam's epsilon.
        return (advantage_loss + self.config.value_coef * value_loss + 1e-12).sqrt()


def _hashes(after: Afterstates) -> NDArray[np.int64]:
    observations: NDArray[Any] = after.view.observation
    factors = np.random.default_rng(0).integers(2**63, size=observations.shape[1])
    return np.asarray(np.einsum("ij,j->i", observations, factors))
