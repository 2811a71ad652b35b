"""Valuing the moves of some decisions by playing them out, each in its true deal."""

import itertools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import View
from folkzoo.envs.compiling import (
    Flag,
    Int64,
    Record,
    Rows,
    count,
    dtype_of,
    has,
    kernel,
    lowest,
    overwrite,
    rule,
)
from folkzoo.envs.compiling.records import Float64
from folkzoo.envs.contract import (
    MAX_SEATS,
    GameState,
    apply_action,
    conceal,
    reach_choice,
    redundant_actions,
    seats_after,
)
from folkzoo.envs.rows import take_rows
from folkzoo.envs.streams import make_streams, spawn_keys
from folkzoo.envs.view import action_masks, view_of
from folkzoo.machine import Slices, even_edges

from ..base import Agent
from ..networks.agent import NetworkAgent
from ..networks.inference import Floats, best_of
from ..referee import ask_actions
from .experience import LEARNER, Experience


class Playout(Record):
    mover: Int64
    deal: Int64
    scores_before: Annotated[list[int], np.int64, MAX_SEATS]
    greedy_seats: Int64
    """The bit set of the seats that the critic plays. Of equivalent moves they take the lowest."""
    trusts_values: Flag
    action: Int64
    """The next to be made."""
    decisions: Int64
    """The mover's, since the first."""
    weight: Float64
    """The share of the return that is still to come."""
    returns: Annotated[list[float], np.float64, MAX_SEATS]
    """By seat from the mover, in the game's whole units."""


class Critic(NamedTuple):
    """A network of action values that plays greedily, and whose values shorten its playouts.

    A return is then a λ-return, which mixes the deal's result with the mover's own values at its
    later decisions. Other seats' values would not do, since they do not know the mover's hand.
    """

    agent: NetworkAgent
    gae_lambda: float
    horizon: int
    """The playout ends after this many of the mover's later decisions."""


def play_out(
    agent: Agent | Critic,
    experience: Experience,
    rows: NDArray[np.intp],
    tried: NDArray[np.bool_],
    keys: NDArray[np.int64],
) -> NDArray[np.float32]:
    """[rows, actions, seats from the mover]: the return after each `tried` move, and else NaN.

    From each of these `rows` of the experience, the deal is played on with its true cards. `agent`
    takes the learner's seats, and any opponents keep theirs. The moves of a row share the luck of
    its key: common random numbers.
    """
    game, (roots, first_moves) = experience.game, np.nonzero(tried)
    states, games = take_rows(experience.states, rows[roots]), experience.games[rows[roots]]
    lineups, keys, size = experience.lineups[games], keys[roots], len(roots)
    playouts, streams = np.zeros(size, dtype_of(Playout)), make_streams(keys)
    playouts["action"], playouts["weight"] = first_moves, 1
    playouts["mover"], playouts["deal"] = states["player"], states["deals_done"]
    playouts["scores_before"] = states["score"]
    if isinstance(agent, Critic):
        playouts["greedy_seats"] = (lineups == LEARNER) @ (1 << np.arange(game.players))
        # The network knows the value of the contracts that it plays, and not of any other.
        playouts["trusts_values"] = ~np.isin(first_moves, game.bid_actions)
    players = {
        number: agent if number == LEARNER else experience.opponents[number - 1]
        for number in np.unique(lineups)
    }

    # Each agent is asked once a round, about all playouts. The rest is compiled.
    live, views, legal = np.arange(size), np.empty(size, game.dtype), np.empty(size, np.int64)
    experience.moves.tried += size
    for round_number in itertools.count():
        if not (size := _reach_choices(states, streams, playouts, live[:size], views, legal)):
            break
        experience.moves.tried += size
        movers = lineups[live[:size], views["player"][:size]]
        for number, player in players.items():
            if not len(places := np.flatnonzero(movers == number)):
                continue
            own = live[places]
            if isinstance(player, Critic):
                view = View(game, views[:size], legal[:size], keys[live[:size]])
                view = view[places] if len(places) < size else view
                how = float(player.gae_lambda), player.horizon, game.score_per_unit
                scores, values = player.agent.outputs(view)
                _choose(states, playouts, own, view.legal, scores, values, *how)
            else:
                draws, ids = spawn_keys(keys[own], round_number), experience.episodes[games[own]]
                view = view_of(game, states, own, draws, sees_all=player.sees_all, episodes=ids)
                playouts["action"][own] = ask_actions(player, view)
    results = np.full((*tried.shape, game.players), np.nan, np.float32)
    results[tried] = playouts["returns"][:, : game.players] / game.score_per_unit
    return results


