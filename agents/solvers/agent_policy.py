"""An agent's policy as the exact solvers need it: asked once for each view, from many threads."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View, make_matches
from folkzoo.envs.compiling import Rows
from folkzoo.envs.compiling.records import users_rules_digest
from folkzoo.envs.compiling.status import working_clock
from folkzoo.envs.drivers.actions import draw_actions
from folkzoo.envs.streams import spawn_keys
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError

from ..base import Agent
from ..heuristics.baselines import HeuristicAgent, RandomAgent
from ..networks.agent import NetworkAgent
from ..networks.inputs import sample_view
from ..referee import MoveError, ask_actions, ask_probabilities
from .whole_tree import TreeTooLargeError

_ROWS_AT_ONCE = 8192
_TRIAL_GAMES, _TRIAL_MOVES = 16, 12


class OutOfTimeError(Exception):
    """The policy's deadline has passed."""


class AgentPolicy:
    """The probabilities that an agent states."""

    def __init__(self, agent: Agent, threads: int = 1, key: int = 0) -> None:
        self.agent, self.game, self.threads = agent, agent.game, threads
        self._key, self._deadline = key, math.inf
        self._idle = SimpleQueue[Agent]()
        for copy in _copies_for_threads(agent, threads):
            self._idle.put(copy)

    def __call__(
        self, states: Rows, rows: NDArray[np.int64], hashes: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """[rows, actions], for the movers in `states[rows]`, whose views have these hashes."""
        chances, agent = np.empty((len(rows), self.game.num_actions)), self._idle.get()
        try:
            for first in range(0, max(len(rows), 1), _ROWS_AT_ONCE):
                if working_clock() > self._deadline:
                    raise OutOfTimeError
                if len(rows[part := slice(first, first + _ROWS_AT_ONCE)]):
                    keys = hashes[part] ^ self._key
                    view = view_of(self.game, states, rows[part], keys, episodes=keys)
                    chances[part] = self._ask(agent, replace(view, _episodes=None))
        finally:
            self._idle.put(agent)
        return chances

    @contextmanager
    def thread_pool(self, seconds: float = math.inf) -> Iterator[ThreadPoolExecutor]:
        """Its tasks end at their next question once the time is up, or once the block is left."""
        pool, self._deadline = ThreadPoolExecutor(self.threads), working_clock() + seconds
        try:
            yield pool
        finally:
            self._deadline = -math.inf
            pool.shutdown(cancel_futures=True)
            self._deadline = math.inf

    def _ask(self, agent: Agent, view: View) -> NDArray[np.float64]:
        if (chances := ask_probabilities(agent, view)) is None:
            raise InputError(
                f"{agent.spec_text} states its probabilities for some decisions, and returns None "
                "for others: state them for all or for none, or name a responder"
            )
        return chances


class SampledPolicy(AgentPolicy):
    """The shares of an agent's moves, when it is asked with each of these numbered `samples`.

    It raises a `TreeTooLargeError` if the agent mixes in a tree of more than `most_views`.
    """

    def __init__(
        self, agent: Agent, threads: int, key: int, samples: range, most_views: float = math.inf
    ) -> None:
        super().__init__(agent, threads, key)
        self.samples, self._most_views = samples, most_views
        self.views, self.has_mixed = 0, False

    def _ask(self, agent: Agent, view: View) -> NDArray[np.float64]:
        counts = np.zeros((len(view), self.game.num_actions))
        for sample in self.samples:
            actions = ask_actions(agent, replace(view[:], keys=spawn_keys(view.keys, sample)))
            counts[np.arange(len(view)), actions] += 1
        self.views += len(view)
        self.has_mixed |= bool(np.count_nonzero(counts) > len(view))
        if self.has_mixed and self.views > self._most_views:
            raise TreeTooLargeError(
                f"{agent.spec_text} mixes its moves without stating its probabilities, and there "
                "are too many decisions to estimate them"
            )
        return counts / len(self.samples)


def states_its_policy(agent: Agent) -> bool:
    """Whether it gives probabilities, and the same ones whatever its random keys are."""
    matches = make_matches(agent.game, _TRIAL_GAMES, seed=0)
    for _ in range(_TRIAL_MOVES):
        if not len(rows := matches.pending()):
            break
        view = matches.view(rows)
        first, other_keys = ask_probabilities(agent, view[:]), spawn_keys(view.keys, 1)
        second = ask_probabilities(agent, replace(view[:], keys=other_keys, _episodes=other_keys))
        if first is None or second is None or not np.allclose(first, second, rtol=0, atol=1e-6):
            return False
        matches.step(rows, draw_actions(view.legal, view.streams()))
    return True


def reads_episodes(agent: Agent) -> bool:
    """Whether it needs the ids of its episodes. Its moves in one game may then hang together."""
    view = sample_view(agent.game, 2)
    ask_actions(agent, view[:])
    try:
        ask_actions(agent, replace(view, _episodes=None))
    except MoveError:
        return True
    return False


def treats_seats_alike(agent: Agent) -> bool:
    """Whether it is sure to count seats from its own. A user's code may read a seat's number."""
    if type(agent) is HeuristicAgent:
        return not users_rules_digest(agent.game.state_class)
    return type(agent) is RandomAgent or _plain_network(agent) is not None


def _plain_network(agent: Agent) -> NetworkAgent | None:
    """The agent, if a network on the observation decides all that it does."""
    if not isinstance(agent, NetworkAgent) or agent.model.encoder is not None:
        return None
    kind = type(agent)
    is_plain = (kind.act, kind.probabilities) == (NetworkAgent.act, NetworkAgent.probabilities)
    return agent if is_plain else None


def _copies_for_threads(agent: Agent, threads: int) -> list[Agent]:
    """A user's agent or encoder may not be thread-safe, so the threads take turns with it."""
    if type(agent) in (RandomAgent, HeuristicAgent):
        return [agent] * threads
    if threads == 1 or (network := _plain_network(agent)) is None:
        return [agent]
    settings = {"temperature": network.temperature, "epsilon": network.settings.epsilon}
    return [NetworkAgent(agent.game, network.model, **settings) for _ in range(threads)]
