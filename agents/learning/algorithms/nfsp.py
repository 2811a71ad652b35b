"""Neural fictitious self-play (NFSP).

Heinrich and Silver, "Deep reinforcement learning from self-play in imperfect-information games"
(2016). Each seat plays a whole game either by an ε-greedy *best response*, with probability η, or
by the *average policy*. The best response learns from all games, by Q-learning on a replay buffer.
The average policy imitates a reservoir of all the best responses' moves so far, and is the result.

The paper's average imitates the random moves too, so its ε must fall to 0. Here it imitates the
greedy move, so the best response can go on trying lines that nobody plays.
"""

import copy
from typing import Annotated

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms
from folkzoo.envs.validation import Count, Real

from ...base import Agent, Extras
from ...networks.agent import NetworkAgent
from ..buffers import ReplayBuffer, ReservoirBuffer
from ..experience import Experience
from ..search_space import SearchSpace, around
from ..settings import Share, TrainSettings, Weight
from .average_strategy import AverageStrategy
from .base import Minibatch, at_actions


class NFSPConfig(TrainSettings):
    """The keys of `train` for `nfsp`."""

    epochs: Count = 1
    """Each network's gradient steps in an update draw this many times the update's decisions."""
    minibatch: Count = 512
    """Decisions in one gradient step."""
    epsilon: Share = 0.1
    """The best response's chance of a random move. The average policy does not imitate those."""
    play_temperature: Weight = 1.0
    """How the saved model plays: 0 takes its best action, and 1 samples its policy."""
    anticipatory: Annotated[Real, Field(gt=0, le=1)] = 0.3
    """η: the chance that a seat plays a game by its best response."""
    replay: Count = 20_000
    """How many of the latest decisions the best response learns from."""
    reservoir: Count = 1_000_000
    """How many of the best responses' decisions the average policy learns from."""
    target_every: Count = 1
    """Updates between copies of the best response to its target network."""
    value_coef: Weight = 1.0
    """The weight of the average network's value loss. Only searches use its values."""

    def _uses_epsilon(self) -> bool:
        return True


class NFSP(AverageStrategy):
    """Neural fictitious self-play. `network` is the average policy."""

    config_class = NFSPConfig
    config: NFSPConfig
    supports_records = False

    def __init__(self, game: AnyGame, config: NFSPConfig, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.transitions = ReplayBuffer(config.replay)
        self.best_moves = ReservoirBuffer(config.reservoir)

    @classmethod
    def search_space(cls, game: AnyGame, config: NFSPConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "anticipatory": around(config.anticipatory, 2.5, most=1),
            "replay": around(config.replay, 4),
            "epsilon": around(config.epsilon, 4, most=1),
        }

    def other_networks(self) -> dict[str, nn.Module]:
        best_response = self.new_network("action_values")
        target = copy.deepcopy(best_response).requires_grad_(False)
        return {"best_response": best_response, "target": target}

    def bidder(self) -> NetworkAgent:
        return self.values_agent(self.trained["best_response"])

    def actor(self) -> Agent:
        best_response = self.explorer(self.bidder(), self.config.epsilon)
        return Anticipating(best_response, self.agent(temperature=1), self.config.anticipatory)

    def update(self, experience: Experience) -> None:
        config, data = self.config, self.prepare(experience)
        best_response = self.trained["best_response"]
        rows = np.flatnonzero(experience.extras["is_best_response"])
        index = self.tensor(rows)
        moves = {name: each[index] for name, each in data.items()}
        # Without the random moves and the bonuses of rehearsed bids.
        greedy = self.bidder().act(experience.view[rows])
        self.best_moves.add(moves | {"actions": self.tensor(greedy)}, self.rng)
        transitions = {
            "inputs": data["inputs"],
            "actions": data["actions"],
            "rewards": self.tensor(experience.rewards[:, 0]),
            "continues": self.tensor(experience.continues),
            "next_inputs": data["inputs"].roll(-1, 0),
            "next_masks": data["masks"].roll(-1, 0),
        }
        self.transitions.add(transitions, self.rng)

        if self.updates % config.target_every == 0:
            self.trained["target"].load_state_dict(best_response.state_dict())
        for batch in self.replay(self.transitions, best_response, len(experience)):
            self.step(self.q_loss(batch))
        self.fit_average(self.best_moves, experience)

    def q_loss(self, batch: Minibatch) -> Tensor:
        """The best response's: the squared error of one step of Q-learning."""
        later = self.predict(self.trained["target"], batch.next_inputs)[0]
        best = later.where(batch.next_masks, -torch.inf).amax(dim=1)
        targets = batch.rewards + best * batch.continues
        q_loss = (at_actions(batch.scores, batch.actions) - targets).square().mean()
        self.log(q_loss=q_loss)
        return q_loss

    def loss(self, batch: Minibatch) -> Tensor:
        """The average policy's: the cross-entropy to the best responses' moves."""
        policy_loss = -at_actions(batch.log_policy, batch.actions).mean()
        self.log(policy_loss=policy_loss)
        return policy_loss


class Anticipating(Agent):
    """Draws, once for each seat and game, whether to play the best response or the average."""

    def __init__(self, best_response: Agent, average: Agent, anticipatory: float) -> None:
        super().__init__(average.game)
        self.best_response, self.average, self.anticipatory = best_response, average, anticipatory

    def act(self, view: View) -> NDArray[np.int64]:
        return self.act_with_extras(view)[0]

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        is_best = uniforms(spawn_keys(view.episodes, view.player)) < self.anticipatory
        actions = np.empty(len(view), np.int64)
        for agent, is_its in ((self.best_response, is_best), (self.average, ~is_best)):
            if is_its.any():
                actions[is_its] = agent.act(view[np.flatnonzero(is_its)])
        return actions, {"is_best_response": is_best}