def with_equivalents(
    view: View, tried: NDArray[np.bool_], results: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each result is also given to the moves that are sure to be worth the same."""
    _, kinds = _kinds(view)
    by_kind = np.full((kinds.max() + 1, view.game.players), np.nan, np.float32)
    by_kind[kinds[tried]] = results[tried]
    return np.asarray(by_kind[kinds])


def distinct_moves(view: View, best: NDArray[np.int64]) -> NDArray[np.bool_]:
    """[rows, actions]: one legal move of each kind, other than the best move's kind."""
    is_first, kinds = _kinds(view)
    return np.asarray(is_first & (kinds != kinds[np.arange(len(view)), best, None]))


def _kinds(view: View) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """The first move of each kind, and a number that only equivalent moves share; 0 if illegal."""
    distinct = np.empty_like(view.legal)
    _distinct_actions(view.states, view.legal, distinct)
    is_first = action_masks(distinct, view.game.num_actions)
    return is_first, np.asarray(np.cumsum(is_first).reshape(is_first.shape) * view.action_mask)


@kernel
def _reach_choices(
    states: Rows,
    streams: Rows,
    playouts: Rows,
    rows: NDArray[np.intp],
    views: Rows,
    legal: NDArray[np.int64],
) -> int:
    """Play on to the next choices, and return how many there are. Their rows move to the front."""
    live = 0
    for row in rows:
        state, playout = states[row], playouts[row]
        if playout.weight <= 0:
            continue
        apply_action(state, playout.action)
        while True:
            actions = reach_choice(state, playout.deal, streams[row])
            if not actions:
                _add_gains(state, playout, playout.weight)
                break
            is_greedy = has(playout.greedy_seats, state.player)
            if count(actions & ~redundant_actions(state, actions) if is_greedy else actions) > 1:
                overwrite(views[live], state)
                conceal(views[live], state.player)
                rows[live], legal[live] = row, actions
                live += 1
                break
            apply_action(state, lowest(actions))
    return live


@kernel
def _choose(
    states: Rows,
    playouts: Rows,
    rows: NDArray[np.intp],
    legal: NDArray[np.int64],
    scores: Floats,
    values: Floats,
    gae_lambda: float,
    horizon: int,
    score_per_unit: int,
) -> None:
    for index, row in enumerate(rows):
        state, playout = states[row], playouts[row]
        playout.action = best_of(legal[index], scores[index])
        if state.player == playout.mover and playout.trusts_values:
            playout.decisions += 1
            share = playout.weight * (1 - gae_lambda if playout.decisions < horizon else 1)
            _add_gains(state, playout, share)
            for place in range(state.seats):
                playout.returns[place] += share * values[index, place] * score_per_unit


@rule
def _add_gains(state: GameState, playout: Playout, share: float) -> None:
    for seat in range(state.seats):
        gain = state.score[seat] - playout.scores_before[seat]
        playout.returns[seats_after(state, playout.mover, seat)] += share * gain
    playout.weight -= share


@kernel
def _distinct_actions(views: Rows, legal: NDArray[np.int64], out: NDArray[np.int64]) -> None:
    for row in range(len(views)):
        out[row] = legal[row] & ~redundant_actions(views[row], legal[row])


Columns = dict[str, NDArray[Any]]

_SLICES_A_THREAD = 5  # so that the learner's thread can take over what is left


class Labels:
    """Arrays that are worked out in slices, on any threads, and joined when they are needed."""

    def __init__(self) -> None:
        self._columns: Columns = {}
        self._slices: Slices[Columns] | None = None

    @staticmethod
    def begin(work: Callable[[int, int], Columns], size: int, threads: int) -> "Labels":
        labels = Labels()
        if threads == 1:
            labels._columns = work(0, size)
        else:
            edges = even_edges(size, _SLICES_A_THREAD * threads)
            labels._slices = Slices(work, edges, threads - 1)
        return labels

    def columns(self) -> Columns:
        if self._slices is not None:
            parts = self._slices.results()
            self._columns = {key: np.concatenate([each[key] for each in parts]) for key in parts[0]}
            self._slices = None
        return self._columns

    def state_dict(self) -> Columns:
        """A checkpoint waits for the work."""
        return self.columns()

    def load_state_dict(self, columns: Columns) -> None:
        self._columns, self._slices = columns, None
