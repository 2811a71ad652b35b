"""Deep counterfactual regret minimisation (Deep CFR).

Brown, Lerer, Gross and Sandholm, "Deep counterfactual regret minimization" (2019). In iteration t,
the current strategy comes from an *advantage network*, by regret matching. Sampled regrets go into
one reservoir, and the current strategy into another, each with the weight t (linear CFR). The
advantage network fits the first. The *average policy* fits the second, and is the result.

The paper's traverser tries all its moves, which only short games allow. Ours follows one path by a
fixed uniform policy, so that no importance weights are needed, as in McAleer, Farina, Lanctot and
Sandholm, "ESCHER" (2023). Each move on the way is valued by one playout of the current strategy: a
*probe*, as in Gibson and others, "Generalized sampling and variance in counterfactual regret
minimization" (2012). The samples of one information state are stored as their mean, which takes
the noise out of the fitting.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Count, Reasons

from ...base import Agent, Extras, sample_actions
from ...networks.agent import NetworkAgent
from ...registry import make_agent
from ..buffers import SummingReservoir
from ..experience import Experience
from ..playouts import play_out
from ..settings import Positive, TrainSettings, Weight
from .average_strategy import AverageStrategy
from .base import Minibatch


class DeepCFRConfig(TrainSettings):
    """The keys of `train` for `deep_cfr`."""

    epochs: Count = 1
    """Each network's gradient steps in an update draw this many times the update's decisions."""
    minibatch: Count = 512
    """Information states in one gradient step."""
    learning_rate: Positive = 1e-2
    """The step size at the start."""
    play_temperature: Weight = 1.0
    """How the saved model plays: 0 takes its best action, and 1 samples its policy."""
    reservoir: Count = 1_000_000
    """How many information states each of the two memories holds."""
    value_coef: Weight = 1.0
    """The weight of the average network's value loss. Only searches use its values."""

    def idle_keys(self) -> Reasons:
        yield from super().idle_keys()
        for key in ("init", "warm_start_steps"):
            yield key, "deep_cfr's average policy forgets its first weights"


class DeepCFR(AverageStrategy):
    """Deep CFR. `network` is the average policy."""

    config_class = DeepCFRConfig
    config: DeepCFRConfig
    supports_shaping = False
    supports_league = False
    supports_records = False

    def __init__(self, game: AnyGame, config: DeepCFRConfig, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.regrets = SummingReservoir(config.reservoir, ["regrets", "weights", "samples"])
        self.strategies = SummingReservoir(config.reservoir, ["strategy", "weights", "samples"])

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        stored = self.strategies.state_dict()
        if stored["columns"].pop("returns", None) is not None:  # which older checkpoints have
            self.strategies.load_state_dict(stored)

    def other_networks(self) -> dict[str, nn.Module]:
        return {"advantages": self.new_network("action_values")}

    def bidder(self) -> NetworkAgent:
        return self.values_agent(self.trained["advantages"])

    def actor(self) -> Agent:
        traverser = make_agent("random", self.game)
        if self.rehearses:  # at random it would bid in nearly every deal
            traverser = self.explorer(self.bidder(), epsilon=1)
        return Traversal(traverser, RegretMatching(self.bidder(), is_uniform=self.updates == 0))

    def update(self, experience: Experience) -> None:
        view = experience.view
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
        self._remember(self.strategies, view[rows], strategy=strategy[rows])

        for batch in self.replay(self.regrets, self.trained["advantages"], len(experience)):
            self.step(self.advantage_loss(batch))
        self.fit_average(self.strategies, experience)

    def _remember(
        self, memory: SummingReservoir, view: View, **targets: NDArray[np.float32]
    ) -> None:
        """Add each sample to its information state, with the iteration's number as its weight."""
        ones, weight = np.ones((len(view), 1), np.float32), self.updates + 1
        columns: Extras = {"keys": view.information_hashes(), "masks": view.action_mask}
        columns |= {name: weight * each for name, each in targets.items()}
        sums = {"weights": weight * ones, "samples": ones}
        memory.add({"inputs": self.inputs(view), **columns, **sums}, self.rng)

    def advantage_loss(self, batch: Minibatch) -> Tensor:
        """The advantage network's: the squared error of the mean regrets."""
        errors = (batch.scores - batch.regrets / batch.weights).where(batch.masks, 0)
        advantage_loss = _weighted_mean(errors.square(), batch)
        self.log(advantage_loss=advantage_loss)
        return advantage_loss

    def loss(self, batch: Minibatch) -> Tensor:
        """The average policy's: the cross-entropy to the mean strategy."""
        policy_loss = _weighted_mean(-batch.strategy / batch.weights * batch.log_policy, batch)
        self.log(policy_loss=policy_loss)
        return policy_loss


def _weighted_mean(errors: Tensor, batch: Minibatch) -> Tensor:
    """A state counts by the root of its samples, or rare ones would be fitted too loosely."""
    weights = batch.weights / batch.samples.sqrt()
    return (weights * errors).sum() / weights.sum()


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
