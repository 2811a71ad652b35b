"""Training data: whole games, split into one trajectory of decisions for each seat."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import Rows, kernel, scratch
from folkzoo.envs.contract import MAX_SEATS
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.game import AnyGame
from folkzoo.envs.rows import observations, take_rows
from folkzoo.envs.view import join_rows, view_of
from folkzoo.errors import InputError

from ..base import Agent, Extras
from ..networks.agent import OWN_SCORES, OWN_VALUES
from ..referee import turns

LEARNER = 0


@dataclass(frozen=True)
class Experience:
    """The learner's decisions in one update's games, sorted by game, then seat, then time.

    Forced moves are absent, unless the algorithm asks for them. `states` and `next_states` hold the
    hidden cards; `view` does not. On an axis of "seats from the mover", index 0 is the seat that
    made the decision, and the other seats follow in order.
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

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def choices(self) -> int:
        """How many of the rows had more than one legal action."""
        return int(np.count_nonzero(np.bitwise_count(self.view.legal) > 1))

    @property
    def seats(self) -> NDArray[np.int64]:
        """Who made each decision."""
        return self.states["player"].astype(np.int64)

    @cached_property
    def view(self) -> View:
        """The decisions as their movers saw them."""
        rows = np.arange(len(self))
        return view_of(self.game, self.states, rows, 0 * rows, episodes=self.episodes[self.games])

    @cached_property
    def next_states(self) -> Rows:
        """The whole state at the same seat's next decision, or at the end of the game."""
        tracks = self.games * self.game.players + self.seats
        has_next = tracks == np.append(tracks[1:], -1)
        places = np.where(has_next, np.arange(len(self)) + 1, len(self) + self.games)
        return take_rows(join_rows([self.states, self.final_states]), places)

    @property
    def payoffs(self) -> NDArray[np.float64]:
        """[games, seats]: the final results, without any reward shaping."""
        scores = self.final_states["score"][:, : self.game.players]
        return np.asarray(scores / self.game.score_per_unit)

    def observations_of(self, place: int) -> NDArray[np.int8]:
        """The observations of the seat `place` seats after the mover, with its private cards."""
        return observations(self.game, self.states, (self.seats + place) % self.game.players)

    def returns(
        self, values: NDArray[Any] | None = None, gae_lambda: float = 1.0
    ) -> NDArray[np.float32]:
        """[decisions, seats from the mover]: λ-returns, bootstrapped from each row's `values`.

        With the defaults, they are Monte Carlo returns: the sums of rewards to the end of the deal.
        """
        values = np.zeros_like(self.rewards) if values is None else values
        if values.shape != self.rewards.shape:
            raise ValueError(f"values need the shape {self.rewards.shape}, not {values.shape}")
        out = np.empty_like(self.rewards)
        values = np.ascontiguousarray(values, np.float32)
        _lambda_returns(
            self.rewards, values, self.continues, self.is_cut_off, float(gae_lambda), out
        )
        return out

    def with_transfers(self, amounts: NDArray[np.floating]) -> "Experience":
        """With each decision's mover paid its amount, which the other seats pay in equal shares."""
        if np.shape(amounts) != (len(self),):
            raise ValueError(f"amounts need the shape {(len(self),)}, not {np.shape(amounts)}")
        rewards, order = self.rewards.astype(float), np.argsort(self.games << 32 | self.moments)
        deals = self.games << 16 | self.states["deals_done"]
        _transfer(order, deals, self.seats, np.ascontiguousarray(amounts, float), rewards)
        paid = replace(self, rewards=rewards.astype(np.float32))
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
        self._matches, self._deals = matches, matches.states["deals_done"].astype(np.int64)
        self._keys = [np.zeros(0, np.int64)]
        self._scores = [np.zeros((0, matches.game.players), np.int64)]

    def note(self, stepped: NDArray[np.intp]) -> None:
        matches, deals = self._matches, self._matches.states["deals_done"][stepped]
        ended = stepped[(deals != self._deals[stepped]) | (matches.players[stepped] < 0)]
        self._keys.append(ended << 16 | self._deals[ended])
        self._scores.append(matches.deal_scores(ended))
        self._deals[stepped] = deals

    def scores(self, games: NDArray[np.int64], deals: NDArray[Any]) -> NDArray[np.int64]:
        keys = np.concatenate(self._keys)
        order = np.argsort(keys)
        found: NDArray[np.int64] = np.concatenate(self._scores)[
            order[np.searchsorted(keys[order], games << 16 | deals)]
        ]
        return found


