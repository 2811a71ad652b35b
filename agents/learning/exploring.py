"""Getting doubtful contracts played.

A learner that plays a contract badly stops bidding it, and then never learns to play it. Random
bids do not help, since nearly all are hopeless. So each bid gets the bonus that has it made often
enough, which picks the hands that suit it best.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import spawn_keys, uniforms

from ..base import Agent, best_actions
from ..networks.agent import NetworkAgent

_NOISE = 0.1  # of the stake
_MOST_OF_ITS_CHANCES = 0.15  # a bid that is seldom legal must leave room for the other moves


class Explorer(Agent):
    """Greedy, with a bonus and noise on each bid, in stakes. It strays where no bid is legal."""

    def __init__(self, agent: NetworkAgent, bonuses: NDArray[np.float64], epsilon: float) -> None:
        super().__init__(agent.game)
        self.agent, self.bonuses, self.epsilon = agent, bonuses, epsilon

    def act(self, view: View) -> NDArray[np.int64]:
        scores, bids = self.agent.outputs(view)[0].astype(float), list(self.game.bid_actions)
        rows = np.flatnonzero(view.action_mask[:, bids].any(axis=1))
        draws = _draws(view.keys[rows], bids)
        extras = self.bonuses[bids] + _NOISE * np.log(draws / (1 - draws) + 1e-30)
        scores[rows[:, None], np.array(bids, np.intp)] += (
            extras * self.game.stakes(view[rows].states)[:, None]
        )
        strays = np.setdiff1d(np.flatnonzero(uniforms(view.keys) < self.epsilon), rows)
        scores[strays] = _draws(view.keys[strays], range(scores.shape[1]))
        return best_actions(scores, view)


def bid_bonuses(game: AnyGame, scores: NDArray[np.floating], times: float) -> NDArray[np.float64]:
    """[actions]: what would have had each bid made so many times. Illegal moves score -inf."""
    bonuses = np.zeros(game.num_actions)
    for bid in game.bid_actions:
        if len(own := scores[scores[:, bid] > -np.inf]):
            gaps = np.delete(own, bid, axis=1).max(axis=1) - own[:, bid]
            bonuses[bid] = np.quantile(gaps, min(times / len(own), _MOST_OF_ITS_CHANCES))
    return bonuses.clip(0)


def _draws(keys: NDArray[np.int64], actions: Sequence[int]) -> NDArray[np.float64]:
    keys = spawn_keys(keys[:, None], np.array(actions, np.int64))
    return uniforms(keys.ravel()).reshape(keys.shape)
