"""A *contest* defines an arena's games. A *shard* is a range of its deals, for any worker to play.

Each deal depends only on the seed and its own number, and not on the shard that it falls in.
"""

import hashlib
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent, TextAgent
from folkzoo.agents.adapters.text_agent import AnswerCounts
from folkzoo.agents.referee import MoveError, turns
from folkzoo.agents.registry import load_agent
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.drivers.transcript import Transcript, replay, transcribe
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.loader import Loader
from folkzoo.specs import Spec

from ..records.files import record_line
from .luck import luck_of_games
from .schedule import UNCOUNTED, Schedule

SEES_ALL = " (sees all cards)"


@dataclass(frozen=True)
class Contest:
    """The game, the agents (*entrants*) and their seating: all a worker needs to play any deal."""

    game: AnyGame
    entrants: Sequence[Spec | Agent]
    labels: Sequence[str]
    schedule: Schedule
    seed: int
    loader: Loader
    purpose: str = "arena"
    """Contests with different purposes share no deals, whatever their seeds."""
    records: bool = False
    judge: str | None = None
    """The spec of the agent whose values are used to adjust the results for luck."""
    is_relative: bool = True
    """Whether a seat's result is counted from the table's average, if there are several seats."""

    def agents(self) -> list[Agent]:
        """The entrants as agents, loading any that are given as specs."""
        return [
            each if isinstance(each, Agent) else load_agent(each, self.game, self.loader)
            for each in self.entrants
        ]

    @property
    def is_self_play(self) -> bool:
        """Whether all entrants are one agent, so that every true result is 0."""
        return len(set(map(id, self.agents()))) == 1

    def names_of(self, agents: Sequence[Agent]) -> list[str]:
        """The entrants' display names: their labels, marked if the agent sees all cards."""
        marks = [SEES_ALL if agent.sees_all else "" for agent in agents]
        return [label + mark for label, mark in zip(self.labels, marks)]

    @property
    def shard_score_per_unit(self) -> int:
        """How many units of a `Shard`'s scores make a reward of 1."""
        return self.game.players * self.game.score_per_unit


@dataclass
class Shard:
    """The results of a range of deals. Sums are exact, so any split gives the same totals."""

    deals: range
    scores: NDArray[np.float64]
    """[deals, pairings]: each pairing's total score on each deal."""
    luck: NDArray[np.float64] | None
    """[deals, pairings, terms], in the game's unit, if there is a judge."""
    squares: NDArray[np.float64]
    """[pairings]: the sum of single games' squared scores."""
    details: NDArray[np.float64]
    """[deals, entrants, columns]: score by seat, games by seat, and then the game's counters."""
    truncated: int
    seconds: NDArray[np.float64]
    moves: NDArray[np.int64]
    answers: NDArray[np.int64]
    """[entrants, the fields of `AnswerCounts`]"""
    records: list[str]
    failure: str | None = None
    """What went wrong in the deal after the last of `deals`."""


