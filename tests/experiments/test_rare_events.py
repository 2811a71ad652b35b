"""Intervals hold where agents differ only in something rare."""

import numpy as np
import pytest

from folkzoo.agents import Agent, make_agent
from folkzoo.experiments import compare_runs, play_arena
from folkzoo.experiments.arena import totals

GAIN_OF_SCHLEICHMORD = 0.13  # ± 0.013, from 40,000 deals


class NoSchleichmord(Agent):
    """The heuristic, less one contract that it says in about one deal in a hundred."""

    def act(self, view):
        actions = make_agent("heuristic", self.game).act(view)
        is_said = actions == self.game.action_named("schleichmord")
        return np.where(is_said, view.action_mask.argmax(axis=1), actions)


def covers(estimate, truth):
    return estimate["ci95"][0] < truth < estimate["ci95"][1]


@pytest.mark.slow
def test_differences_and_ratings_cover_the_worth_of_a_rare_contract():
    agents = ["heuristic", NoSchleichmord]
    arenas = [play_arena("grasobern", agents, deals=100, seed=seed) for seed in range(30)]
    assert sum(each["differences"][0]["mean"] == 0 for each in arenas) > 3
    assert sum(covers(each["differences"][0], GAIN_OF_SCHLEICHMORD) for each in arenas) >= 28
    ratings = [each["agents"][0]["rating"] for each in arenas]
    assert sum(covers(rating, GAIN_OF_SCHLEICHMORD / 4) for rating in ratings) >= 28


def test_so_does_a_comparison_on_fresh_deals():
    found = compare_runs([NoSchleichmord, "heuristic"], game="grasobern", deals=20)
    (difference,) = found["measures"][0]["differences"]
    assert difference["mean"] == 0 and covers(difference, GAIN_OF_SCHLEICHMORD / 2)


def test_winning_every_game_is_not_certain_to_go_on():
    results = play_arena("senet", ["champion", "random"], deals=4, adjust=False)
    assert results["agents"][0]["mean"] == 1 and covers(results["agents"][0], 0.85)


@pytest.mark.parametrize("game", ["grasobern", "bauernfangen", "senet:pieces=2", "kuhn_poker"])
def test_ordinary_pairs_pay_nothing_for_it(game, monkeypatch):
    def widths():
        results = play_arena(game, ["heuristic", "random"], deals=300, adjust=False)
        return np.diff([row["ci95"] for row in results["agents"] + results["differences"]])

    guarded = widths()
    monkeypatch.setattr(totals, "unseen_variance", lambda *_: 0)
    assert (guarded == widths()).all()
