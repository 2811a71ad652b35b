"""Tabular CFR+: alternating updates, regrets floored at zero, and a linearly weighted average.

Tammelin, "Solving large imperfect information games using CFR+" (2014).
"""

import functools
import json
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling.records import users_rules_digest
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Settings, Whole

from ..base import Agent, sample_actions
from .whole_tree import GameTree, Policy


def cfr_plus(tree: GameTree, iterations: int) -> Policy:
    legal, players = tree.view.action_mask, tree.view.player
    regrets, average = np.zeros(legal.shape), np.zeros(legal.shape)
    for iteration in range(1, iterations + 1):
        for seat in range(tree.game.players):
            policy = _in_proportion(regrets, legal)
            _, values = tree.back_up(policy, seat)
            gains = values - (policy * values).sum(axis=1, keepdims=True)
            regrets = np.maximum(regrets + gains * (legal & (players == seat)[:, None]), 0)
            average += iteration * tree.own_reach(policy, seat)
    return _in_proportion(average, legal)


def _in_proportion(weights: Policy, legal: NDArray[np.bool_]) -> Policy:
    weights = np.where(weights.any(axis=1, keepdims=True), weights, legal)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@functools.lru_cache(maxsize=4)
def _solved(
    game: type[AnyGame], options: str, rules: tuple[str, bytes], iterations: int
) -> dict[bytes, NDArray[np.float64]]:
    """`rules` are the code's digest and the first state, so that an edited game is solved anew."""
    tree = GameTree(game(**json.loads(options)))
    return dict(zip(tree.view.information_keys(), cfr_plus(tree, iterations)))


class CfrSettings(Settings):
    iterations: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    """CFR+ iterations. Defaults to 1,000 with two seats, and to 100 with more."""


class CfrAgent(Agent):
    """The average policy of CFR+, for games whose whole tree is small."""

    settings_class = CfrSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        iterations = self.settings.iterations or (1000 if game.players == 2 else 100)
        rules = users_rules_digest(game.state_class), game.initial_state().tobytes()
        self.policy = _solved(type(game), game.options.model_dump_json(), rules, iterations)

    def probabilities(self, view: View) -> NDArray[np.float64]:
        self.require_own_game(view)
        return np.array([self.policy[key] for key in view.information_keys()])

    def act(self, view: View) -> NDArray[np.int64]:
        return sample_actions(self.probabilities(view), view)
