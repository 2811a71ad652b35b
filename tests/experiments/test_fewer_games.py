"""Results with the luck taken out, and arenas that stop once the order is known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.envs import make_game
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.errors import InputError
from folkzoo.experiments import play_arena, resume, run
from folkzoo.experiments.arena import stopping
from folkzoo.experiments.arena.contest import Shard, play_shard
from folkzoo.experiments.arena.luck import luck_between
from folkzoo.experiments.arena.run import make_contest
from folkzoo.experiments.arena.settings import ArenaSettings
from folkzoo.experiments.arena.totals import Totals
from folkzoo.experiments.reports.result_tables import ranked
from folkzoo.experiments.results import Entrant
from folkzoo.experiments.statistics import with_control_variates
from folkzoo.loader import Loader
from tests.support import cli

GAME = "senet:pieces=2"


def test_luck_is_nothing_on_average_even_over_the_two_events_of_the_opening():
    game = make_game("senet")
    starters = successors(game.initial_state())
    thrown = successors(starters.states)
    luck = luck_between(make_agent("champion", game), game.initial_state().repeat(4), thrown.states)
    assert np.abs(luck).max() > 0.05
    assert (starters.chances[thrown.parents] * thrown.chances) @ luck == pytest.approx(0, abs=1e-12)


def test_a_groups_controls_are_weighed_by_a_fit_to_the_others():
    rng, sizes = np.random.default_rng(0), np.r_[np.ones(40), np.zeros(5)]
    terms = rng.normal(size=(45, 3)) * sizes[:, None]
    sums = terms @ [1, 0, -2] + rng.normal(5, 1, 45) * sizes
    for group, found in enumerate(with_control_variates(sums, terms, sizes)):
        others = np.delete(np.c_[terms, sizes, sums], group, axis=0)
        rows = np.vstack([others, np.eye(3, 5)])  # the ridge
        weights = np.linalg.lstsq(rows[:, :4], rows[:, 4])[0][:3]
        assert found == pytest.approx(sums[group] - terms[group] @ weights)


def test_between_perfect_players_all_of_a_result_is_luck(two_piece_table):
    perfect, table = f"perfect:table={two_piece_table}", str(two_piece_table)
    searching = f"expectimax:depth=2,table={table}"
    adjusted = play_arena(GAME, [perfect, searching], deals=50, table=table)["agents"][0][
        "adjusted"
    ]
    assert abs(adjusted["mean"]) < 2e-4
    alike = play_arena(GAME, [perfect, perfect], deals=50, table=table)["agents"][0]["adjusted"]
    assert np.abs(alike["ci95"]).max() < 2e-4


@pytest.mark.slow
def test_adjusted_intervals_cover_the_truth():
    agents, rng = ["heuristic", "random"], np.random.default_rng(0)
    contest = make_contest(make_game(GAME), ArenaSettings(agents=agents), 1, Loader())
    pool = play_shard((contest, range(3000)))

    def add(totals, rows, luck):
        chosen = {"scores": pool.scores[rows], "luck": luck[rows], "details": pool.details[rows]}
        totals.add(replace(pool, deals=range(totals.deals, totals.deals + len(rows)), **chosen))
        return totals.pairing(0).adjusted.ci95

    truth = play_arena(GAME, agents, deals=1_000_000)["agents"][0]
    low, high = add(Totals(contest), np.arange(3000), pool.luck)
    assert "adjusted" not in truth and low < truth["ci95"][1] and truth["ci95"][0] < high

    # Arenas are drawn from the pool as if it were all deals, so its luck must be 0 on average.
    centred = pool.luck - pool.luck.mean(axis=0)
    mean = pool.scores[:, 0].mean() / Totals(contest).scale

    def fixed(deals):
        return add(Totals(contest), rng.integers(3000, size=deals), centred)

    def until_decided():
        totals = Totals(contest, is_sequential=True)
        settings = ArenaSettings(agents=agents, until_decided=True)
        wanted = stopping.first_check(totals, settings)
        while totals.deals < wanted:
            interval = add(totals, rng.integers(3000, size=wanted - totals.deals), centred)
            wanted = stopping.following_check(totals, settings)
        return interval

    for found in (
        [fixed(40) for _ in range(5000)],
        [fixed(100) for _ in range(5000)],
        [until_decided() for _ in range(500)],
    ):
        assert np.mean([low <= mean <= high for low, high in found]) >= 0.95


def test_adjusting_changes_no_raw_result_and_survives_an_extension(tmp_path):
    arena = {"agents": ["heuristic", "random"], "deals": 20}
    run({"game": GAME, "arena": arena}, tmp_path)
    extended = resume(tmp_path, overrides=["arena.deals=70"])["agents"][0]
    whole = play_arena(GAME, arena["agents"], deals=70)["agents"][0]
    plain = play_arena(GAME, arena["agents"], deals=70, adjust=False)["agents"][0]
    assert extended == whole
    assert all(whole[key] == plain[key] for key in ("mean", "ci95", "breakdown"))
    assert "adjusted_ci95_low" in (tmp_path / "leaderboard.csv").read_text()


def test_a_learning_curve_has_adjusted_points(tmp_path):
    evaluation = {"opponents": ["random"], "deals": 20, "curve_deals": 20, "snapshot_deals": 0}
    train = {"algorithm": "td", "steps": 1, "games": 4}
    results = run({"game": GAME, "train": train, "evaluation": evaluation}, tmp_path)
    for row in (*results["curve"], *results["evaluation"]):
        assert np.diff(row["adjusted"]["ci95"]) < np.diff(row["ci95"])


def test_a_long_curve_is_not_adjusted_unasked(tmp_path):
    evaluation = {"opponents": ["random"], "deals": 20, "curve_deals": 300, "snapshot_deals": 0}
    train = {"algorithm": "td", "steps": 1, "games": 4}
    results = run({"game": GAME, "train": train, "evaluation": evaluation}, tmp_path)
    assert "adjusted" in results["evaluation"][0] and "adjusted" not in results["curve"][0]


def test_it_stops_early_for_a_clear_lead_with_wider_intervals():
    arguments = "arena", "bauernfangen", "heuristic", "random", "--until-decided"
    alone = json.loads(cli(*arguments, "--json").out)
    assert alone["deals"] < 200 and alone["decided"]
    assert alone["differences"][0]["verdict"] == "ahead"
    fixed = play_arena("bauernfangen", ["heuristic", "random"], deals=alone["deals"])
    assert np.diff(alone["agents"][0]["ci95"]) > 2 * np.diff(fixed["agents"][0]["ci95"])
    assert "The order is known" in cli(*arguments).out


def test_equal_agents_end_level_or_open():
    twins = "kuhn_poker", ["random", "random"]
    level = play_arena(*twins, until_decided=True, tolerance=0.2)
    assert level["differences"][0]["verdict"] == "level"
    cut_short = play_arena(*twins, until_decided=True, deals=300)
    assert (cut_short["deals"], cut_short["decided"]) == (300, False)


def watched(rng, draw, settings):
    """The difference at which an arena stops, on made-up results."""
    game = make_game("kuhn_poker")
    game.max_return = 30
    totals = Totals(make_contest(game, settings, 0, Loader()), is_sequential=True)
    wanted = stopping.first_check(totals, settings)
    while totals.deals < wanted:
        deals = range(totals.deals, wanted)
        scores = draw(rng, len(deals))[:, None] * [1, -1]
        details = np.zeros((len(deals), *totals.group_details.shape[1:]))
        squares = np.square(scores).sum(axis=0) / 2
        totals.add(Shard(deals, scores, None, squares, details, 0, 0, 0, 0, []))
        wanted = stopping.following_check(totals, settings)
    return np.multiply(totals.difference(0, 1).ci95, totals.scale / 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, size: rng.choice([-1.0, 1.0], size), 0),
        (lambda rng, size: rng.choice([-1.0, 1.0], size, p=[0.47, 0.53]), 0.06),
        # Like a contract that is seldom lost, and then dearly.
        (lambda rng, size: rng.normal(0.3, 1, size) - 30 * (rng.random(size) < 0.01), 0),
    ],
)
def test_the_interval_at_which_it_stops_covers_the_truth(draw, truth):
    settings = ArenaSettings(agents=["random", "random"], until_decided=True, deals=5000)
    rng = np.random.default_rng(0)
    found = np.array([watched(rng, draw, settings) for _ in range(300)])
    assert ((found[:, 0] <= truth) & (truth <= found[:, 1])).mean() >= 0.95


def test_an_undecided_arena_is_extended_past_its_cap(tmp_path):
    arena = {"agents": ["random", "random"], "until_decided": "yes", "max_deals": 2000}
    assert run({"game": "kuhn_poker", "arena": arena}, tmp_path)["deals"] == 2000
    with pytest.raises(InputError, match="raise both"):
        resume(tmp_path, overrides=["arena.deals=3000"])
    assert resume(tmp_path, overrides=["arena.deals=3000", "arena.max_deals=3000"])["deals"] == 3000


def test_an_arena_that_may_be_long_judges_luck_only_on_request():
    assert not ArenaSettings(agents=["random", "random"], precision=0.001).wants_adjusting


@pytest.mark.slow
def test_against_the_heuristic_the_champion_needs_15_times_fewer_games():
    champion = play_arena("senet", ["champion", "heuristic"], deals=3000, adjust=True)["agents"][0]
    assert champion["adjusted"]["factor"] >= 15


def test_max_deals_holds_below_deals():
    assert play_arena("kuhn_poker", ["random", "random"], deals=500, max_deals=30)["deals"] == 30


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"until_decided": True, "precision": 0.1}, "not both"),
        ({"adjust": True}, "nothing can judge the luck in kuhn_poker"),
        ({"table": "tables/x"}, "has no solved tables"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        play_arena("kuhn_poker", ["random", "random"], **settings)


def test_precision_ratings_and_order_go_by_the_adjusted_results(two_piece_table, monkeypatch):
    monkeypatch.setattr("folkzoo.experiments.arena.stopping.MIN_DEALS_FOR_PRECISION", 60)
    agents = [f"perfect:table={two_piece_table}", "heuristic"]
    settings = {"table": str(two_piece_table), "precision": 0.05, "deals": 60}
    results = play_arena("senet:pieces=2", agents, **settings)
    best = results["agents"][0]
    assert results["reached_precision"] and np.diff(best["ci95"]) / 2 > 0.05
    assert best["rating"]["mean"] == pytest.approx(best["adjusted"]["mean"] / 2)
    assert np.diff(best["rating"]["ci95"]) == pytest.approx(np.diff(best["adjusted"]["ci95"]) / 2)
    lucky, skilled = (
        Entrant(
            name=name,
            mean=raw,
            ci95=None,
            adjusted={"mean": -raw / 2, "ci95": None},
            sees_all=False,
            breakdown=[],
        )
        for name, raw in (("lucky", 0.2), ("skilled", -0.2))
    )
    assert ranked([lucky, skilled]) == [skilled, lucky]
