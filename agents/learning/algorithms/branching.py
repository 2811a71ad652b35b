"""Branching: approximate policy iteration that values the legal moves by playing them out.

Action values are estimated by playouts, as in Lagoudakis and Parr, "Reinforcement learning as
classification" (2003), but the network regresses on the values instead of classifying the best
move. All moves of a decision are played out in the same deal: common random numbers, as in the
vine sampler of Schulman and others, "Trust region policy optimization" (2015).
"""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from folkzoo.envs import View
from folkzoo.envs.contract import at_stake
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Real, Reasons, Whole
from folkzoo.envs.view import blind_rows

from ...base import Agent
from ...networks.agent import OWN_SCORES, NetworkAgent
from ...networks.inference import Floats
from ..experience import Experience, MoveCount
from ..playouts import Columns, Critic, Labels, distinct_moves, play_out, with_equivalents
from ..search_space import Range, SearchSpace, around
from ..settings import Share, TrainSettings, Weight
from .averaged import Averaged
from .base import Minibatch

_LEAST_CHANCE = 0.1  # of a hopeless move, to be played out
_SHARE_OF_BLIND = 0.25  # a decision before the deal is the same one every time
_LEAST_NEW_SHARE = 0.05  # of an update's weights in the average
_MEMORY = 0.9  # the share of an action's noise that survives an update


class BranchingConfig(TrainSettings):
    """The keys of `train` for `branching`."""

    gae_lambda: Share = 0.9
    """λ of a playout's return, which mixes its result with the mover's later values."""
    value_coef: Weight = 0.5
    """The weight of the value loss beside that of the differences between moves."""
    branch_share: Annotated[Real, Field(gt=0, le=1)] = 0.3
    """About this share of the decisions is played out, close calls first."""
    branch_stakes: Share = 1.0
    """Decisions are played out in proportion to their stakes to this power."""
    branch_horizon: Annotated[Whole, Field(ge=1)] = 10
    """A playout ends after this many of the mover's later decisions, with the network's value."""
    final_bid_share: Share = 0.02
    """The value of `bid_share` at the end, which is reached linearly."""

    def idle_keys(self) -> Reasons:
        yield "rehearsal", "under branching, set both bid shares to 0"
        yield from super().idle_keys()

    def idle_keys_for(self, game: AnyGame) -> Reasons:
        yield from super().idle_keys_for(game)
        if not at_stake.supports(game.dtype):
            yield "branch_stakes", f"the stakes of {game.name} do not vary"


