"""A new measure is one class, and everything that handles runs then has it."""

import json
from pathlib import Path

import pytest

from folkzoo.agents.networks.inputs import sample_view
from folkzoo.experiments import compare_runs, measures, run, run_table, tune
from folkzoo.experiments.metrics import Metric
from folkzoo.experiments.results import Estimate
from tests.support import cli

CONFIG = {
    "game": "kuhn_poker",
    "train": {"steps": 400, "games": 50, "hidden": [4], "play_temperature": 1},
    "evaluation": {"opponents": [], "curve_points": 2, "snapshot_deals": 0},
    "compute": {"workers": 1},
}


class Passing(measures.Measure):
    key = "passing"
    switch = "curve_points"  # a measure that ships gets a key of its own, in the same file

    def metric(self, settings, unit):
        return Metric(self.key, "share of passes", "of the decisions", lower_is_better=True)

    def take(self, exam):
        share = exam.agent.probabilities(sample_view(exam.agent.game))[:, 0].mean()
        return measures.Finding(Estimate(mean=share, ci95=[share, share]))


@pytest.fixture(autouse=True)
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measures.MEASURES.append(Passing())
    yield
    measures.MEASURES.pop()


def test_a_run_logs_it_draws_it_and_prints_it():
    results = run(CONFIG, "run")
    final, curve = results["added_measures"]["passing"], results["added_curves"]["passing"]
    last_line = json.loads(Path("run/metrics.jsonl").read_text().splitlines()[-1])
    assert len(curve) == 3 and final["mean"] == curve[-1]["mean"] == last_line["passing"]
    assert run_table("run")[0]["passing.mean"] == final["mean"]
    assert "Share of passes: 0." in cli("resume", "run").out
    assert cli("report", "run").status == 0
    assert "Share of passes: 0." in Path("run/report.html").read_text()


def test_a_sweep_and_a_comparison_pool_it_over_seeds():
    (group,) = run(CONFIG | {"sweep": {"seeds": [0, 1]}}, "sweep")["groups"]
    mean = sum(row["passing.mean"] for row in run_table("sweep")) / 2
    (pooled,) = group["yardsticks"]
    assert (pooled["measure"], pooled["mean"]) == ("share of passes", pytest.approx(mean))
    assert len(group["added_curves"]["passing"][-1]["by_seed"]) == 2
    (compared,) = compare_runs(["sweep"], measures=["passing"])["measures"]
    assert compared["lower_is_better"] and compared["groups"][0]["mean"] == pytest.approx(mean)


def test_a_tuning_improves_it():
    results = tune(CONFIG | {"tune": {"finalists": 1, "seeds": 1}}, "tuning", trials=3)
    best = min(results["trials"], key=lambda trial: trial["value"])
    assert (results["measure"], results["finalists"][0]["trial"]) == (
        "share of passes",
        best["number"],
    )
