"""Training data: whole games, split into one trajectory of decisions for each seat."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel, rule, scratch
from folkzoo.envs.compiling.target import own_rows
from folkzoo.envs.contract import MAX_SEATS
from folkzoo.envs.devices.arrays import (
    as_type,
    device_of,
    empty,
    joined,
    library_of,
    moved,
    numbered,
    zeros,
)
from folkzoo.envs.devices.launch import launch
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import observations, take_rows
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError

from ..base import Agent, Extras
from ..networks.agent import OWN_SCORES, OWN_VALUES
from ..referee import turns

LEARNER = 0


@dataclass
class MoveCount:
    """What an update asked of the rules, beside the learner's own choices in its games."""

    played: int = 0
    """The other choices in whole games, such as those of opponents."""
    tried: int = 0
    """Moves made on a copy of a position: in a playout, in a search, or to see an afterstate."""


@dataclass(frozen=True)
class Experience:
    """The learner's decisions in one update's games, sorted by game, then seat, then time.

    Forced moves are absent, unless the algorithm asks for them. `states` and `next_states` hold the
    hidden cards; `view` does not. On an axis of "seats from the mover", index 0 is the seat that
    made the decision, and the other seats follow in order.

    An algorithm that declares `supports_tensors` may get tensors in place of the arrays, and its
    methods then take and give tensors too.
    """

    game: AnyGame
    """The game that was played."""
    states: Rows
    """The whole state before each decision."""
    actions: NDArray[np.int64]
    """[decisions]: the action taken."""
    rewards: NDArray[np.float32]
    """[decisions, seats from the mover]: rewards in this deal, up to the seat's next decision."""
    continues: NDArray[np.bool_]
    """Whether the next row is this seat's next decision in the same deal."""
    is_cut_off: NDArray[np.bool_]
    """Whether this was the seat's last decision in a deal that was truncated."""
    games: NDArray[np.int64]
    """The game that each decision belongs to."""
    moments: NDArray[np.int64]
    """Numbers that rise with time within a game, whichever seat decides."""
    final_states: Rows
    """[games]: the whole state at the end of each game."""
    advice: NDArray[np.float32]
    """[decisions, actions]: the teacher's policy or values. It has no columns without a teacher."""
    episodes: NDArray[np.int64]
    """[games]: the id that the views of each game had."""
    lineups: NDArray[np.int64]
    """[games, seats]: who played. 0 is the learner, and the `opponents` are numbered from 1."""
    opponents: Sequence[Agent] = ()
    """The agents of the league."""
    extras: Extras = field(default_factory=dict)
    """What the actor's `act_with_extras` handed back with each move."""
    moves: MoveCount = field(default_factory=MoveCount)
    """For the run's `moves`. `play_out` adds to `moves.tried`; add any others that you try."""

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def choices(self) -> int:
        """How many of the rows had more than one legal action."""
        legal = self.view.legal
        return int((legal & legal - 1 != 0).sum())

    @property
    def seats(self) -> NDArray[np.int64]:
        """Who made each decision."""
        return as_type(self.states["player"], np.int64)

    @cached_property
    def view(self) -> View:
        """The decisions as their movers saw them."""
        rows = numbered(len(self), device_of(self.actions))
        return view_of(self.game, self.states, rows, 0 * rows, episodes=self.episodes[self.games])

    @cached_property
    def next_states(self) -> Rows:
        """The whole state at the same seat's next decision, or at the end of the game."""
        has_next = _is_as_next(self.games * self.game.players + self.seats)
        next_rows = numbered(len(self), device_of(has_next)) + 1
        places = library_of(has_next).where(has_next, next_rows, len(self) + self.games)
        return take_rows(joined([self.states, self.final_states]), places)

    @property
    def payoffs(self) -> NDArray[np.float64]:
        """[games, seats]: the final results, without any reward shaping."""
        scores = self.final_states["score"][:, : self.game.players]
        return as_type(scores, np.float64) / self.game.score_per_unit

    def observations_of(self, place: int) -> NDArray[np.int8]:
        """The observations of the seat `place` seats after the mover, with its private cards."""
        return observations(self.game, self.states, (self.seats + place) % self.game.players)

    def returns(self, values: Any = None, gae_lambda: float = 1.0) -> NDArray[np.float32]:
        """[decisions, seats from the mover]: λ-returns, bootstrapped from each row's `values`.

        With the defaults, they are Monte Carlo returns: the sums of rewards to the end of the deal.
        """
        shape, device = tuple(self.rewards.shape), device_of(self.rewards)
        if values is None:
            values = zeros(shape, np.float32, device)
        if values.shape != shape:
            raise ValueError(f"values need the shape {shape}, not {tuple(values.shape)}")
        out = empty(shape, np.float32, device)
        rewards, values = (
            as_type(moved(each, device), np.float32) for each in (self.rewards, values)
        )
        endings = self.continues, self.is_cut_off
        launch(_lambda_returns, rewards, values, *endings, float(gae_lambda), out)
        return out

    def with_transfers(self, amounts: Any) -> "Experience":
        """With each decision's mover paid its amount, which the other seats pay in equal shares."""
        if (shape := tuple(np.shape(amounts))) != (len(self),):
            raise ValueError(f"amounts need the shape {(len(self),)}, not {shape}")
        device = device_of(self.actions)
        amounts = as_type(moved(amounts, device), np.float64)
        rewards = zeros(tuple(self.rewards.shape), np.float64, device) + self.rewards
        order = library_of(amounts).argsort(self.games << 32 | self.moments)
        deals = self.games << 16 | self.states["deals_done"]
        launch(_transfer, order, deals, self.seats, amounts, rewards)
        paid = replace(self, rewards=as_type(rewards, np.float32))
        vars(paid)["view"] = self.view  # which is the same, and costly to build
        return paid