def collect(matches: Matches, agents: Sequence[Agent], lineups: NDArray[np.int64]) -> Experience:
    """Play the games, and keep the decisions of `agents[LEARNER]`."""
    game, nothing = matches.game, np.zeros(0, np.int64)
    parts: list[tuple[Any, ...]] = [(np.zeros(0, game.dtype), nothing, nothing)]
    deal_ends, extras = _DealEnds(matches), []
    for turn in turns(matches, agents, lineups, deal_ends.note, extras_from=LEARNER):
        if turn.agent == LEARNER:
            before = take_rows(matches.states, turn.rows)
            parts.append((before, turn.actions, turn.rows))
            extras.append(turn.extras)
    states = join_rows([part[0] for part in parts])
    actions, games = (np.concatenate([part[i] for part in parts]) for i in (1, 2))

    tracks = games * game.players + states["player"]
    order = np.argsort(tracks, kind="stable")
    states, games, tracks = take_rows(states, order), games[order], tracks[order]
    has_next = tracks == np.append(tracks[1:], -1)
    continues = has_next & (states["deals_done"] == np.roll(states["deals_done"], -1))
    scores = states["score"][:, : game.players]
    at_end = deal_ends.scores(games, states["deals_done"])
    later = np.where(continues[:, None], np.roll(scores, -1, axis=0), at_end)
    from_mover = (states["player"][:, None] + np.arange(game.players)) % game.players
    rewards = np.take_along_axis(later - scores, from_mover, axis=1) / game.score_per_unit
    return Experience(
        game=game,
        states=states,
        actions=actions[order],
        rewards=rewards.astype(np.float32),
        continues=continues,
        is_cut_off=~has_next
        & matches.truncated[games]
        & (states["deals_done"] == matches.states["deals_done"][games]),
        games=games,
        moments=order,
        final_states=matches.states,
        advice=np.zeros((len(order), 0), np.float32),
        episodes=matches.episodes,
        lineups=lineups,
        extras={name: each[order] for name, each in _joined_extras(extras).items()},
    )


def _joined_extras(parts: Sequence[Extras]) -> Extras:
    shapes = {
        tuple(sorted((name, each.shape[1:]) for name, each in part.items())) for part in parts
    }
    if len(shapes) > 1:
        first, second, *_ = map(dict, sorted(shapes))
        raise InputError(f"an actor must always give the same extras, not {first} and {second}")
    return {name: np.concatenate([part[name] for part in parts]) for p in parts[:1] for name in p}


def join_experience(parts: Sequence[Experience]) -> Experience:
    """Concatenate experiences, renumbering their games so that they stay distinct."""
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *(len(part.final_states) for part in parts)])
    names = {each.name for each in fields(Experience)}
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in names - {"game", "states", "final_states", "games", "opponents", "extras"}
    }
    columns["extras"] = _joined_extras([part.extras for part in parts if len(part)])
    games = np.concatenate([part.games + first for part, first in zip(parts, firsts)])
    for name in ("states", "final_states"):
        columns[name] = join_rows([getattr(part, name) for part in parts])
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
    for row in range(len(rewards) - 1, -1, -1):
        for seat in range(rewards.shape[1]):
            rest = 0.0
            if continues[row]:
                rest = gae_lambda * out[row + 1, seat] + (1 - gae_lambda) * values[row + 1, seat]
            elif is_cut_off[row]:
                # Truncated: bootstrap from this decision, the last that has a trained value.
                rest = values[row, seat]
            out[row, seat] = rewards[row, seat] + rest


@kernel
def _transfer(
    order: NDArray[np.intp],
    deals: NDArray[np.int64],
    movers: NDArray[np.int64],
    amounts: NDArray[np.float64],
    rewards: NDArray[np.float64],
) -> None:
    """Each payment goes into the rewards of every seat's latest decision in that deal."""
    seats, latest, deal = rewards.shape[1], scratch(MAX_SEATS, np.int64), -1
    for row in order:
        for seat in range(seats if deals[row] != deal else 0):
            latest[seat] = -1
        latest[movers[row]], deal = row, deals[row]
        for seat in range(seats if amounts[row] != 0 else 0):
            for place in range(seats if latest[seat] >= 0 else 0):
                is_paid = (seat + place) % seats == movers[row]
                rewards[latest[seat], place] += amounts[row] * (1 if is_paid else -1 / (seats - 1))
