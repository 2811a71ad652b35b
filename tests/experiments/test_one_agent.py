"""A spec is one agent wherever it is measured, and a figure says how far it can be trusted."""

import re

import numpy as np
import pytest

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.errors import InputError
from folkzoo.experiments import (
    load_config,
    measure_exploitability,
    read_records,
    review_game,
    run,
    score_agents,
)
from tests.support import new_matches

LEDUC = "openspiel:game=leduc_poker"
QUICK = {"opponents": [], "curve_points": 0, "snapshot_deals": 0}


def only_moves(spec, game):
    inner = make_agent(spec, game)

    class OnlyMoves(Agent):
        def act(self, view):
            return inner.act(view)

    return OnlyMoves(game)


@pytest.mark.parametrize(
    ("game", "spec", "widest"),
    [
        (LEDUC, "cfr:iterations=100", 0.25),
        (LEDUC, "random", 0.5),
        ("kuhn_poker", "cfr", 0.08),
        ("kuhn_poker", "heuristic", 0),
    ],
)
def test_the_interval_of_an_agent_without_probabilities_holds_its_nash_conv(game, spec, widest):
    truth = measure_exploitability(game, spec)["nash_conv"]
    found = measure_exploitability(game, only_moves(spec, game))
    low, high = found["ci95"]
    assert low - 1e-9 <= truth <= high + 1e-9 and high - low <= widest and not found["exact"]
    assert low <= found["nash_conv"] <= high


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["cfr", "cfr:iterations=5"])
def test_that_interval_covers_on_nearly_all_seeds(spec):
    truth, agent = measure_exploitability("kuhn_poker", spec), only_moves(spec, "kuhn_poker")
    intervals = [measure_exploitability("kuhn_poker", agent, seed=s)["ci95"] for s in range(30)]
    assert np.mean([low <= truth["nash_conv"] <= high for low, high in intervals]) >= 0.9


@pytest.mark.slow
def test_it_has_no_score_where_it_mixes_at_too_many_decisions():
    with pytest.raises(InputError, match="without stating its probabilities"):
        score_agents("bauernfangen12", [only_moves("random", "bauernfangen12")])


@pytest.mark.parametrize("settings", [{}, {"responder": "endgame", "deals": 20}])
def test_probabilities_for_only_some_decisions_are_refused(settings, monkeypatch):
    monkeypatch.setattr("folkzoo.agents.solvers.agent_policy._TRIAL_MOVES", 1)

    class Partly(Agent):
        def act(self, view):
            return make_agent("random", self.game).act(view)

        def probabilities(self, view):
            return None if view.states["moves"].any() else np.full((len(view), 2), 0.5)

    with pytest.raises(InputError, match="None for others"):
        measure_exploitability("kuhn_poker", Partly, **settings)


def test_a_model_is_scored_as_it_plays_and_the_score_names_its_start(tmp_path):
    Trainer(LEDUC, {"hidden": [8]}).save(first := tmp_path / "first.safetensors")
    train = {"steps": 100, "games": 16, "hidden": [8], "init": first}
    run({"game": LEDUC, "train": train, "evaluation": QUICK}, folder := tmp_path / "run")
    greedy = measure_exploitability(LEDUC, f"{folder}:temperature=0")["nash_conv"]
    for spec in (folder, folder / "model.safetensors"):
        found = score_agents("leduc", [spec])
        assert found["agents"][0]["mean"] == greedy
        assert re.search(f"began from the weights of .*{first.name}", found["notes"][0])
        assert "temperature=1" in found["notes"][1]


@pytest.mark.parametrize(
    ("game", "train", "temperature"),
    [
        ("kuhn_poker", {}, 1),
        ("kuhn_poker", {"play_temperature": 0}, 0),
        ("kuhn_poker", {"algorithm": "dmc"}, 0),
        ("openspiel:game=nim(pile_sizes=1;2)", {}, 0),
    ],
)
def test_a_policy_is_saved_mixed_where_its_nash_conv_is_the_point(game, train, temperature):
    config = load_config({"game": game, "train": train, "evaluation": {"exploitability": True}})
    assert config.train.play_temperature == temperature
    assert load_config(config, ["train.algorithm=dmc"]).train.play_temperature == 0


def test_a_psro_run_reports_and_saves_its_mixture(tmp_path):
    train = {"steps": 600, "games": 16, "hidden": [4], "learning_rate": 0.1, "snapshots": 6}
    train["opponents"] = {"weighting": "psro", "psro_deals": 20}
    evaluation = QUICK | {"exploitability": True}
    results = run(
        {"game": "kuhn_poker", "seed": 1, "train": train, "evaluation": evaluation},
        tmp_path / "run",
    )
    alone = (tmp_path / "run/model.safetensors").rename(tmp_path / "alone.safetensors")
    weights = [each["weight"] for each in results["psro"] if each["weight"]]
    assert make_agent(str(alone), "kuhn_poker").weights.tolist() == weights
    assert measure_exploitability("kuhn_poker", str(alone))["nash_conv"] == results["nash_conv"]
    last = make_agent(f"{alone}:mixture=false", "kuhn_poker")
    snapshot = tmp_path / f"run/snapshots/{results['steps']}.safetensors"
    view = new_matches("kuhn_poker", 6).view(np.arange(6))
    scores = make_agent(str(snapshot), "kuhn_poker").outputs(view)[0]
    assert (last.outputs(view)[0] == scores).all()


def reviewed(game, agents, deals, folder):
    run({"game": game, "arena": {"agents": agents, "deals": deals, "records": True}}, folder)
    for record in read_records(folder):
        for decision in review_game(record)["decisions"]:
            yield record.agents[decision["player"]], decision


def test_a_review_calls_a_blunder_a_mistake_and_the_noise_of_its_judge_none(tmp_path):
    decisions = list(reviewed(LEDUC, ["pimc", "random"], 20, tmp_path))
    own, others = ([d for name, d in decisions if name == each] for each in ("pimc", "random"))
    assert sum(each["loss"] > 0.005 for each in own) > 5
    assert sum(each["is_mistake"] for each in own) <= 1
    assert np.mean([each["is_mistake"] for each in others]) > 0.15
    assert all(each["loss"] > 2 * each["error"] for each in others if each["is_mistake"])