def reported_outputs(
    experience: Experience, rows: NDArray[np.intp] | slice = slice(None)
) -> tuple[NDArray[np.float32], NDArray[np.float32]] | None:
    """The network's scores and values at these decisions, if a `ReportingAgent` made them."""
    extras = experience.extras
    if OWN_VALUES not in extras:
        return None
    return extras[OWN_SCORES][rows], extras[OWN_VALUES][rows]


class _DealEnds:
    """Records the scores at the end of each deal.

    They cannot be read at a seat's next decision, since the next deal may have changed them.
    """

    def __init__(self, matches: Matches) -> None:
        self._matches, self._deals = matches, as_type(matches.states["deals_done"], np.int64)
        nothing = numbered(0, device_of(self._deals))
        self._keys, self._scores = [nothing], [matches.deal_scores(nothing)]

    def note(self, stepped: NDArray[np.intp]) -> None:
        matches = self._matches
        deals = as_type(matches.states["deals_done"][stepped], np.int64)
        ended = stepped[(deals != self._deals[stepped]) | (matches.players[stepped] < 0)]
        self._keys.append(ended << 16 | self._deals[ended])
        self._scores.append(matches.deal_scores(ended))
        self._deals[stepped] = deals

    def scores(self, games: NDArray[np.int64], deals: NDArray[Any]) -> NDArray[np.int64]:
        keys, xp = joined(self._keys), library_of(games)
        order = xp.argsort(keys)
        places = order[xp.searchsorted(keys[order], games << 16 | deals)]
        found: NDArray[np.int64] = joined(self._scores)[places]
        return found


def collect(matches: Matches, agents: Sequence[Agent], lineups: NDArray[np.int64]) -> Experience:
    """Play the games, and keep the decisions of `agents[LEARNER]`, wherever the games are."""
    game, device, xp = matches.game, device_of(lineups), library_of(lineups)
    nothing = numbered(0, device)
    parts: list[tuple[Any, ...]] = [(zeros(0, game.dtype, device), nothing, nothing)]
    deal_ends, extras, moves = _DealEnds(matches), [], MoveCount()
    for turn in turns(matches, agents, lineups, deal_ends.note, extras_from=LEARNER):
        if turn.agent == LEARNER:
            before = take_rows(matches.states, turn.rows)
            parts.append((before, turn.actions, turn.rows))
            extras.append(turn.extras)
        else:
            moves.played += len(turn.rows)
    states, actions, games = map(joined, zip(*parts))

    tracks = games * game.players + states["player"]
    order = xp.argsort(tracks, stable=True)
    states, games, has_next = take_rows(states, order), games[order], _is_as_next(tracks[order])
    deals, scores = states["deals_done"], states["score"][:, : game.players]
    continues = has_next & _is_as_next(deals)
    later = xp.where(continues[:, None], xp.roll(scores, -1, 0), deal_ends.scores(games, deals))
    from_mover = (states["player"][:, None] + numbered(game.players, device)) % game.players
    gains = (later - scores)[numbered(len(order), device)[:, None], from_mover]
    is_last_deal = deals == matches.states["deals_done"][games]
    return Experience(
        game=game,
        states=states,
        actions=actions[order],
        rewards=as_type(as_type(gains, np.float64) / game.score_per_unit, np.float32),
        continues=continues,
        is_cut_off=~has_next & matches.truncated[games] & is_last_deal,
        games=games,
        moments=order,
        final_states=matches.states,
        advice=zeros((len(order), 0), np.float32, device),
        episodes=matches.episodes,
        lineups=lineups,
        extras={name: each[order] for name, each in _joined_extras(extras).items()},
        moves=moves,
    )


