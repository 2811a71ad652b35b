"""AlphaZero, with Gumbel search.

Silver and others, "A general reinforcement learning algorithm that masters chess, shogi, and Go
through self-play" (2018). Every move of self-play is chosen by a search that the network guides.
The network then learns, from a replay buffer, the search's policy and the game's value. The search
is that of Danihelka and others, "Policy improvement by planning with Gumbel" (2022), which improves
a policy even with few simulations: see `agents/search/gumbel.py`.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms
from folkzoo.envs.validation import Count, Whole
from folkzoo.errors import SettingError

from ...base import Agent, Extras, sample_actions, uniform
from ...registry import make_agent
from ..buffers import ReplayBuffer
from ..experience import Experience
from ..search_space import Range, SearchSpace, around
from ..settings import Positive, Share, TrainSettings, Weight
from .base import Algorithm, Minibatch


class AlphaZeroConfig(TrainSettings):
    """The keys of `train` for `alphazero`."""

    games: Annotated[Whole, Field(ge=1, le=100_000)] = 32
    """Whole games played for each update."""
    epochs: Count = 2
    """An update's gradient steps draw this many times its decisions from the replay buffer."""
    minibatch: Count = 512
    """Decisions in one gradient step."""
    epsilon: Share = 0.05
    """The chance of a random move in place of the search's, so that its other lines are learned."""
    simulations: Annotated[Whole, Field(ge=2, le=100_000)] = 16
    """The search's simulations for each move."""
    value_scale: Positive = 1.0
    """How far the search's values move its policy from the network's: `gumbel`'s setting."""
    replay: Count = 20_000
    """How many of the latest decisions it learns from. Old ones hold outdated values."""
    gae_lambda: Share = 0.9
    """λ of the value targets, over the search's values. With 1 they are the games' results."""
    value_coef: Weight = 4.0
    """The weight of the value loss, relative to the policy loss."""

    def _uses_epsilon(self) -> bool:
        return True


class AlphaZero(Algorithm):
    """AlphaZero. Its batches have `inputs`, `masks`, the search's `policy`, and `returns`."""

    config_class = AlphaZeroConfig
    config: AlphaZeroConfig
    supports_shaping = False
    supports_league = False
    supports_rehearsal = False
    supports_records = False

    def __init__(self, game: AnyGame, config: AlphaZeroConfig, rng: np.random.Generator) -> None:
        super().__init__(game, config, rng)
        self.positions = ReplayBuffer(config.replay)

    @classmethod
    def check(cls, game: AnyGame, config: AlphaZeroConfig) -> None:
        if game.hides_information:
            cause = f"alphazero needs a game that hides nothing, and {game} hides information"
            raise SettingError(f"{cause}; try mmd or branching", ("algorithm",))

    @classmethod
    def search_space(cls, game: AnyGame, config: AlphaZeroConfig) -> SearchSpace:
        return super().search_space(game, config) | {
            "simulations": sorted({4, 8, 16, config.simulations}),
            "value_scale": around(config.value_scale, 4),
            "value_coef": around(config.value_coef, 4),
            "replay": around(config.replay, 4),
            "gae_lambda": Range(low=0.5, high=1),
        }

    def actor(self) -> Agent:
        search = {"simulations": self.config.simulations, "value_scale": self.config.value_scale}
        agent = make_agent("gumbel", self.game, network=self.agent(), noise=1, **search)
        return Straying(agent, self.config.epsilon)

    def prepare(self, experience: Experience) -> dict[str, Tensor]:
        config, found = self.config, experience.extras
        # Each target begins with the search's own value, which no later throw has touched.
        sampled = experience.returns(found["values"], config.gae_lambda)
        returns = found["values"] + config.gae_lambda * (sampled - found["values"])
        return {
            "inputs": self.inputs(experience.view),
            "masks": self.tensor(experience.view.action_mask),
            "policy": self.tensor(found["policy"]),
            "returns": self.tensor(returns),
        }

    def update(self, experience: Experience) -> None:
        experience.moves.tried += self.config.simulations * len(experience)
        self.positions.add(self.prepare(experience), self.rng)
        for batch in self.replay(self.positions, self.network, len(experience)):
            self.step(self.loss(batch))

    def loss(self, batch: Minibatch) -> Tensor:
        policy_loss = -(batch.policy * batch.log_policy).sum(dim=1).mean()
        value_loss = (batch.values - batch.returns).square().mean()
        self.log(policy_loss=policy_loss, value_loss=value_loss)
        return policy_loss + self.config.value_coef * value_loss


class Straying(Agent):
    """A search that now and then moves at random. Its own noise never outweighs a large gap."""

    def __init__(self, search: Agent, epsilon: float) -> None:
        super().__init__(search.game)
        self.search, self.epsilon = search, epsilon

    def act(self, view: View) -> NDArray[np.int64]:
        return self.act_with_extras(view)[0]

    def act_with_extras(self, view: View) -> tuple[NDArray[np.int64], Extras]:
        actions, extras = self.search.act_with_extras(view)
        strays = uniforms(spawn_keys(view.keys, -1)) < self.epsilon
        return np.where(strays, sample_actions(uniform(view), view), actions), extras
