import csv
import json
import os
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import stats

from folkzoo.agents import SimpleAgent
from folkzoo.errors import InputError
from folkzoo.experiments import play_arena, read_records
from folkzoo.experiments.arena import play
from folkzoo.experiments.arena.schedule import make_schedule
from folkzoo.experiments.arena.summary import max_entropy_nash
from folkzoo.experiments.tables import flattened, write_csv
from tests.experiments.agents_for_tests import numbers, spec
from tests.support import cli


def by_name(results):
    return {agent["name"]: agent for agent in numbers(results)["agents"]}


def breakdown(results, agent=0):
    return {row["name"]: row["mean"] for row in results["agents"][agent]["breakdown"]}


@pytest.mark.parametrize(
    ("game", "entrants", "seating"),
    [
        ("grasobern", 2, "alone"),
        ("grasobern", 2, "pairs"),
        ("grasobern", 4, "auto"),
        ("bauernfangen:players=5", 2, "pairs"),
        ("bauernfangen:legs=avoid", 2, "auto"),
        ("senet", 3, "auto"),
    ],
)
def test_a_deterministic_agent_scores_exactly_zero_against_itself(game, entrants, seating):
    done = cli(
        "arena", game, *["heuristic"] * entrants, "--deals", 30, "--seating", seating, "--json"
    )
    results = json.loads(done.out)
    for row in results["agents"] + results["differences"]:
        assert (row["mean"], row["ci95"]) == (0, [0, 0])


@pytest.mark.parametrize(
    ("seats", "seating", "entrants"), [(4, "alone", 3), (4, "pairs", 2), (5, "mixed", 5)]
)
def test_every_entrant_counts_equally_often_in_every_seat(seats, seating, entrants):
    schedule = make_schedule(
        "abcde"[:entrants], SimpleNamespace(players=seats, has_teams=False), seating
    )
    for counts_for in schedule.counts_for:
        times = [(counts_for == pairing).sum(axis=0) for pairing in range(len(schedule.pairings))]
        assert len(np.unique(times)) == 1


@pytest.mark.parametrize("entrants", [3, 4])
def test_results_do_not_depend_on_the_order_or_the_shards(monkeypatch, entrants):
    agents = ["random", "heuristic", "pimc:worlds=2", spec("Lowest")][:entrants]
    first = play_arena("grasobern", agents, deals=40, seed=2)
    assert by_name(first) == by_name(play_arena("grasobern", agents[::-1], deals=40, seed=2))
    assert by_name(first) != by_name(play_arena("grasobern", agents, deals=40, seed=3))
    monkeypatch.setattr(play, "MAX_GAMES_IN_SHARD", 50)
    assert numbers(first) == numbers(play_arena("grasobern", agents, deals=40, seed=2))


@pytest.mark.slow
def test_workers_give_the_same_numbers_when_one_is_killed_and_none_is_left(tmp_path):
    marker = tmp_path / "died"
    agents = ["random", f"{spec('DiesOnce')}:marker={marker},parent={os.getpid()}"]
    alone = play_arena("kuhn_poker", agents, deals=500)
    assert not marker.exists()
    assert numbers(play_arena("kuhn_poker", agents, deals=500, workers=2)) == numbers(alone)
    assert marker.exists()
    assert not [
        child for child in psutil.Process().children() if "spawn_main" in str(child.cmdline())
    ]


def test_the_interval_is_students_over_deals(tmp_path):
    cli("arena", "grasobern", "heuristic", "random", "--deals", 60, "--records", "--out", tmp_path)
    deals = defaultdict(list)
    for line in map(json.loads, (tmp_path / "games.jsonl").read_text().splitlines()[1:]):
        if line["agents"].count("heuristic") == 1:
            deals[line["deal"]].append(line["returns"][line["agents"].index("heuristic")])
    games = np.array(list(deals.values()))
    assert games.shape == (60, 4)
    results = json.loads((tmp_path / "results.json").read_text())
    interval = stats.ttest_1samp(games.mean(axis=1), 0).confidence_interval()
    assert results["agents"][0]["ci95"] == pytest.approx(interval)
    factor = games.var() / (4 * games.mean(axis=1).var(ddof=1))
    assert results["cross_play"][0]["duplicate_factor"] == pytest.approx(factor)


@pytest.mark.parametrize("precision", [0.025, 0.01])
def test_a_precision_is_reached_with_about_the_deals_that_it_needs(precision):
    agents = [spec("LowestInBatches"), "random"]
    deviation = (
        np.diff(play_arena("kuhn_poker", agents, deals=10_000)["agents"][0]["ci95"])
        / 2
        / 1.96
        * 100
    )
    results = play_arena("kuhn_poker", agents, deals=2, precision=precision)
    assert results["reached_precision"] and np.diff(results["agents"][0]["ci95"]) <= 2 * precision
    assert 0.9 < results["deals"] / (1.96 * deviation / precision) ** 2 < 1.25
    assert results["deals"] > 1000, "it must need more than the first check"


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"deals": 200}, {"deals": 2, "precision": 0.025}])
def test_intervals_cover_the_truth_19_times_in_20(settings):
    # Always passing against uniform play in Kuhn poker loses half a chip in either seat.
    covered, rated, runs = 0, 0, 300
    for seed in range(runs):
        results = play_arena(
            "kuhn_poker", [spec("LowestInBatches"), "random"], seed=seed, **settings
        )
        agent = results["agents"][0]
        covered += agent["ci95"][0] <= -0.5 <= agent["ci95"][1]
        rated += agent["rating"]["ci95"][0] <= -0.25 <= agent["rating"]["ci95"][1]
    assert 0.92 <= covered / runs <= 0.98
    assert 0.91 <= rated / runs <= 0.98


