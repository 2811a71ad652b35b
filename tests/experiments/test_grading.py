import json

import numpy as np
import pytest

from folkzoo.agents.learning import Trainer
from folkzoo.agents.learning.algorithms import distillation
from folkzoo.agents.solvers import exact_positions
from folkzoo.agents.solvers.senet.positions import load_positions, save_positions
from folkzoo.envs import make_env, make_game
from folkzoo.envs.compiling import members
from folkzoo.errors import InputError
from folkzoo.experiments import grade_agent, run
from folkzoo.experiments.analysis.grading import benchmark_for
from folkzoo.loader import Loader
from tests.support import cli

GAME = "senet:pieces=2"


@pytest.fixture(scope="module")
def benchmark(two_piece_table):
    return benchmark_for(make_game(GAME), two_piece_table, Loader())


@pytest.mark.slow
def test_a_grade_is_the_mean_gap_to_the_best_move_in_points(two_piece_table, benchmark):
    found = json.loads(cli("grade", GAME, "random", "--table", two_piece_table, "--json").out)
    chances = 100 * (1 + benchmark.values) / 2
    assert found["loss"] == pytest.approx((np.nanmax(chances, 1) - np.nanmean(chances, 1)).mean())
    assert found["ci95"][0] < found["loss"] < found["ci95"][1]
    assert sum(phase["positions"] for phase in found["phases"]) == len(benchmark.states)
    perfect = grade_agent(GAME, f"perfect:table={two_piece_table}", table=two_piece_table)
    assert perfect["loss"] == perfect["ci95"][0] == 0 and perfect["ci95"][1] < 1e-4


def test_positions_come_back_from_their_file_for_their_own_rules(benchmark, tmp_path):
    save_positions(tmp_path / "file", make_game(GAME), benchmark)
    game = make_game(GAME, max_steps=99)
    loaded = load_positions(tmp_path / "file", game)
    assert list(map(game.position, loaded.states[:99])) == [
        *map(game.position, benchmark.states[:99])
    ]
    np.testing.assert_allclose(loaded.values, benchmark.values, atol=1e-7)
    assert load_positions(tmp_path / "file", make_game("senet")) is None


@pytest.mark.parametrize("game", ["grasobern", "senet:ruleset=late"])
def test_without_positions_it_says_how_to_get_some(game):
    assert "`folkzoo solve` makes a table" in cli("grade", game, "random").err


@pytest.mark.slow
def test_distilling_the_table_brings_the_exact_loss_down(two_piece_table, tmp_path):
    table = str(two_piece_table)
    train = {"algorithm": "distil", "teacher": f"perfect:table={table}", "steps": 100_000}
    train |= {"games": 64, "minibatch": 128, "hidden": [64, 32], "epochs": 1, "optimiser": "muon"}
    evaluation = {"grade": True, "table": table, "adjust": False, "opponents": []}
    evaluation |= {"curve_points": 2, "snapshot_deals": 0}
    config = {"game": GAME, "train": train, "evaluation": evaluation, "compute": {"threads": 1}}
    results = run(config, tmp_path)
    first, _, last = (point["mean"] for point in results["grade_curve"])
    assert max(last, results["grade"]["loss"]) < first / 1.5
    assert last < grade_agent(GAME, "heuristic", table=table)["loss"]
    assert "exact_loss" in (tmp_path / "metrics.jsonl").read_text()


def test_distillation_holds_the_shipped_positions_out(two_piece_table, benchmark, monkeypatch):
    monkeypatch.setattr(distillation, "shipped_benchmark", lambda game: benchmark)
    seen = []

    class Spy(distillation.Distillation):
        def loss(self, batch):
            seen.extend(row.tobytes() for row in batch.inputs[batch.masks].numpy())
            return super().loss(batch)

    teacher = f"perfect:table={two_piece_table}"
    Trainer(GAME, {"algorithm": Spy, "teacher": teacher, "games": 64, "epochs": 1}).update()
    rows, actions = np.nonzero(~np.isnan(benchmark.values))
    after = distillation.afterstates(make_game(GAME), benchmark.states[rows], actions)
    assert len(seen) > 100
    assert not set(seen) & {row.tobytes() for row in after.view.observation}


def test_distil_names_what_it_cannot_learn_from():
    with pytest.raises(InputError, match="heuristic gives no values"):
        Trainer(GAME, {"algorithm": "distil", "teacher": "heuristic", "games": 2}).update()
    with pytest.raises(InputError, match="for two without hidden cards, not kuhn_poker"):
        Trainer("kuhn_poker", {"algorithm": "distil", "teacher": "cfr"})


def test_the_shipped_positions_are_many_distinct_and_consistent_with_the_rules():
    positions = exact_positions("senet")
    assert len({str(each["position"]) for each in positions}) == len(positions) >= 50_000
    env = make_env("senet")
    for each in positions[::500]:
        env.reset(options={"position": each["position"]})
        assert list(each["values"]) == members(env.table.legal)
    opening = {"pieces": [[2, 4, 6, 8, 10], [1, 3, 5, 7, 9]], "to_move": 0, "throw": 3}
    (values,) = (p["values"] for p in positions if opening.items() <= p["position"].items())
    assert (1 + values[4 - 1]) / 2 == pytest.approx(0.5482, abs=1e-4)


def test_the_champion_loses_at_most_a_third_of_what_the_first_one_does():
    new, old = (grade_agent("senet", spec)["loss"] for spec in ("champion", "champion:version=0"))
    assert old == pytest.approx(0.1262, abs=1e-4) and new <= old / 3
