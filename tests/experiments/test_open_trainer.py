"""What a run lets users do: callbacks, actors with extras, and playing a PSRO mixture."""

import json
import shutil

import numpy as np
import pytest

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import PPO, Trainer
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.solvers.whole_tree import TreeTooLargeError
from folkzoo.envs import InputError
from folkzoo.experiments import measure_exploitability, resume, run
from folkzoo.experiments.charts import learning_curves
from folkzoo.experiments.exploit.small_games import whole_deal_response
from folkzoo.experiments.progress import silent
from folkzoo.experiments.results import CurvePoint, Curves
from tests.support import new_matches

CONFIG = {
    "game": "kuhn_poker",
    "train": {"steps": 1000, "games": 50, "hidden": [4]},
    "evaluation": {"opponents": ["random"], "deals": 10, "curve_deals": 10, "snapshot_deals": 0},
}


def logged(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def add_nash_conv(update):
    if update["updates"] % 2 == 0:
        update.add_point("mine", measure_exploitability("kuhn_poker", update.agent())["nash_conv"])


def test_callbacks_get_the_metrics_add_points_and_end_the_run(tmp_path):
    seen = []
    callbacks = [add_nash_conv, lambda metrics: metrics["updates"] == 5, seen.append, len]
    results = run(CONFIG, tmp_path, callbacks=callbacks)
    lines = logged(tmp_path)
    assert len(lines) == len(seen) == 5 and all(a.items() <= b.items() for a, b in zip(seen, lines))
    assert results["ended_by_callback"] and results["steps"] == lines[-1]["steps"] < 1000
    assert results["curve"][-1]["steps"] == results["steps"]
    points = [(point["steps"], point["mean"]) for point in results["added_curves"]["mine"]]
    assert points == [(line["steps"], line["mine"]) for line in lines[1::2]]
    assert make_agent(tmp_path, "kuhn_poker").model.kind == "policy"

    (tmp_path / "results.json").unlink()  # as if it was killed while it evaluated
    assert resume(tmp_path)["steps"] == results["steps"]
    extended = resume(tmp_path, overrides=["train.steps=1200"], callbacks=[add_nash_conv])
    assert extended["steps"] >= 1200 and "ended_by_callback" not in extended
    assert len(extended["added_curves"]["mine"]) == len(logged(tmp_path)) // 2


def test_a_callbacks_curve_replaces_no_other_of_its_name():
    ours, theirs = ([CurvePoint(steps=1, mean=n, ci95=None)] for n in (1, 2))
    title = "exact loss per decision"
    curves = Curves(curve=[], grade_curve=ours, added_curves={title: theirs})
    panels = learning_curves({"run": curves}, "points").axes
    assert [(each.get_title(), *each.lines[-1].get_ydata()) for each in panels] == [
        (title, 1),
        (title, 2),
    ]


def test_a_callback_that_fails_loses_nothing(tmp_path):
    with pytest.raises(InputError, match=r"a callback failed: .*ZeroDivisionError"):
        run(CONFIG, tmp_path / "failed", callbacks=[lambda m: 1 / (m["updates"] - 3) > 9])
    assert len(logged(tmp_path / "failed")) == 3
    assert (
        resume(tmp_path / "failed")["evaluation"] == run(CONFIG, tmp_path / "whole")["evaluation"]
    )


def test_each_run_of_a_sweep_has_the_callbacks(tmp_path):
    sweep = CONFIG | {"sweep": {"seeds": [2, 3]}, "compute": {"workers": 1}}
    callbacks = [add_nash_conv, lambda update: update["updates"] == update.config.seed]
    assert len(run(sweep, tmp_path, callbacks=callbacks)["groups"][0]["added_curves"]["mine"]) == 1
    assert [len(logged(tmp_path / "runs" / f"1-seed{seed}")) for seed in (2, 3)] == [2, 3]


def test_callbacks_that_cannot_work_are_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(InputError, match="a list of functions"):
        run(CONFIG, tmp_path / "run", callbacks=print)
    with pytest.raises(InputError, match="an arena has no updates"):
        run(
            {"game": "senet", "arena": {"agents": ["random"] * 2}},
            tmp_path / "run",
            callbacks=[print],
        )
    assert not (tmp_path / "run").exists()


class Telling(Agent):
    def act(self, view):
        return view.keys % 2

    def act_with_extras(self, view):
        return self.act(view), {"seen": view.observation, "episode": view.episodes}


class Listening(PPO):
    def actor(self):
        return Telling(self.game)

    def update(self, experience):
        np.testing.assert_equal(experience.extras["seen"], experience.view.observation)
        np.testing.assert_equal(experience.extras["episode"], experience.view.episodes)
        self.log(episodes=len(set(experience.extras["episode"])))


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_actors_extras_arrive_beside_their_decisions(tmp_path, workers):
    train = CONFIG["train"] | {"algorithm": Listening, "opponents": {"baselines": {"random": 1}}}
    run(CONFIG | {"train": train, "compute": {"workers": workers}}, tmp_path)
    assert {line["episodes"] for line in logged(tmp_path)} == {50}


@pytest.mark.parametrize(
    ("extras", "cause"),
    [
        (lambda view: {"x": np.zeros(len(view) + 1)}, "'x' must be an array with a row for each"),
        (lambda view: {f"x{view.states['moves'][0]}": view.keys}, "always give the same extras"),
    ],
)
def test_bad_extras_are_refused(monkeypatch, extras, cause):
    monkeypatch.setattr(Telling, "act_with_extras", lambda self, v: (self.act(v), extras(v)))
    with pytest.raises(InputError, match=cause):
        Trainer("kuhn_poker", {"algorithm": Listening}).update()


def test_an_agent_that_draws_once_a_game_is_not_measured_as_if_it_drew_at_each_move():
    class Moody(Agent):
        def act(self, view):
            return view.episodes % 2

    with pytest.raises(TreeTooLargeError, match="does not state its probabilities"):
        whole_deal_response(Moody("kuhn_poker"), None, 0, 1, silent)


@pytest.mark.slow
def test_a_psro_mixture_plays_by_its_weights_and_states_what_it_plays(tmp_path):
    train = {
        "steps": 3000,
        "learning_rate": 0.2,
        "snapshots": 2,
        "opponents": {"weighting": "psro"},
    }
    results = run(CONFIG | {"train": CONFIG["train"] | train}, tmp_path)
    for each, weight in zip(results["psro"], (0.7, 0, 0.3)):  # so that the members differ much
        each["weight"] = weight
    (tmp_path / "results.json").write_text(json.dumps(results))
    # As in an older run, whose model holds no mixture.
    shutil.copy(tmp_path / "snapshots/0.safetensors", tmp_path / "model.safetensors")
    mixture = make_agent(f"{tmp_path}:mixture=true", "kuhn_poker")
    assert mixture.weights.tolist() == [0.7, 0.3]

    played = collect(new_matches(mixture.game, 30_000), [mixture], np.zeros((30_000, 2), np.int64))
    _, firsts, kinds = np.unique(played.view.observation, True, True, axis=0)
    view, shares = played.view[firsts], np.bincount(kinds, played.actions) / np.bincount(kinds)
    assert mixture.probabilities(view)[:, 1] == pytest.approx(shares, abs=0.04)
    plain_mean = mixture.weights @ [each.probabilities(view)[:, 1] for each in mixture.members]
    assert np.abs(plain_mean - shares).max() > 0.06
    assert measure_exploitability("kuhn_poker", f"{tmp_path}:mixture=true")["exact"]


def test_only_a_psro_run_has_a_mixture(tmp_path):
    run(CONFIG, tmp_path)
    with pytest.raises(InputError, match="has no mixture"):
        make_agent(f"{tmp_path}:mixture=true", "kuhn_poker")