class Branching(Averaged):
    """Approximate policy iteration. Its batches have `targets`, `weights` and `returns`.

    At a decision from self-play, the legal moves are played out by the greedy network, in the true
    deal. That deal is a fair draw from what the seat could believe, and its luck cancels between
    the moves. So a rare bid is valued at every auction, however seldom it is chosen.

    Playouts cost most of the time, so they go to close calls with much at stake. That choice reads
    only the mover's view, and so biases no value. In a playout the network takes the learner's
    seats, and opponents keep theirs. So against a fixed agent it learns a best response.

    An update learns from the playouts that the one before it began, so all threads stay busy.
    """

    config_class = BranchingConfig
    config: BranchingConfig
    supports_shaping = False
    supports_records = False
    kind = "action_values"

    def __init__(self, game: AnyGame, config: TrainSettings, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.variances = np.ones(game.num_actions)
        """Of each action's results about its value, in stakes. A bid's are far above a card's."""
        self.labels = Labels()

    @classmethod
    def search_space(cls, game: AnyGame, config: BranchingConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "gae_lambda": Range(low=0.7, high=1),
            "value_coef": around(config.value_coef, 4),
            "branch_share": around(config.branch_share, 2.5, most=1),
        }

    def newest_share(self) -> float:
        return max(_LEAST_NEW_SHARE, 8 / (8 + self.updates))

    def actor(self) -> Agent:
        return self.bid_bonuses.explorer(self.agent(), self.config.epsilon)

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        stakes = self.game.stakes(experience.states)
        if (scores := experience.extras.get(OWN_SCORES)) is None:  # from a subclass's actor
            scores = self.agent().outputs(experience.view)[0]
        scores = np.where(experience.view.action_mask, scores, -np.inf)
        rows, tried = self._choose(experience.view, scores, stakes[:, None])
        view = replace(experience.view[rows], keys=self.rng.integers(2**63, size=len(rows)))
        known = {
            "inputs": self.inputs(view).cpu().numpy(),
            "scores": scores[rows],
            "stakes": stakes[rows, None],
        }
        earlier, self.labels = self.labels, self._play_out(experience, rows, view, tried, known)
        # Playouts count once they are waited for, so that no thread's pace shows in the count.
        experience.moves.tried += int(np.sum(earlier.columns().get("moves", 0)))
        columns = earlier.columns() or self.labels.columns()
        return self._targets(**{name: each for name, each in columns.items() if name != "moves"})

    def _targets(
        self, inputs: NDArray[Any], scores: Floats, stakes: Floats, results: Floats
    ) -> dict[str, Tensor]:
        masks = ~np.isnan(results[:, :, 0])
        targets = np.where(masks, results[:, :, 0], 0)
        returns = results[np.arange(len(scores)), scores.argmax(axis=1)]
        self._note_errors(np.where(masks, targets - scores, 0) / stakes, masks)
        return {
            "inputs": self.tensor(inputs),
            "masks": self.tensor(masks),
            "targets": self.tensor(targets),
            "weights": self.tensor((masks / self.variances / stakes**2).astype(np.float32)),
            "returns": self.tensor(returns),
            "value_scales": self.tensor(stakes * (np.std(returns / stakes) + 1e-2)),
        }

    def loss(self, batch: Minibatch) -> Tensor:
        errors, weights = batch.scores - batch.targets, batch.weights
        # What all moves of a decision have in common is the deal's luck.
        luck = (weights * errors).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
        advantage_loss = (weights * (errors - luck).square()).sum() / batch.masks.sum()
        value_errors = torch.cat([luck, batch.values - batch.returns], dim=1)
        value_loss = (value_errors / batch.value_scales).square().mean()
        self.log(advantage_loss=advantage_loss, value_loss=value_loss)
        return advantage_loss + self.config.value_coef * value_loss

    def _choose(
        self, view: View, scores: Floats, stakes: Floats
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """The rows to learn from, and in each the best move and one or more rivals."""
        best, noise = scores.argmax(axis=1), stakes * np.sqrt(self.variances)
        gaps = scores.max(axis=1, keepdims=True) - scores - self.bid_bonuses.bonuses * stakes
        chances = np.exp(-2 * gaps.clip(0) / noise).clip(_LEAST_CHANCE) * distinct_moves(view, best)
        priorities = np.sqrt(np.square(chances * noise).sum(axis=1))
        priorities *= stakes[:, 0] ** (self.config.branch_stakes - 1)
        priorities[blind_rows(view.states)] *= _SHARE_OF_BLIND
        shares = self.config.branch_share * priorities / max(priorities.mean(), 1e-9)
        rows = np.flatnonzero(self.rng.random(len(shares)) < shares)
        rows = rows if len(rows) else priorities.argmax(keepdims=True)
        chances = chances[rows] / chances[rows].max(axis=1, keepdims=True).clip(1e-9)
        tried = self.rng.random(chances.shape) < chances
        tried[np.arange(len(rows)), best[rows]] = True
        return rows, tried

    def _play_out(
        self,
        experience: Experience,
        rows: NDArray[np.intp],
        view: View,
        tried: NDArray[np.bool_],
        known: Columns,
    ) -> Labels:
        config = self.config
        critic = Critic(
            NetworkAgent(self.game, self.model()), config.gae_lambda, config.branch_horizon
        )
        experience = replace(experience, opponents=list(experience.opponents))

        def work(begin: int, end: int) -> Columns:
            part, own = slice(begin, end), replace(experience, moves=MoveCount())
            results = play_out(critic, own, rows[part], tried[part], view.keys[part])
            return {name: column[part] for name, column in known.items()} | {
                "results": with_equivalents(view[part], tried[part], results),
                "moves": np.array([own.moves.tried]),
            }

        return Labels.begin(work, len(view), self._playout_threads)

    @property
    def _threads_for_torch(self) -> int:
        return self.threads - self._playout_threads // 2

    @property
    def _playout_threads(self) -> int:
        # torch's thread settings are the whole process's, so a user's network is asked in turn.
        # So is an opponent, which may not be thread-safe.
        config, league = self.config, self.config.opponents
        return (
            1
            if config.users_network or config.encoder or league.pool or league.baselines
            else self.threads
        )

    def _note_errors(self, errors: NDArray[np.floating], masks: NDArray[np.bool_]) -> None:
        counts = masks.sum(axis=0)
        found = np.square(errors).sum(axis=0) / np.maximum(counts, 1)
        # A rare action's few results must not make it seem certain.
        found = np.maximum(found, np.median(found[counts > 0]) + 1e-4)
        kept = _MEMORY if self.updates else 0
        self.variances = np.where(
            counts, kept * self.variances + (1 - kept) * found, self.variances
        )
