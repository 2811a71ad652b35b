"""What a run records of its own cost: its moves and its CPU seconds."""

import json
import time

import numpy as np
import pytest

from folkzoo.agents.learning import PPO, Trainer, play_out, playouts
from folkzoo.errors import InputError
from folkzoo.experiments import compare_runs, load_config, run, run_table, score_agents
from folkzoo.experiments.compute.workers import Stopwatch, Workers
from folkzoo.experiments.runs.stored import StoredRun
from tests.support import ROOT

QUICK = {"evaluation.deals": 10, "evaluation.curve_points": 2, "evaluation.curve_deals": 10}
QUICK |= {"train.steps": 1500, "train.games": 64, "compute.threads": 1}


def moves_of(game, threads=1, updates=1, **train):
    trainer, counts = Trainer(game, {"games": 16, **train}, threads=threads), []
    for _ in range(updates):
        trainer.update()
        counts.append((trainer.latest_moves.played, trainer.latest_moves.tried))
    return trainer.steps, counts


def test_plain_self_play_makes_no_moves_but_its_steps():
    assert moves_of("kuhn_poker")[1] == [(0, 0)]


def test_an_opponents_choices_are_moves():
    steps, [(played, tried)] = moves_of(
        "kuhn_poker", games=4000, opponents={"latest": 0, "baselines": {"random": 1}}
    )
    # Between two random players, a quarter of the games have a third move.
    assert (steps + played) / 4000 == pytest.approx(2.25, abs=0.05) and tried == 0


def test_each_choice_in_a_playout_is_a_tried_move(monkeypatch):
    asked, firsts, ask = [], [], playouts.ask_actions
    monkeypatch.setattr(playouts, "ask_actions", lambda a, v: asked.append(len(v)) or ask(a, v))

    class Probing(PPO):
        def prepare(self, experience):
            rows, masks = np.arange(len(experience)), experience.view.action_mask
            play_out(self.agent(), experience, rows, masks, rows)
            firsts.append(masks.sum())
            return super().prepare(experience)

    [(_, tried)] = moves_of("kuhn_poker", algorithm=Probing)[1]
    assert asked and tried == sum(firsts) + sum(asked)


@pytest.mark.parametrize("algorithm", ["alphazero", "td", "expected_td", "deep_cfr"])
def test_a_learner_that_looks_ahead_tries_a_move_for_each_step_at_least(algorithm):
    game = "kuhn_poker" if algorithm == "deep_cfr" else "senet:pieces=2"
    steps, [(_, tried)] = moves_of(game, algorithm=algorithm, games=8)
    assert tried >= steps


def test_the_count_does_not_depend_on_the_threads():
    one, two = (moves_of("kuhn_poker", n, 3, algorithm="branching")[1] for n in (1, 2))
    assert one == two and one[-1][1] > 0


def test_waiting_takes_no_cpu_time(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: now[0])

    def work(seconds):
        now[0] += seconds
        time.sleep(0.01)

    stopwatch = Stopwatch(Workers())
    work(1)
    stopwatch.map(work, [2, 4])
    assert stopwatch.cpu_seconds == pytest.approx(7)


def test_a_run_shows_its_costs_and_is_drawn_by_them(tmp_path):
    results = run(load_config("leduc/deep_cfr", QUICK), tmp_path)
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert results["moves"] > results["tried_moves"] + results["steps"] > 2 * results["steps"]
    (row,), (scored,) = run_table(tmp_path), score_agents("leduc", [tmp_path])["agents"]
    assert (scored["steps"], scored["uses"]) == (results["steps"], ["simulator"])
    for axis in ("moves", "cpu_seconds"):
        assert row[axis] == last[axis] == scored[axis] == results[axis] > 0
        (curves,) = compare_runs([tmp_path], axis=axis)["curves"].values()
        places = [point[axis] for point in curves["nash_conv_curve"]]
        assert places == sorted(places) and places[-1] == results[axis]


def test_a_run_that_did_not_record_a_cost_is_not_drawn_by_it():
    old = StoredRun.open(ROOT / "tests/fixtures/v1/training")
    assert old.cost_at("seconds", old.results.steps) == old.results.seconds
    with pytest.raises(InputError, match="did not record its moves"):
        compare_runs([old.path], axis="moves")
