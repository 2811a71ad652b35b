"""Each move's value with an interval, from what one seat knows."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent, Analysis
from folkzoo.agents.networks.afterstates import afterstates
from folkzoo.agents.referee import MoveError, ask_actions, ask_analysis
from folkzoo.agents.registry import AgentLike
from folkzoo.agents.search.base import DeterminizingSearch
from folkzoo.envs import Matches, State, View, make_game
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.registry import GameLike
from folkzoo.envs.rows import concealed, take_rows
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError

from ..arena.luck import luck_between
from ..results import Estimate, Mean, Result, known_as
from ..statistics import around, t_quantile
from .advisers import Advisers, stake_of

_TRIES = 400
_TRIES_WITHOUT_LUCK = 60
_WORLDS = 500
_WORLDS_IN_ENDGAMES = 1000  # whose playouts are short
_WORLDS_FOR_HOLDERS = 2000
_DOUBT = 1 / _WORLDS_FOR_HOLDERS  # for a holder that is possible, though no world may show it
_ENUMERABLE = 2000  # worlds: three unseen hands of three cards can lie in 1,680 ways


class MoveValue(Estimate):
    """A search may leave a move untried, or try it too seldom to know its error."""

    mean: Mean = known_as("value")
    action: int
    name: str
    visits: int


class Advice(Result):
    game: str
    agent: str
    transferred_from: str | None = None
    unit: str
    seat: int
    position: str
    moves: list[MoveValue]
    """Best first."""
    holders: dict[str, list[float]]
    """By unseen card, the chance that each seat has it."""
    notes: list[str]


def advise(
    game: GameLike | State,
    /,
    *,
    agent: AgentLike | None = None,
    table: str | Path | None = None,
    seed: int = 0,
    **told: Any,
) -> dict[str, Any]:
    """The mover's moves, best first, with values and intervals; and who holds the unseen cards.

    Give a `State`, or a game with what a player can tell, named as the flags of `folkzoo advise`:
    `seat`, `dealer`, `hand` and `history`, or in Senet `mine`, `theirs` and `throw`. `agent` is
    the adviser, and `table` a solved one. It returns what `folkzoo advise --json` prints.
    """
    return advice_for(game, told, agent, table, seed).to_dict()


def advice_for(
    source: GameLike | State,
    told: dict[str, Any],
    adviser: AgentLike | None,
    table: str | Path | None,
    seed: int,
) -> Advice:
    """The advice on one decision. If it can be read in several ways, each counts the same."""
    view = _view_of(source, told, seed)
    trusts_bids = not _is_enumerable(view)
    worlds = (_WORLDS if trusts_bids else _WORLDS_IN_ENDGAMES) // len(view)
    advisers = Advisers(view.game, adviser, table, worlds=worlds, beliefs=trusts_bids)
    game, agent = view.game, advisers.agent
    try:
        values, visits, errors = _with_errors(view, advisers)
    except MoveError as error:
        raise InputError(f"agent {agent.spec_text} failed: {error}") from None
    # What turned up in none of n tries may still happen in three of n.
    unseen = 3 * stake_of(view, values) / visits.sum(axis=0).clip(1) * game.hides_information
    unseen = unseen + agent.table_error
    margins = np.sqrt(np.square(errors).sum(axis=0)) / len(view)
    moves = []
    for action in np.flatnonzero(view.action_mask[0]).tolist():
        value, tries = float(values[:, action].mean()), int(visits[:, action].sum())
        margin = t_quantile(tries) * margins[action] + unseen[action]
        interval = None if np.isnan(value + margin) else around(value, margin).ci95
        name = game.name_in(view.states[0], action)
        moves.append(MoveValue(action=action, name=name, mean=value, ci95=interval, visits=tries))
    notes = [f"The history can be read in {len(view)} ways, so these are averages over them."]
    return Advice(
        game=str(game),
        agent=agent.spec_text,
        transferred_from=agent.transferred_from,
        unit=game.unit,
        seat=int(view.player[0]),
        position=view.text(0),
        moves=sorted(moves, key=lambda move: math.inf if math.isnan(move.mean) else -move.mean),
        holders=likely_holders(view, agent),
        notes=notes if len(view) > 1 else [],
    )


def _view_of(source: GameLike | State, told: dict[str, Any], seed: int) -> View:
    if not isinstance(source, State):
        game = make_game(source)
        states = game.views_from(told)
    elif told or source.player < 0:
        raise InputError("a State is advised on alone, and a seat must be to move in it")
    else:
        game, states = source.game, concealed(np.array([source.record]), source.player)
    rows = np.arange(len(states))
    return view_of(game, states, rows, spawn_keys(root_key(seed, "advice"), rows))


def _is_enumerable(view: View) -> bool:
    """Then every deal that fits counts the same, and the values assume nothing about past play."""
    worlds = view[:1].sample_worlds(2 * _ENUMERABLE)[0]
    distinct = len({world.tobytes() for world in worlds})
    return distinct <= _ENUMERABLE * (1 - math.exp(-2))  # as many as so many draws would find


def move_values(view: View, advisers: Advisers) -> Analysis:
    """The adviser's own analysis. If it has none for these rules, its moves are tried in play."""
    found = ask_analysis(advisers.agent, view)
    if found is None or (advisers.agent.transferred_from and not found.visits.any()):
        # A transferred network's own values are those of other rules.
        return _tried_in_play(view, advisers.agent, advisers.luck)
    return found


