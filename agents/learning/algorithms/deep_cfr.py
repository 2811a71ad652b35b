"""Deep counterfactual regret minimisation (Deep CFR).

Brown, Lerer, Gross and Sandholm, "Deep counterfactual regret minimization" (2019). In iteration t,
the current strategy comes from an *advantage network*, by regret matching. Sampled regrets go into
one reservoir, and the current strategy into another, each with the weight t (linear CFR). The
advantage network fits the first. The *average policy* fits the second, and is the result.

The paper's traverser tries all its moves, which only short games allow. Ours follows one path by a
fixed uniform policy, so that no importance weights are needed, as in McAleer, Farina, Lanctot and
Sandholm, "ESCHER" (2023). Each move on the way is valued by one playout of the current strategy: a
*probe*, as in Gibson and others, "Generalized sampling and variance in counterfactual regret
minimization" (2012).
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Count, Whole

from ...base import Agent, Extras, sample_actions
from ...networks.agent import NetworkAgent
from ...registry import make_agent
from ..buffers import ReservoirBuffer
from ..experience import Experience
from ..playouts import play_out
from ..settings import TrainSettings, Weight
from .base import Algorithm, Minibatch


class DeepCFRConfig(TrainSettings):
    """The keys of `train` for `deep_cfr`."""

    games: Annotated[Whole, Field(ge=1, le=100_000)] = 1500
    """Traversals in each update, which is one iteration. Each draws one seat as its traverser."""
    epochs: Count = 8
    """Each network's gradient steps in an update draw this many times the update's decisions."""
    reservoir: Count = 1_000_000
    """How many decisions each of the two memories holds."""
    value_coef: Weight = 0.1
    """The weight of the average network's value loss. Only searches use its values."""


class DeepCFR(Algorithm):
    """Deep CFR. `network` is the average policy."""

    config_class = DeepCFRConfig
    config: DeepCFRConfig
    supports_shaping = False
    supports_league = False
    supports_records = False

    def __init__(self, game: AnyGame, config: DeepCFRConfig, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.regrets = ReservoirBuffer(config.reservoir)
        self.strategies = ReservoirBuffer(config.reservoir)

    def other_networks(self) -> dict[str, nn.Module]:
        return {"advantages": self.new_network()}

    def bidder(self) -> NetworkAgent:
        return self.values_agent(self.trained["advantages"])

    def actor(self) -> Agent:
        traverser = make_agent("random", self.game)
        if self.game.bid_actions:  # at random it would bid in nearly every deal
            traverser = self.bid_bonuses.explorer(self.bidder(), epsilon=1)
        return Traversal(traverser, RegretMatching(self.bidder(), is_uniform=self.updates == 0))

    def update(self, experience: Experience) -> None:
        config, view = self.config, experience.view
        current = RegretMatching(self.bidder(), is_uniform=self.updates == 0)
        strategy, is_traverser = experience.extras["strategy"], experience.extras["is_traverser"]
        rows = np.flatnonzero(is_traverser)
        keys, masks = self.rng.integers(2**63, size=len(rows)), view.action_mask[rows]
        results = np.nan_to_num(play_out(current, experience, rows, masks, keys))
        values = np.einsum("ra,ras->rs", strategy[rows], results)
        regrets = (results[:, :, 0] - values[:, :1]) * masks

        self._remember(self.regrets, view[rows], regrets=regrets)
        # The others' decisions are met as often as their own strategy leads to them.
        rows = np.flatnonzero(~is_traverser | (self.game.players == 1))
        returns = experience.returns()[rows]
        self._remember(self.strategies, view[rows], strategy=strategy[rows], returns=returns)

        steps = -(-config.epochs * len(experience) // config.minibatch)
        for batch in self.replay(self.regrets, self.trained["advantages"], steps):
            self.step(self.advantage_loss(batch))
        for batch in self.replay(self.strategies, self.network, steps):
            self.step(self.loss(batch))

    def _remember(
        self, memory: ReservoirBuffer, view: View, **targets: NDArray[np.float32]
    ) -> None:
        """Store each sample with the weight t, the number of this iteration.

        The samples of one information state are stored as their mean, with their weights summed.
        That leaves the loss as it is, and makes a minibatch less noisy.
        """
        if not len(view):
            return
        _, firsts, kinds, counts = np.unique(
            view.states.view(f"V{view.states.itemsize}"), True, True, True
        )
        order, starts = np.argsort(kinds, kind="stable"), np.cumsum(counts) - counts
        sizes, distinct = counts.astype(np.float32), view[firsts]
        means = {k: np.add.reduceat(v[order], starts) / sizes[:, None] for k, v in targets.items()}
        columns = {"inputs": self.inputs(distinct), "masks": distinct.action_mask}
        memory.add(columns | means | {"weights": (self.updates + 1) * sizes}, self.rng)

    def advantage_loss(self, batch: Minibatch) -> Tensor:
        """The advantage network's: the squared error of the regrets, weighted by iteration."""
        errors = (batch.scores - batch.regrets).where(batch.masks, 0).square().sum(dim=1)
        advantage_loss = (errors * batch.weights).sum() / batch.weights.sum()
        self.log(advantage_loss=advantage_loss)
        return advantage_loss

    def loss(self, batch: Minibatch) -> Tensor:
        """The average policy's: the cross-entropy to the strategies, weighted by iteration."""
        errors = -(batch.strategy * batch.log_policy).sum(dim=1)
        policy_loss = (errors * batch.weights).sum() / batch.weights.sum()
        variance = batch.returns[:, 0].var(correction=0) + 1e-4
        value_loss = (batch.values - batch.returns).square().mean() / variance
        self.log(policy_loss=policy_loss, value_loss=value_loss)
        return policy_loss + self.config.value_coef * value_loss


class RegretMatching(Agent):
    """Plays in proportion to the positive advantages. If there are none, it takes the highest."""

    def __init__(self, advantages: Agent, *, is_uniform: bool = False) -> None:
        super().__init__(advantages.game)
        self.advantages, self.is_uniform = advantages, is_uniform

    def probabilities(self, view: View) -> NDArray[np.float64]:
        values = view.action_mask if self.is_uniform else self.advantages.values(view)
        advantages = np.where(view.action_mask, np.asarray(values, float), -np.inf)
        best = advantages.max(axis=1, keepdims=True)
        weights = np.where(best > 0, advantages.clip(0), advantages == best)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def act(self, view: View) -> NDArray[np.int64]:
        return sample_actions(self.probabilities(view), view)


class Traversal(Agent):
    """In each game one seat is the traverser, and the rest play the current strategy."""

    def __init__(self, traverser: Agent, current: RegretMatching) -> None:
        super().__init__(current.game)
        self.traverser, self.current = traverser, current

    def act(self, view: View) -> NDArray[np.int64]:
        return self.act_with_extras(view)[0]

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        strategy = self.current.probabilities(view)
        actions = sample_actions(strategy, view)
        is_traverser = view.episodes % self.game.players == view.player
        if is_traverser.any():
            actions[is_traverser] = self.traverser.act(view[np.flatnonzero(is_traverser)])
        return actions, {"strategy": strategy.astype(np.float32), "is_traverser": is_traverser}
