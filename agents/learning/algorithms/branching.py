"""Branching: learn the value of every legal move, by playing each one out in the same deal."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows
from folkzoo.envs.drivers.view import blind_rows, take_rows
from folkzoo.envs.game import AnyGame

from ...base import Agent
from ...networks.agent import NetworkAgent
from ...networks.inference import Floats
from ...networks.model import Model
from ...networks.modules import torch_threads, weights_of
from ..experience import Experience
from ..exploring import Explorer, bid_bonuses
from ..labels import Columns, Labels
from ..playouts import distinct_moves, play_out
from ..settings import TrainSettings
from .base import Algorithm, Minibatch

_LEAST_CHANCE = 0.1  # of a hopeless move, to be played out
_SHARE_OF_BLIND = 0.25  # a decision before the deal is the same one every time
_LEAST_NEW_SHARE = 0.05  # of an update's weights in the average
_MEMORY = 0.9  # the share of an action's noise that survives an update


class Branching(Algorithm):
    """Approximate policy iteration. Its batches have `targets`, `weights` and `returns`.

    At a decision from self-play, the legal moves are played out by the greedy network, in the true
    deal. That deal is a fair draw from what the seat could believe, and its luck cancels between
    the moves. So a rare bid is valued at every auction, however seldom it is chosen.

    Playouts cost most of the time, so they go to close calls with much at stake. That choice reads
    only the mover's view, and so biases no value. The network plays all seats of a playout, so the
    values are those of self-play.

    An update learns from the playouts that the one before it began, so all threads stay busy.
    """

    kind = "action_values"

    def __init__(self, game: AnyGame, config: TrainSettings, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.bonuses = np.zeros(game.num_actions)
        self.variances = np.ones(game.num_actions)
        """Of each action's results about its value, in stakes. A bid's are far above a card's."""
        self.labels = Labels()

    def other_networks(self) -> dict[str, nn.Module]:
        return {"average": copy.deepcopy(self.network).requires_grad_(False)}

    def model(self) -> Model:
        """A running average of the weights. It plays better than those of any one noisy step."""
        network = self.trained["average"] if self.updates else self.network
        return replace(super().model(), tensors=weights_of(network))

    def update(self, experience: Experience) -> None:
        with torch_threads(self.threads - self._playout_threads // 2):
            super().update(experience)
        share = max(_LEAST_NEW_SHARE, 8 / (8 + self.updates))
        averages = self.trained["average"].state_dict().values()
        for average, new in zip(averages, self.network.state_dict().values()):
            average.copy_(average.lerp(new, share) if new.is_floating_point() else new)

    def actor(self) -> Agent:
        return Explorer(self.agent(), self.bonuses, self.config.epsilon)

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        config, agent, stakes = self.config, self.agent(), self.game.stakes(experience.states)
        scores = np.where(experience.view.action_mask, agent.outputs(experience.view)[0], -np.inf)
        share = config.bid_share + self.progress * (config.final_bid_share - config.bid_share)
        self.bonuses = bid_bonuses(self.game, scores / stakes[:, None], share * config.games)

        rows, tried = self._choose(experience.view, scores, stakes[:, None])
        view = replace(experience.view[rows], keys=self.rng.integers(2**63, size=len(rows)))
        states = take_rows(experience.states, rows)
        known = {
            "inputs": self.inputs(view).cpu().numpy(),
            "scores": scores[rows],
            "stakes": stakes[rows, None],
        }
        earlier, self.labels = self.labels, self._play_out(view, states, tried, known)
        return self._targets(**(earlier.columns() or self.labels.columns()))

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
        gaps = scores.max(axis=1, keepdims=True) - scores - self.bonuses * stakes
        chances = np.exp(-2 * gaps.clip(0) / noise).clip(_LEAST_CHANCE) * distinct_moves(view, best)
        doubts = np.sqrt(np.square(chances * noise).sum(axis=1))
        doubts *= stakes[:, 0] ** (self.config.branch_stakes - 1)
        doubts[blind_rows(view.states)] *= _SHARE_OF_BLIND
        shares = self.config.branch_share * doubts / max(doubts.mean(), 1e-9)
        rows = np.flatnonzero(self.rng.random(len(shares)) < shares)
        rows = rows if len(rows) else doubts.argmax(keepdims=True)
        chances = chances[rows] / chances[rows].max(axis=1, keepdims=True).clip(1e-9)
        tried = self.rng.random(chances.shape) < chances
        tried[np.arange(len(rows)), best[rows]] = True
        return rows, tried

    def _play_out(
        self, view: View, states: Rows, tried: NDArray[np.bool_], known: Columns
    ) -> Labels:
        agent = NetworkAgent(self.game, self.model())
        how = self.config.gae_lambda, self.config.branch_horizon

        def work(begin: int, end: int) -> Columns:
            part = slice(begin, end)
            results = play_out(agent, view[part], states[part], tried[part], *how)
            return {name: column[part] for name, column in known.items()} | {"results": results}

        return Labels.begin(work, len(view), self._playout_threads)

    @property
    def _playout_threads(self) -> int:
        # torch's thread settings are the whole process's, so a user's network is asked in turn.
        return 1 if self.config.users_network or self.config.encoder else self.threads

    def _note_errors(self, errors: NDArray[np.floating], masks: NDArray[np.bool_]) -> None:
        counts = masks.sum(axis=0)
        found = np.square(errors).sum(axis=0) / np.maximum(counts, 1)
        # A rare action's few results must not make it seem certain.
        found = np.maximum(found, np.median(found[counts > 0]) + 1e-4)
        kept = _MEMORY if self.updates else 0
        self.variances = np.where(
            counts, kept * self.variances + (1 - kept) * found, self.variances
        )
