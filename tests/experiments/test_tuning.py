import csv
import json
import shutil
import subprocess
import sys
import time

import pytest

from folkzoo.agents.learning import PPO, Range
from folkzoo.envs import Settings
from folkzoo.errors import InputError
from folkzoo.experiments import compare_runs, load_config, resume, run, run_table, tune
from folkzoo.experiments.config.loading import load_for_tuning
from folkzoo.experiments.results import Trial
from folkzoo.experiments.runs import tuning
from folkzoo.experiments.runs.search import Search
from folkzoo.loader import Loader
from tests.experiments import parts_for_tests
from tests.support import FOLKZOO, cli

EVALUATION = {"opponents": [], "exploitability": True, "curve_points": 4}
ONLY_THE_RATE = dict.fromkeys(
    f"train.{key}"
    for key in ["games", "minibatch", "epochs", "optimiser", "hidden", "entropy", "gae_lambda"]
)
CONFIG = {
    "game": "kuhn_poker",
    "train": {"steps": 4000, "games": 256, "hidden": [8], "learning_rate": 1e-5},
    "evaluation": EVALUATION,
    "tune": {"finalists": 2, "seeds": 2, "space": ONLY_THE_RATE},
    "compute": {"workers": 1},
}
ONE_FINALIST = {"tune.finalists": 1, "tune.seeds": 1}