def test_nash_averaging_sees_a_cycle_and_ignores_copies():
    cycle = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]], float)
    assert max_entropy_nash(cycle) == pytest.approx([1 / 3] * 3, abs=1e-5)
    with_copy = cycle[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]
    assert max_entropy_nash(with_copy) == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-5)
    ladder = np.subtract.outer([0.0, 3, 1], [0.0, 3, 1])
    assert max_entropy_nash(ladder) == pytest.approx([0, 1, 0], abs=1e-6)


def test_one_at_a_time_and_batched_agents_play_alike():
    results = play_arena("senet:pieces=2", [spec("Lowest"), spec("LowestInBatches")], deals=10)
    assert (
        results["agents"][0]["mean"] == 0 and results["cross_play"][0]["duplicate_factor"] is None
    )


@pytest.mark.parametrize(
    ("agent", "cause"), [("Raises", "KeyError: 'no idea'"), ("Cheats", "not legal")]
)
def test_a_failing_agent_is_named_and_the_finished_games_are_kept(tmp_path, agent, cause):
    done = cli(
        "arena", "grasobern", spec(agent), "heuristic", "--seed", 4, "--records", "--out", tmp_path
    )
    assert done.status == 2
    for fragment in (
        f"agent {spec(agent)} failed in deal",
        "of seed 4",
        cause,
        "Grasobern, deal 1",
    ):
        assert fragment in done.err
    results = json.loads((tmp_path / "results.json").read_text())
    assert not results["complete"]
    assert f"in deal {results['deals']} " in done.err
    assert len(list(read_records(tmp_path))) == results["games"] > 0


def test_truncated_games_are_counted_and_the_oracle_is_labelled():
    assert play_arena("senet:max_steps=20", ["random", "heuristic"], deals=5)["truncated"] == 10
    done = cli("arena", "bauernfangen", "oracle", "random", "heuristic", "--deals", 3)
    assert done.out.count("oracle") == done.out.count("oracle (sees all cards)") == 5


def test_breakdowns_add_up():
    table = play_arena("grasobern", ["heuristic"] * 4, deals=500)
    rows = breakdown(table)
    contracts = 4 * rows["any contract: declared per deal"]
    assert rows["defence: share of contracts broken"] == pytest.approx(
        1 - rows["any contract: share won"]
    )
    each = [value for name, value in rows.items() if name.endswith("declared per deal")]
    assert 4 * sum(each[1:]) == pytest.approx(contracts) and 0 < contracts < 1
    assert rows["Bettel: profit each"] == pytest.approx(9 * (2 * rows["Bettel: share won"] - 1))
    assert 0 < rows["normal game: Bauer rate"] < 0.25

    rows = breakdown(play_arena("bauernfangen", ["heuristic"] * 2, deals=20))
    assert (rows["first leg: farmers taken"], rows["return leg: euros"]) == (4, 1)
    senet = play_arena("senet", ["heuristic", "random"], deals=50)
    assert breakdown(senet, 0)["hits made"] == breakdown(senet, 1)["hits taken"] > 0
    assert breakdown(senet)["share of games started"] == 0.5 and breakdown(senet)["drownings"] > 0


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    write_csv(
        tmp_path / "t.csv", [flattened({"name": '=cmd("a,b")', "mean": -1.5, "ci95": [-2, -1]})]
    )
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.DictReader(file)) == [
            {"name": '\'=cmd("a,b")', "mean": "-1.5", "ci95_low": "-2", "ci95_high": "-1"}
        ]


@pytest.mark.parametrize(
    ("game", "agents", "settings", "message"),
    [
        ("senet", ["random"], {}, "at least 2"),
        ("senet", ["random"] * 2, {"deals": 0}, "deals"),
        ("senet", ["random"] * 2, {"seating": "pairs"}, "four or more seats"),
        ("grasobern", ["random"] * 3, {"seating": "mixed"}, "each of 4 seats"),
        ("grasobern", ["random", "expectimax"], {}, "senet only"),
    ],
)
def test_an_impossible_arena_is_refused(game, agents, settings, message):
    with pytest.raises(InputError, match=message):
        play_arena(game, agents, **settings)


def test_a_rare_event_gets_no_interval():
    rows = play_arena("grasobern", ["heuristic"] * 2, deals=100)["agents"][0]["breakdown"]
    rows = {row["name"]: row for row in rows}
    assert rows["Mord: share won"]["mean"] > 0 and rows["Mord: share won"]["ci95"] is None
    assert rows["result as player_0"]["ci95"] is not None


class SlowToStart(SimpleAgent):
    def choose(self, decision):
        if not hasattr(self, "is_loaded"):
            self.is_loaded, CLOCK[0] = True, CLOCK[0] + 100
        return decision.legal_actions[0]


CLOCK = [0.0]


def test_time_per_move_leaves_out_what_an_agent_loads_first(monkeypatch):
    monkeypatch.setattr("folkzoo.agents.referee.working_clock", lambda: CLOCK[0])
    results = play_arena("kuhn_poker", [SlowToStart, "random"], deals=20)
    assert max(results["seconds_per_move"].values()) <= 0


def test_shares_and_rates_carry_no_plus_sign():
    printed = cli("arena", "senet", "heuristic", "random", "--deals", 20, "--breakdown").out
    rows = printed.split("Breakdown")[1].splitlines()[3:-1]
    assert ["+" in row for row in rows] == [row.startswith("result") for row in rows]