def _with_errors(view: View, advisers: Advisers) -> Analysis:
    """If the agent samples nothing, its moves are tried in play, which shows how far it errs."""
    found = move_values(view, advisers)
    if (found.visits > 1).any():
        return found
    played = _tried_in_play(view, advisers.luck or advisers.agent, advisers.luck)
    values = np.where(np.isnan(found.values), played.values, found.values)
    return Analysis(values, played.visits, np.hypot(played.errors, values - played.values))


def likely_holders(view: View, agent: Agent) -> dict[str, list[float]]:
    """For each unseen card, the chance that each seat has it. Only the rules make one 0 or 1."""
    game, count = view.game, _WORLDS_FOR_HOLDERS // len(view)
    if not game.hides_information:
        return {}
    worlds = view.sample_worlds(count).ravel()
    holders: dict[str, NDArray[np.int64]] = game.holders(view.states[0], worlds)
    weights = agent.world_weights(worlds) if isinstance(agent, DeterminizingSearch) else None
    readings = [game.possible_holders(state) for state in view.states]
    anybody = [seat for seat in range(-1, game.players) if seat != view.player[0]]
    found = {}
    for name, seats in holders.items():
        possible = {seat for reading in readings for seat in reading.get(name, anybody)}
        sampled = np.bincount(seats + 1, weights, game.players + 1)  # nobody comes first
        shares = sampled / sampled.sum() + _DOUBT * np.isin(range(-1, game.players), [*possible])
        found[name] = (shares / shares.sum())[1:].tolist()
    return found


def _tried_in_play(view: View, player: Agent, judge: Agent | None) -> Analysis:
    """To the end of the deal. All moves meet the same worlds, and a `judge` takes the luck off."""
    game, tries = view.game, _TRIES if judge is None else _TRIES_WITHOUT_LUCK
    roots, moves = np.nonzero(view.action_mask)
    starts = take_rows(
        view.sample_worlds(tries).ravel(), (roots[:, None] * tries + np.arange(tries)).ravel()
    )
    keys = spawn_keys(view.keys[roots, None], np.arange(tries)).ravel()
    # With every seat asked, each step is one move and the chance events after it.
    matches = Matches(game, keys, spawn_keys(keys, -1), start=starts, asked=np.array(True))
    everyone, movers = np.arange(len(keys)), starts["player"].astype(np.int64)
    rows, actions, steps = everyone, np.repeat(moves, tries), []
    while len(rows):
        before = take_rows(matches.states, rows)
        matches.step(rows, actions)
        if judge is not None:
            moved = afterstates(game, before, actions).view.states
            steps.append((rows, moved, take_rows(matches.states, rows)))
        is_same_deal = matches.states["deals_done"][rows] == starts["deals_done"][rows]
        rows = rows[is_same_deal & (matches.players[rows] >= 0)]
        later = matches.view(rows)
        actions, choices = later.action_mask.argmax(axis=1), later.action_mask.sum(axis=1) > 1
        if choices.any():
            actions[choices] = ask_actions(player, later[np.flatnonzero(choices)])

    gains = matches.deal_scores(everyone)[everyone, movers] - starts["score"][everyone, movers]
    results = gains / game.score_per_unit
    if judge is not None:
        luck = luck_between(judge, *(joined([step[i] for step in steps]) for i in (1, 2)))
        results -= (1 - 2 * movers) * np.bincount(np.concatenate([step[0] for step in steps]), luck)
    results = results.reshape(-1, tries)
    values, errors = np.full((2, *view.action_mask.shape), np.nan)
    values[roots, moves] = results.mean(axis=1)
    errors[roots, moves] = results.std(axis=1, ddof=1) / np.sqrt(tries)
    return Analysis(values, tries * view.action_mask, errors)