@pytest.fixture(autouse=True, scope="module")
def without_charts():
    """They take longer than such short runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("folkzoo.experiments.runs.training.save_chart", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned") / "out"
    return folder, tune(CONFIG, folder, trials=9)


def search_for(overrides=(), config=CONFIG):
    loader = Loader()
    return Search(load_for_tuning(loader, config, overrides, None), loader)


def story(results):
    return [(trial["settings"], trial["state"], trial["value"]) for trial in results["trials"]]


def test_it_starts_at_the_config_and_finds_better_settings(tuned):
    folder, results = tuned
    first, best = results["trials"][0], results["finalists"][0]
    assert first["settings"] == {"train.learning_rate": 1e-5}
    assert best["mean"] < first["value"] - 0.05 and results["lower_is_better"]
    assert [each["mean"] for each in results["finalists"]] == sorted(
        each["mean"] for each in results["finalists"]
    )
    config = load_config(folder / "best.yaml")
    assert config.train.learning_rate == best["settings"]["train.learning_rate"]
    assert (config.seed, config.tune, config.compute.workers) == (0, None, None)
    assert config.evaluation == load_config(CONFIG).evaluation
    rows = list(csv.DictReader((folder / "trials.csv").open()))
    assert [float(row["value"]) for row in rows] == [each["value"] for each in results["trials"]]


def test_the_reported_figure_is_from_fresh_seeds(tuned):
    folder, results = tuned
    trials = run_table(sorted((folder / "trials").iterdir()))
    again = run_table([folder / each for each in results["groups"][0]["runs"]])
    assert len({row["seed"] for row in trials}) == 1
    assert len({0, trials[0]["seed"], *(row["seed"] for row in again)}) == 4
    mean = sum(row["nash_conv.mean"] for row in again) / 2
    assert results["finalists"][0]["mean"] == pytest.approx(mean)


@pytest.mark.parametrize("prune", [True, False])
def test_a_trial_behind_the_median_stops_from_half_way_on(tmp_path, monkeypatch, prune):
    monkeypatch.setattr(tuning, "_FINISHED_BEFORE_PRUNING", 1)
    config = load_config(CONFIG, ONE_FINALIST | {"train.learning_rate": 0.03, "tune.prune": prune})
    results = tune(config, tmp_path, {"tune.space.train.learning_rate": [0.03, 1e-5]}, trials=4)
    slow = [each for each in results["trials"] if each["settings"]["train.learning_rate"] == 1e-5]
    assert {each["state"] for each in slow} == {"pruned" if prune else "finished"}
    assert all((2000 <= each["steps"] < 3000) == prune for each in slow)
    assert results["finalists"][0]["trial"] == 1


def test_it_is_printed_reported_and_compared(tuned, tmp_path):
    folder, results = tuned
    shown = cli("resume", folder)
    assert "on fresh seeds" in shown.out and "best.yaml" in shown.out
    assert cli("report", folder, "--out", tmp_path / "page.html").status == 0
    (measure,) = compare_runs([folder])["measures"]
    assert measure["groups"][0]["mean"] == pytest.approx(results["finalists"][0]["mean"])


@pytest.mark.slow
def test_a_stopped_or_extended_tuning_tries_the_same_settings(tuned, tmp_path, monkeypatch):
    tune(CONFIG, tmp_path, trials=2)
    calls, run_trial = [], tuning._run_trial

    def stopping(*arguments):
        calls.append(arguments)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return run_trial(*arguments)

    monkeypatch.setattr(tuning, "_run_trial", stopping)
    with pytest.raises(KeyboardInterrupt):
        tune(CONFIG, tmp_path, trials=9)
    assert story(resume(tmp_path)) == story(tuned[1]) and len(calls) == 8
    assert (tmp_path / "best.yaml").read_text() == (tuned[0] / "best.yaml").read_text()


@pytest.mark.parametrize(
    ("overrides", "trials", "message"),
    [({}, 3, "at least 9"), ({"train.clip": 0.1}, 9, "another train.clip")],
)
def test_a_folder_keeps_its_own_tuning(tuned, overrides, trials, message):
    before = (tuned[0] / "results.json").read_bytes()
    with pytest.raises(InputError, match=message):
        tune(CONFIG, tuned[0], overrides, trials=trials)
    with pytest.raises(InputError, match="equally long"):
        resume(tuned[0], overrides=["train.steps=9000"])
    assert (tuned[0] / "results.json").read_bytes() == before


@pytest.mark.slow
def test_a_killed_tuning_on_workers_carries_on_with_the_same_command(tmp_path):
    shutil.copy(parts_for_tests.__file__, tmp_path / "mine.py")
    config = CONFIG | {"compute": {"workers": 2}, "tune": {"finalists": 1, "seeds": 1}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    command = [*FOLKZOO, "tune", "config.json", "train.algorithm=mine.py:Calm", "--out", "out"]
    command += ["tune.space.train.algorithm.calm=[0.5, 2]", "--trials", "8", "--json"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "out/trials/2/results.json").exists():
            time.sleep(0.05)
        process.kill()
    kept = (tmp_path / "out/trials/2/results.json").read_bytes()
    time.sleep(2)  # its workers notice, and let go of their folders
    results = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert {trial["settings"]["train.algorithm.calm"] for trial in results["trials"]} == {0.5, 2}
    assert len(results["trials"]) == 8
    assert (tmp_path / "out/trials/2/results.json").read_bytes() == kept
    assert "mine.py:Calm:calm=" in (tmp_path / "out/best.yaml").read_text()


def test_a_trial_that_diverges_is_left_out(tmp_path):
    space = {"tune.space.train.learning_rate": [1e-5, 1e37], "train.max_grad_norm": 1e30}
    results = tune(CONFIG, tmp_path, space | {"tune.seeds": 1}, trials=5)
    states = {
        trial["settings"]["train.learning_rate"]: trial["state"] for trial in results["trials"]
    }
    assert states == {1e-5: "finished", 1e37: "failed"}
    assert [each["trial"] for each in results["finalists"]] == [1]  # its repeats count as one


@pytest.mark.slow
def test_values_that_do_not_go_together_fail_their_trial_alone(tmp_path):
    space = {"tune.space.train.teacher": [None, "random"]}
    space |= {"tune.space.train.warm_start_steps": [0, 100], "train.steps": 300}
    results = tune(CONFIG, tmp_path, ONE_FINALIST | space, trials=6)
    for trial in results["trials"]:
        settings = trial["settings"]
        lacks_teacher = settings["train.warm_start_steps"] and not settings["train.teacher"]
        assert ("need a teacher" in (trial.get("cause") or "")) == bool(lacks_teacher)
    assert {"failed", "finished"} <= {trial["state"] for trial in results["trials"]}
    assert len(resume(tmp_path, overrides=["tune.trials=7"])["trials"]) == 7


def test_a_config_with_a_warm_start_is_timed(tmp_path):
    warm = {"train.teacher": "random", "train.warm_start_steps": 1000, "tune.seconds": 0.02}
    tune(CONFIG, tmp_path, ONE_FINALIST | warm, trials=1)
    train = load_config(tmp_path / "best.yaml").train
    assert train.teacher.text == "random" and train.warm_start_steps == train.steps // 4


def test_steps_beside_seconds_are_refused():
    with pytest.raises(InputError, match="seconds sets the steps"):
        search_for(["tune.seconds=5", "train.steps=100"])


def test_at_equal_time_a_slow_setting_gets_fewer_steps(tmp_path, monkeypatch):
    def rate(config, loader, seconds):
        return 8000 / config.train.epochs

    monkeypatch.setattr(tuning, "_steps_per_second", rate)
    changes = {"tune.seconds": 0.2, "tune.trial_share": 0.5, "tune.space.train.epochs": [1, 2]}
    results = tune(CONFIG, tmp_path, changes | {"tune.seeds": 1}, trials=4)
    rows = run_table(sorted((tmp_path / "trials").iterdir()))
    assert {row["train.epochs"]: row["train.steps"] for row in rows} == {1: 800, 2: 400}
    assert 1 in [each["trial"] for each in results["finalists"]]
    best = results["finalists"][0]
    trial = results["trials"][best["trial"] - 1]
    steps = load_config(tmp_path / "best.yaml").train.steps
    assert steps == pytest.approx(0.2 * trial["steps"] / trial["seconds"], rel=0.05)


def test_senet_is_tuned_on_the_positions_of_its_curve(tmp_path):
    evaluation = {"opponents": [], "grade": True, "curve_points": 1}
    config = {"game": "senet", "train": {"steps": 9, "games": 2}, "evaluation": evaluation}
    results = tune(config, tmp_path, ONE_FINALIST | {"compute.workers": 1}, trials=1)
    stored = json.loads((tmp_path / "trials/1/results.json").read_text())
    assert results["trials"][0]["value"] == stored["grade_curve"][-1]["mean"]
    assert results["trials"][0]["value"] != stored["grade"]["loss"]


def test_run_tunes_a_config_with_the_section_for_the_last_opponent(tmp_path):
    config = CONFIG | {"evaluation": {"deals": 20, "curve_points": 0}}
    results = run(load_config(config, ONE_FINALIST | {"tune.trials": 2}), tmp_path)
    assert (results["measure"], results["lower_is_better"]) == ("against heuristic", False)
    assert (
        results["finalists"][0]["trial"]
        == max(results["trials"], key=lambda t: t["value"])["number"]
    )


class Wide(PPO):
    @classmethod
    def search_space(cls, game, config):
        return {"clip": Range(low=0.1, high=0.3), "games": Range(low=8, high=16)}


def test_a_space_comes_from_the_algorithm_the_config_and_the_overrides():
    config = {"game": "kuhn_poker", "train": {"algorithm": Wide}}
    assert search_for((), config).space.keys() == {"train.clip", "train.games"}
    search = search_for(["train.clip=0.15", "Tune.Space.train.Entropy={low: 0, high: 1}"], config)
    trials = []
    for _ in range(7):
        trial = search.propose(trials, lower_is_better=True)
        trials.append(Trial(**dict(trial) | {"state": "finished", "value": len(trials)}))
    games, entropies = zip(*(trial.settings.values() for trial in trials))
    assert all(type(each) is int and 8 <= each <= 16 for each in games)
    assert entropies[0] == 0.03 and len(set(entropies)) > 4


def shape(experience, real: float = 1, whole: int = 1, like_real=0.5, like_whole=1):
    return experience.rewards[:, 0]


class LevelSettings(Settings):
    level: float = 0


class Levelled(PPO):
    settings_class = LevelSettings


@pytest.mark.parametrize(
    ("key", "kind"),
    [
        ("shaping.real", float),
        ("shaping.whole", int),
        ("shaping.like_real", float),
        ("shaping.like_whole", int),
        ("algorithm.level", float),
    ],
)
@pytest.mark.slow
def test_a_range_is_of_whole_numbers_only_for_a_setting_that_is(key, kind):
    config = {"game": "kuhn_poker", "train": {"shaping": shape, "algorithm": Levelled}}
    search = search_for([f"tune.space.train.{key}={{low: 0, high: 4}}"], config)
    draws = search.propose([], lower_is_better=True).draws | {f"train.{key}": 2.0}
    assert type(search.settings_of(draws)[f"train.{key}"]) is kind


def test_what_an_override_sets_is_not_searched_however_it_is_given():
    for overrides in (["train.learning_rate=0.1"], {"train": {"Learning_Rate": 0.1}}):
        assert load_config(CONFIG, overrides).tune.space["train.learning_rate"] is None


def test_choices_of_networks_keep_their_own_settings():
    config = {"game": "bauernfangen", "train": {"network": "suits"}}
    search = search_for(["tune.space.train.network=[mlp, 'suits:blocks=1']"], config)
    assert "train.network.blocks" not in search.space


@pytest.mark.slow
def test_a_space_of_objects_is_extended_until_it_changes(tmp_path, monkeypatch):
    shapings = [None, lambda experience: 2 * experience.rewards[:, 0]]
    space = {
        "tune.space.train.shaping": shapings,
        "tune.space.train.clip": {"low": 0.1, "high": 0.3},
    }
    config = load_config(CONFIG, ONE_FINALIST | space | {"train.steps": 9})
    tune(config, tmp_path, trials=1)
    tune(config, tmp_path, trials=2)
    again = {"tune.trials": 3, "tune.space.train.shaping": shapings}
    assert len(resume(tmp_path, overrides=again)["trials"]) == 3
    declared = PPO.search_space
    monkeypatch.setattr(PPO, "search_space", lambda *given: declared(*given) | {"magnet": [0, 1]})
    with pytest.raises(InputError, match="search space has changed"):
        tune(config, tmp_path, trials=4)


@pytest.mark.parametrize("name", ["dmc", "branching", "mmd", "nfsp", "rnad", "deep_cfr", "td"])
@pytest.mark.slow
def test_the_first_trial_has_the_configs_own_settings(name):
    config = {"game": "senet" if name == "td" else "grasobern", "train": {"algorithm": name}}
    search = search_for((), config)
    first = search.config_with(search.propose([], lower_is_better=True).settings)
    assert first.train.model_dump() == load_config(config).train.model_dump()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("tune.space.train.entropi=[1, 2]", "did you mean 'entropy'"),
        ("tune.space.train.entropi=null", "did you mean 'train.entropy'"),
        ("tune.space.train.entropy={low: 2, high: 1}", "low must be below high"),
        ("tune.space.train.entropy={low: 0, high: 1, log: true}", "above 0"),
        ("tune.space.train.entropy={low: -1, high: 1}", "train.entropy: should be greater"),
        ("tune.space.train.entropy=0.1", "a list of choices"),
        ("tune.space.train.epsilon=[0.05, 0.2]", "no effect"),
        ("tune.space.train.steps=[10, 20]", "not its steps"),
        ("tune.space.train.algorithm=[ppo, mmd]", "one at a time"),
        ("tune.space.seed=[1, 2]", "only keys under train"),
        ("tune.measure=exact_loss", "unknown measure"),
        ("evaluation.opponents=[]", "nothing to tune for"),
        ("sweep.seeds=[0, 1]", "no sweep or arena"),
        ("tune.trials=3", "give the trials once"),
    ],
)
def test_a_bad_tuning_is_refused_and_leaves_no_folder(tmp_path, monkeypatch, override, message):
    monkeypatch.chdir(tmp_path)
    done = cli("tune", "kuhn_poker", override, "--trials", 2)
    assert done.status == 2 and message in done.err
    assert not list(tmp_path.glob("runs/*"))


def test_without_optuna_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "`tune` extra" in cli("tune", "kuhn_poker", "--out", tmp_path / "out").err


@pytest.mark.slow
def test_a_sweep_lists_whole_settings(tmp_path):
    settings = [
        {"train.network": parts_for_tests.Net, "train.encoder": parts_for_tests.encode},
        {"train": {"hidden": [4]}},
    ]
    sweep = {"settings": settings, "grid": {"train.epochs": [1, 2]}}
    config = {key: CONFIG[key] for key in ("game", "compute")} | {"sweep": sweep}
    config |= {"train": {"steps": 9, "games": 8}, "evaluation": EVALUATION}
    results = run(config, tmp_path)
    rows = [
        ("Net" in row["train.network"], bool(row["train.encoder"]), row["train.epochs"])
        for row in run_table(tmp_path)
    ]
    assert rows == [(True, True, 1), (True, True, 2), (False, False, 1), (False, False, 2)]
    assert results["groups"][3]["name"] == "train.hidden=[4], train.epochs=2"
    assert results["groups"][3]["yardsticks"][0]["measure"] == "NashConv"
    assert len(resume(tmp_path, overrides=["sweep.seeds=[0, 1]"])["groups"][0]["seeds"]) == 2


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"settings": [{"train.games": 8}], "grid": {"train.games": [4]}}, "given twice"),
        ({"settings": [{"seed": 1}]}, "a sweep varies keys under"),
        ({"settings": [{"train.algorithm": "dmc", "train.clip": 0.1}, {}]}, "no effect"),
        ({"settings": [{"train.games": 0}]}, "sweep.settings: train.games"),
    ],
)
def test_bad_whole_settings_are_refused(sweep, message):
    with pytest.raises(InputError, match=message):
        load_config({"game": "kuhn_poker", "sweep": sweep})


def test_a_trial_that_a_callback_ends_is_finished_and_can_win(tmp_path):
    space = ONLY_THE_RATE | {"train.learning_rate": [1e-5, 0.03]}
    config = CONFIG | {"tune": {"trials": 2, "finalists": 1, "seeds": 1, "space": space}}
    results = run(config, tmp_path, callbacks=[lambda update: update.get("nash_conv", 9) < 0.7])
    slow, quick = results["trials"]
    assert quick["steps"] < slow["steps"] and quick["state"] == "finished"
    assert results["finalists"][0]["trial"] == 2


def test_no_setting_is_tried_twice_and_the_search_ends_with_its_choices(tmp_path):
    rates = [1e-5, 1e-4, 1e-3, 1e-2]
    overrides = ONE_FINALIST | {"tune.space.train.learning_rate": rates, "train.steps": 100}
    results = tune(CONFIG, tmp_path, overrides, trials=7)
    assert sorted(each["settings"]["train.learning_rate"] for each in results["trials"]) == rates
    assert resume(tmp_path, overrides=["tune.trials=9"])["trials"] == results["trials"]


def test_a_tuning_from_a_model_keeps_the_size_of_its_network():
    for game, network in (("kuhn_poker", "mlp"), ("bauernfangen", "suits")):
        train = {"network": network, "init": "first.safetensors"}
        space = search_for(config={"game": game, "train": train}).space
        assert "train.learning_rate" in space
        assert not {"train.hidden", "train.network.blocks"} & space.keys()


class FailsAtLength(PPO):
    def loss(self, batch):
        if self.config.steps > 100 and self.config.learning_rate > 1e-3:
            raise ValueError("too long")
        return super().loss(batch)


def test_a_failing_finalist_is_listed_and_another_wins(tmp_path):
    overrides = {"train.algorithm": FailsAtLength, "train.steps": 200, "tune.trial_share": 0.5}
    overrides |= {"tune.space.train.learning_rate": [1e-5, 0.01], "tune.seeds": 1}
    results = tune(CONFIG, tmp_path, overrides, trials=2)
    assert "too long" in results["groups"][1]["failed"][0]["cause"]
    assert load_config(tmp_path / "best.yaml").train.learning_rate == 1e-5


KILLED_WHEN_QUICK = """
import os
from folkzoo.agents.learning import PPO

class Killed(PPO):
    def loss(self, batch):
        if self.config.learning_rate > 1e-3:
            os.kill(os.getpid(), 9)
        return super().loss(batch)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "statuses"), [(2, [0]), (1, [-9, -9, -9, 0])])
def test_a_trial_that_keeps_being_killed_fails_alone(tmp_path, workers, statuses):
    (tmp_path / "mine.py").write_text(KILLED_WHEN_QUICK)
    (tmp_path / "config.yaml").write_text(json.dumps(CONFIG))
    overrides = ["train.algorithm=mine.py:Killed", f"compute.workers={workers}", "tune.seeds=1"]
    overrides += ["tune.space.train.learning_rate=[1e-5,1e-4,0.01]", "--trials", "3"]
    command = [*FOLKZOO, "tune", "config.yaml", *overrides, "--out", "out"]
    assert [subprocess.run(command, cwd=tmp_path).returncode for _ in statuses] == statuses
    trials = json.loads((tmp_path / "out/results.json").read_text())["trials"]
    (failed,) = [trial for trial in trials if trial["state"] != "finished"]
    assert failed["settings"]["train.learning_rate"] == 0.01 and "died" in failed["cause"]
    assert (tmp_path / "out/best.yaml").exists()
