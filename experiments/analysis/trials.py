"""Valuing moves by playing each one out many times, with any agent in every seat."""

import numpy as np

from folkzoo.agents import Agent, Analysis
from folkzoo.agents.networks.afterstates import afterstates
from folkzoo.agents.referee.checked_answers import ask_actions
from folkzoo.envs import Matches, View
from folkzoo.envs.drivers.view import join_rows, take_rows
from folkzoo.envs.streams import spawn_keys

from ..arena.luck import luck_between

_TRIES = 400
_TRIES_WITHOUT_LUCK = 60


def tried_in_play(view: View, player: Agent, judge: Agent | None) -> Analysis:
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
        luck = luck_between(judge, *(join_rows([step[i] for step in steps]) for i in (1, 2)))
        results -= (1 - 2 * movers) * np.bincount(np.concatenate([step[0] for step in steps]), luck)
    results = results.reshape(-1, tries)
    values, errors = np.full((2, *view.action_mask.shape), np.nan)
    values[roots, moves] = results.mean(axis=1)
    errors[roots, moves] = results.std(axis=1, ddof=1) / np.sqrt(tries)
    return Analysis(values, tries * view.action_mask, errors)