def _is_as_next(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """Which entries equal the one after them."""
    same = zeros(len(numbers), np.bool_, device_of(numbers))
    same[:-1] = numbers[:-1] == numbers[1:]
    return same


def _joined_extras(parts: Sequence[Extras]) -> Extras:
    shapes = {
        tuple(sorted((name, each.shape[1:]) for name, each in part.items())) for part in parts
    }
    if len(shapes) > 1:
        first, second, *_ = map(dict, sorted(shapes))
        raise InputError(f"an actor must always give the same extras, not {first} and {second}")
    return {name: joined([part[name] for part in parts]) for p in parts[:1] for name in p}


def join_experience(parts: Sequence[Experience]) -> Experience:
    """Concatenate experiences, renumbering their games so that they stay distinct."""
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *(len(part.final_states) for part in parts)])
    names = {each.name for each in fields(Experience)}
    columns: dict[str, Any] = {
        name: joined([getattr(part, name) for part in parts])
        for name in names - {"game", "games", "opponents", "extras", "moves"}
    }
    columns["extras"] = _joined_extras([part.extras for part in parts if len(part)])
    columns["moves"] = MoveCount(played=sum(part.moves.played for part in parts))
    games = np.concatenate([part.games + first for part, first in zip(parts, firsts)])
    return Experience(game=parts[0].game, games=games, **columns)


@kernel
def _lambda_returns(
    rewards: NDArray[np.float32],
    values: NDArray[np.float32],
    continues: NDArray[np.bool_],
    is_cut_off: NDArray[np.bool_],
    gae_lambda: float,
    out: NDArray[np.float32],
) -> None:
    """Each seat's decisions in a deal are gone through backwards, from the last."""
    for last in own_rows(len(rewards)):
        if continues[last]:
            continue
        for seat in range(rewards.shape[1]):
            # Truncated: bootstrap from this decision, the last that has a trained value.
            out[last, seat] = rewards[last, seat] + (
                values[last, seat] if is_cut_off[last] else 0.0
            )
        row = last - 1
        while row >= 0 and continues[row]:
            for seat in range(rewards.shape[1]):
                rest = gae_lambda * out[row + 1, seat] + (1 - gae_lambda) * values[row + 1, seat]
                out[row, seat] = rewards[row, seat] + rest
            row -= 1


@kernel
def _transfer(
    order: NDArray[np.intp],
    deals: NDArray[np.int64],
    movers: NDArray[np.int64],
    amounts: NDArray[np.float64],
    rewards: NDArray[np.float64],
) -> None:
    """Each payment goes into the rewards of every seat's latest decision in that deal."""
    seats, latest = rewards.shape[1], scratch(MAX_SEATS, np.int64)
    for first in own_rows(len(order)):
        deal = deals[order[first]]
        if first > 0 and deals[order[first - 1]] == deal:
            continue
        for seat in range(seats):
            latest[seat] = -1
        for row in order[first:]:
            if deals[row] != deal:
                break
            latest[movers[row]] = row
            if amounts[row] != 0:
                _pay(movers[row], amounts[row], latest, rewards)


@rule
def _pay(paid: int, amount: float, latest: NDArray[np.int64], rewards: NDArray[np.float64]) -> None:
    seats = rewards.shape[1]
    for seat in range(seats):
        if latest[seat] >= 0:
            for place in range(seats):
                share = 1 if (seat + place) % seats == paid else -1 / (seats - 1)
                rewards[latest[seat], place] += amount * share