def play_shard(task: tuple[Contest, range]) -> Shard:
    """Play a range of deals. If an agent fails, return the deals before the one that failed."""
    contest, deals = task
    agents, failure = contest.agents(), None
    while True:
        try:
            return replace(_play(contest, agents, deals), failure=failure)
        except MoveError as error:
            deal = deals[error.row // contest.schedule.games_per_deal]
            name = contest.labels[error.agent]
            failure = f"agent {name} failed in deal {deal} of seed {contest.seed}: {error}"
            deals = range(deals.start, deal)


class _Games(NamedTuple):
    """The games of a shard. Each array has a row for each game."""

    deals: NDArray[np.int64]
    """The number of its deal."""
    lineups: NDArray[np.int64]
    counts_for: NDArray[np.int64]
    """`lineups` and `counts_for` are as in `Schedule`."""
    deal_keys: NDArray[np.int64]
    choice_keys: NDArray[np.int64]


class _Log(NamedTuple):
    """The timings, move counts, text agents' answer counts and transcripts of a shard's games."""

    seconds: NDArray[np.float64]
    moves: NDArray[np.int64]
    answers: NDArray[np.int64]
    transcripts: list[Transcript]


def _play(contest: Contest, agents: list[Agent], deals: range) -> Shard:
    game, pairings = contest.game, len(contest.schedule.pairings)
    games = _seat(contest, deals)
    matches = Matches(game, games.deal_keys, games.choice_keys, counters=game.counters)
    log = _play_to_the_end(contest, agents, games, matches)

    # One entry for each seat whose score counts for a pairing.
    rows, seats = np.nonzero(games.counts_for != UNCOUNTED)
    deal, pairing = games.deals[rows] - deals.start, games.counts_for[rows, seats]
    # Scores are scaled by the number of seats, so that the table's mean is a whole number too.
    scaled = game.players * matches.scores
    if contest.is_relative and game.players > 1:
        scaled -= matches.scores.sum(axis=1, keepdims=True)
    score = scaled[rows, seats]
    scores = np.zeros((len(deals), pairings))
    np.add.at(scores, (deal, pairing), score)

    in_seat = np.eye(game.players)[seats]
    columns = np.hstack([in_seat * score[:, None], in_seat, matches.counts[rows, seats]])
    details = np.zeros((len(deals), len(agents), columns.shape[1]))
    np.add.at(details, (deal, games.lineups[rows, seats]), columns)

    luck = None
    if contest.judge:
        played = [(replay(game, each), each.actions) for each in log.transcripts]
        terms = luck_of_games(load_agent(contest.judge, game, contest.loader), played)
        luck = np.zeros((*scores.shape, terms.shape[2]))
        np.add.at(luck, (deal, pairing), terms[rows, seats])

    names, records = contest.names_of(agents), []
    for row, returns in enumerate(matches.returns.tolist() if contest.records else []):
        seated = [names[entrant] for entrant in games.lineups[row]]
        records.append(
            record_line(seated, log.transcripts[row], returns, deal=int(games.deals[row]))
        )

    return Shard(
        deals=deals,
        scores=scores,
        luck=luck,
        squares=np.bincount(pairing, score.astype(float) ** 2, pairings).astype(float),
        details=details,
        truncated=int(matches.truncated.sum()),
        seconds=log.seconds,
        moves=log.moves,
        answers=log.answers,
        records=records,
    )


def _seat(contest: Contest, deals: range) -> _Games:
    """List the games: each deal draws a line of the schedule, and is played in all its seatings."""
    schedule, players = contest.schedule, contest.game.players
    numbers = np.repeat(np.arange(deals.start, deals.stop), schedule.games_per_deal)

    def keys(use: str) -> NDArray[np.int64]:
        return spawn_keys(root_key(contest.seed, contest.purpose, use), numbers)

    lines = keys("seating")[:: schedule.games_per_deal] % len(schedule.lineups)
    lineups = schedule.lineups[lines].reshape(-1, players)
    # Agents' random choices are seeded by the names at the table, so entrant order has no effect.
    choice_keys = keys("choices")
    for seated in np.array([_name_key(label) for label in contest.labels])[lineups].T:
        choice_keys = spawn_keys(choice_keys, seated)
    counts_for = schedule.counts_for[lines].reshape(-1, players)
    return _Games(numbers, lineups, counts_for, keys("deals"), choice_keys)


def _play_to_the_end(
    contest: Contest, agents: list[Agent], games: _Games, matches: Matches
) -> _Log:
    seconds, moves = np.zeros(len(agents)), np.zeros(len(agents), np.int64)
    answers = np.zeros((len(agents), len(AnswerCounts())), np.int64)
    answers_before = {id(agent): agent.counts for agent in agents if isinstance(agent, TextAgent)}
    needs_transcripts, choices = contest.records or contest.judge, [np.zeros((2, 0), np.int64)]
    # An agent's first call in a process is not timed, since it may load what later calls use.
    warm = contest.loader.once("agents that have moved", weakref.WeakValueDictionary[int, Agent])
    for turn in turns(matches, agents, games.lineups):
        if isinstance(agent := agents[turn.agent], TextAgent):
            answers[turn.agent] += np.subtract(agent.counts, answers_before[id(agent)])
            answers_before[id(agent)] = agent.counts
        if id(agent) in warm:
            seconds[turn.agent] += turn.seconds
            moves[turn.agent] += len(turn.rows)
        warm[id(agent)] = agent
        if needs_transcripts:
            choices.append(np.stack([turn.rows, turn.actions]))

    transcripts = []
    if needs_transcripts:
        rows, actions = np.hstack(choices)
        by_game = np.split(actions[np.argsort(rows, kind="stable")], matches.decisions.cumsum())
        start = contest.game.initial_state()
        transcripts = [transcribe(start, key, own) for key, own in zip(games.deal_keys, by_game)]
    return _Log(seconds, moves, answers, transcripts)


def _name_key(label: str) -> int:
    return int.from_bytes(hashlib.sha256(label.encode(errors="replace")).digest()[:7])
