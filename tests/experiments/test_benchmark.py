import json
from pathlib import Path

import numpy as np
import pytest
import typer
from scipy.stats import t

from folkzoo.agents import Agent
from folkzoo.agents.learning import MMD, PPO, Trainer
from folkzoo.envs import make_game
from folkzoo.envs.drivers.matches import Matches
from folkzoo.errors import InputError
from folkzoo.experiments import (
    compare_runs,
    load_config,
    measure_exploitability,
    play_arena,
    run,
    score_agents,
)
from folkzoo.experiments.analysis.grading import benchmark_for, split_positions
from folkzoo.experiments.benchmark import __main__ as making
from folkzoo.experiments.benchmark.score import over_runs, reference_scores
from folkzoo.experiments.benchmark.uses import uses_of
from folkzoo.experiments.charts import learning_curves
from folkzoo.experiments.comparison.summaries import BATCHES
from folkzoo.experiments.config import shipped_configs
from folkzoo.experiments.config.loading import read_config
from folkzoo.experiments.config.shipped import FOLDER
from folkzoo.experiments.results import Curves
from folkzoo.experiments.runs.pooling import mean_over_runs
from folkzoo.experiments.runs.references import Measured, Reference, fixed_agents_of, references_of
from folkzoo.experiments.tasks import SEEDS, TASKS, VERSION
from folkzoo.loader import Loader
from folkzoo.specs import Spec
from tests.experiments.parts_for_tests import Reinforce
from tests.support import cli

REFERENCES = {
    name: (task, each) for task in TASKS.values() for name, each in references_of(task).items()
}
TINY = {"train.steps": 2000, "train.games": 64, "evaluation.deals": 10, "compute.workers": 1}
TINY |= {"evaluation.curve_points": 4, "evaluation.curve_deals": 10}


@pytest.fixture(scope="module")
def leduc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leduc") / "mine"
    return folder, run(load_config("leduc/mmd", TINY | {"sweep.seeds": [0, 1]}), folder)


@pytest.fixture
def few_deals(monkeypatch):
    monkeypatch.setitem(TASKS, "grasobern", TASKS["grasobern"]._replace(deals=30))


@pytest.mark.parametrize(
    ("task", "agent", "value"),
    [
        ("leduc", "random", 4.747222),  # OpenSpiel's own figure
        ("senet", "heuristic", None),
        pytest.param("grasobern", "heuristic", None, marks=pytest.mark.slow),
        pytest.param("bauernfangen", "heuristic", None, marks=pytest.mark.slow),
        pytest.param("hearts", "heuristic", None, marks=pytest.mark.slow),
    ],
)
def test_version_1_of_a_task_gives_the_shipped_score(task, agent, value):
    found = json.loads(cli("score", task, agent, "--json").out)
    assert (found["task"], found["version"], found["metric"]) == (task, 1, TASKS[task].metric)
    (own,), shipped = found["agents"], fixed_agents_of(TASKS[task])[agent]
    assert own["name"] == agent and own["mean"] == pytest.approx(value or shipped.mean, rel=1e-5)
    assert own["ci95"] == pytest.approx(shipped.ci95, rel=1e-5)


def test_a_sweep_is_scored_over_its_seeds_in_the_order_given(leduc):
    folder, results = leduc
    first, mine = score_agents("Leduc", ["random", folder])["agents"]
    (stored,) = results["groups"][0]["yardsticks"]
    assert (first["name"], mine["name"], mine["runs"]) == ("random", "mine", 2)
    assert (mine["mean"], mine["ci95"]) == (
        pytest.approx(stored["mean"]),
        pytest.approx(stored["ci95"]),
    )
    shown = cli("score", "leduc", folder).out
    assert "lower is better" in shown and "leduc/deep_cfr" in shown


def test_the_interval_of_several_runs_covers_the_luck_of_their_shared_deals():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        results = rng.normal(0, 1, BATCHES) + rng.normal(0, 0.05, (5, 1))
        results += rng.normal(0, 1, results.shape)
        runs = [Measured(mean=row.mean(), ci95=None, by_batch=row.tolist()) for row in results]
        covered += over_runs(runs).low < 0 < over_runs(runs).high
    assert 930 <= covered <= 975


def test_more_runs_never_widen_the_part_of_the_deals():
    heuristic = fixed_agents_of(TASKS["grasobern"])["heuristic"]
    margins = [over_runs([heuristic] * runs).margin for runs in (2, 5)]
    assert margins[0] == pytest.approx(margins[1]) == pytest.approx(heuristic.margin, rel=0.2)


@pytest.mark.parametrize(
    ("spec", "uses"),
    [
        ("ismcts:network=null", ["simulator"]),
        ("expectimax:table=solved", ["simulator", "table"]),
        ("endgame", ["simulator", "champion"]),
    ],
)
def test_an_agent_says_what_it_uses(spec, uses):
    assert uses_of(Spec.of(spec)) == uses


def test_help_is_followed_through_first_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = Path("first.safetensors"), Path("second.safetensors")
    Trainer("kuhn_poker", {"algorithm": "imitate", "teacher": "cfr"}).save(first)
    Trainer("kuhn_poker", {"init": str(first)}).save(second)
    assert uses_of(Spec.of(second)) == ["simulator", "weights", "teacher"]
    second.replace(first)  # which now names itself
    assert uses_of(Spec.of(first)) == ["weights"]


def test_a_tie_is_marked_and_changes_no_reference():
    found = score_agents("senet", ["heuristic", "expectimax:network=champion,depth=1"])
    same, search = found["agents"]
    assert (same["tied_with"], same["uses"]) == (["heuristic"], [])
    assert search["tied_with"] == ["champion:version=1"]  # which also looks one move ahead
    assert search["uses"] == ["simulator", "champion"]
    assert found["references"] == [each.to_dict() for each in reference_scores(TASKS["senet"])]


@pytest.mark.parametrize(
    ("train", "uses"),
    [
        ({}, []),
        ({"algorithm": Reinforce}, None),
        ({"algorithm": "td"}, ["simulator"]),
        ({"init": "champion:version=0", "algorithm": "td"}, ["simulator", "weights", "champion"]),
        ({"teacher": "expectimax", "algorithm": "imitate"}, ["simulator", "teacher"]),
        ({"opponents": {"baselines": {"heuristic": 1}}}, ["opponents"]),
    ],
)
def test_a_model_says_what_its_training_used(train, uses, tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "start", lambda _: None)
    Trainer("senet", train).save(path := tmp_path / "mine.safetensors")
    assert uses_of(Spec.of(path)) == uses


class Caller(Agent):
    def act(self, view):
        return np.ones(len(view), int)


def test_an_agent_without_probabilities_is_estimated():
    found = score_agents("leduc", [Caller])
    assert np.ptp(found["agents"][0]["ci95"]) == 0 and "estimated" in found["notes"][0]
    assert found["agents"][0]["uses"] is None
    assert found["agents"][0]["mean"] == pytest.approx(2.933333)  # OpenSpiel's, for always calling


def test_a_margin_is_the_arenas_and_does_not_depend_on_the_name(few_deals, tmp_path):
    trainer = Trainer("grasobern", {"play_temperature": 1})
    for name in "ab":
        trainer.save(tmp_path / name)
    agents = [tmp_path / "a", tmp_path / "b", "champion:version=1"]
    a, b, champion = score_agents("grasobern", agents)["agents"]
    assert a["mean"] == b["mean"] < champion["mean"] == 0

    arena = play_arena("grasobern", ["heuristic", "random"], deals=30)
    one, other = (row["mean"] for row in arena["cross_play"])
    assert arena["margins"][0]["mean"] == pytest.approx((one - other) / 2)
    shown = cli("arena", "grasobern", "random", "heuristic", "--deals", 30).out
    assert f"Margin of heuristic over random: +{(one - other) / 2:.1f}"[:-1] in shown


def test_no_run_meets_the_deals_or_the_curves_positions_of_score(few_deals, tmp_path, monkeypatch):
    keys, restart = set(), Matches.restart

    def noting(matches, rows, deal_keys, choice_keys):
        keys.update(deal_keys.tolist())
        restart(matches, rows, deal_keys, choice_keys)

    monkeypatch.setattr(Matches, "restart", noting)
    score_agents("grasobern", ["heuristic"])
    scored = set(keys)
    keys.clear()
    results = run(load_config("grasobern", TINY | {"train.steps": 9, "train.games": 4}), tmp_path)
    assert len(scored) == 30 and keys and not keys & scored
    assert [row["opponent"] for row in results["evaluation"]] == ["random", "heuristic", "champion"]
    assert results["margin"]["mean"] < 0 and results["margin_curve"]

    whole = benchmark_for(make_game("senet"), None, Loader())
    for_curves, for_score = split_positions(whole)
    assert len({row.tobytes() for row in (*for_curves.states, *for_score.states)}) == len(
        whole.states
    )
    assert not {*for_curves.games} & {*for_score.games} and len(for_score.states) > 35_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["senat", "random"], "did you mean 'senet'"),
        (["grasobern", "oracle"], "sees all cards"),
        (["bauernfangen12", "champion"], "transfer=true"),
        (["senet", "runs/none"], "no run folder"),
        (["leduc", "leduc/deep_cfr"], "no models"),
        (["senet", "senet/pop"], "did you mean 'senet/ppo'"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, message):
    done = cli("score", *arguments)
    assert done.status == 2 and message in done.err


@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_is_of_its_config_and_clearly_ahead_of_random(name):
    task, reference = REFERENCES[name]
    ran, shipped = load_config(reference.about.config).resolved(), load_config(name).resolved()
    assert ran | {"compute": None, "seed": 0} == shipped | {"compute": None}
    assert [run.seed for run in reference.runs] == list(SEEDS)
    assert all(run.cpu_seconds > 0 and run.moves >= run.steps for run in reference.runs)
    assert reference.score.mean == pytest.approx(np.mean(reference.scores), rel=1e-4)
    own, random = (
        sorted(map(task.sort_key, e.ci95))
        for e in (reference.score, fixed_agents_of(task)["random"])
    )
    assert own[1] < random[0]
    assert mean_over_runs([run.evaluation[0] for run in reference.runs]).low > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in REFERENCES if name.startswith("leduc/")])
def test_a_learner_is_no_worse_at_its_first_point_than_its_reference(name):
    points = [each.nash_conv_curve[1] for each in REFERENCES[name][1].runs]
    config = load_config(name)
    trainer = Trainer(config.game.make(), config.train, seed=max(SEEDS) + 1)
    while trainer.progress < 1 / config.evaluation.curve_points:
        trainer.update()
    found = measure_exploitability(config.game.make(), trainer.agent())["nash_conv"]
    # One more seed lies above this in one case of 200.
    means = np.array([point.mean for point in points])
    limit = means.mean() + t.ppf(0.995, 4) * means.std(ddof=1) * np.sqrt(1 + 1 / 5)
    assert found < limit


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_tasks_name_means_its_best_config(task):
    scores = {name: task.sort_key(each.score.mean) for name, each in references_of(task).items()}
    assert load_config(task.name).resolved() == load_config(min(scores, key=scores.get)).resolved()
    assert str(load_config(task.name).game.make()) == str(make_game(task.game))


@pytest.mark.parametrize(
    ("task", "algorithm", "config"),
    [
        ("senet", "PPO", "senet/ppo"),
        ("senet", "mmd", "senet/ppo"),
        ("senet", Reinforce, "senet/ppo"),
        ("leduc", type("Mine", (MMD,), {}), "leduc/mmd"),
        ("grasobern", type("Mine", (PPO,), {}), "grasobern/ppo"),
    ],
)
def test_an_algorithm_gets_the_config_of_the_class_that_it_extends(task, algorithm, config):
    train, wanted = (
        load_config(task, {"train.algorithm": algorithm}).train,
        load_config(config).train,
    )
    assert (train.steps, train.games) == (wanted.steps, wanted.games)


def test_under_other_rules_the_champion_and_the_tasks_measure_are_left_out():
    assert cli("check", "senet", "game.options.pieces=3").status == 0
    for change in ("game.options.knocking=false", "sweep.grid.game.options.knocking=[true, false]"):
        evaluation = json.loads(cli("check", "grasobern", change).out)["evaluation"]
        assert (evaluation["opponents"], evaluation["margin_over"]) == (
            ["random", "heuristic"],
            None,
        )
    assert load_config("grasobern", ["game.options.knocking=true"]).evaluation.margin_over
    assert load_config("leduc", ["game=kuhn_poker"]).evaluation.exploitability
    loaded = load_config({"game": "bauernfangen"})
    assert "champion" in map(str, loaded.evaluation.opponents)
    assert len(load_config(loaded, ["game.options.legs=avoid"]).evaluation.opponents) == 2


def test_a_run_is_compared_with_references_on_one_measure(leduc, tmp_path):
    sources = [leduc[0], "leduc/deep_cfr"]
    (measure,) = compare_runs(sources, measures=["NashConv"])["measures"]
    mine, reference = measure["groups"]
    assert (reference["name"], reference["runs"], mine["runs"]) == ("leduc/deep_cfr", 5, 2)
    assert reference["mean"] == pytest.approx(REFERENCES["leduc/deep_cfr"][1].score.mean, rel=1e-4)
    (difference,) = measure["differences"]
    assert difference["mean"] < 0 and difference["probability_of_improvement"]["mean"] == 1
    for name in ("figure.svg", "page.html", "table.tex", "runs.csv"):
        done = cli("compare", *sources, "--axis", "seconds", "--out", tmp_path / name)
        assert done.status == 0 and "Differences, NashConv (lower is better)" in done.out
    for keywords, message in (
        ({"measures": ["exact_loss"]}, "choices are: against/random, nash_conv"),
        ({"axis": "hours"}, "unknown axis"),
        ({"deals": 10}, "no models"),
    ):
        with pytest.raises(InputError, match=message):
            compare_runs(sources, **keywords)


def test_fresh_deals_are_not_played_for_a_measure_that_they_do_not_give(leduc):
    for measure, message in (("nash_conv", "no NashConv"), ("rendom", "unknown measure")):
        with pytest.raises(InputError, match=message):
            compare_runs([leduc[0], "random"], measures=[measure], report=pytest.fail)


def test_a_run_that_is_unlike_the_references_is_pointed_out(tmp_path):
    unlike = {"evaluation.exploitability": False, "compute.threads": 2}
    run(load_config("leduc/mmd", TINY | unlike), tmp_path / "mine")
    found = compare_runs([tmp_path / "mine", "leduc/mmd"], measures=["nash_conv"], axis="seconds")
    assert "mine did not measure this: NashConv. Set evaluation.exploitability." in found["notes"]
    assert found["notes"][-1].endswith("threads: 2 for mine; 1 for leduc/mmd.")
    curves = {name: Curves(**each) for name, each in found["curves"].items()}
    (legend,) = learning_curves(curves, found["unit"], "seconds", found["chosen"]).legends
    assert [text.get_text() for text in legend.texts] == ["leduc/mmd"]


def test_few_seeds_get_a_line_each_and_enough_get_a_band(leduc):
    found = compare_runs([leduc[0], "leduc/deep_cfr"], axis="seconds")
    curves = {name: Curves(**each) for name, each in found["curves"].items()}
    (axes,) = learning_curves(curves, found["unit"], "seconds", ["NashConv"]).axes
    _, mine, *seeds, reference = axes.lines
    assert (len(seeds), len(axes.collections), axes.get_yscale()) == (2, 1, "log")
    assert np.mean([each.get_ydata() for each in seeds], axis=0) == pytest.approx(mine.get_ydata())
    seconds = np.mean([run.seconds for run in REFERENCES["leduc/deep_cfr"][1].runs])
    assert reference.get_xdata()[-1] == pytest.approx(seconds, rel=0.02)


def test_the_shipped_results_are_of_this_version_of_the_tasks():
    assert {json.loads(path.read_text())["task_version"] for path in FOLDER.glob("*/*.json")} == {
        VERSION
    }


def test_a_pair_that_fails_does_not_hold_up_the_next(tmp_path, monkeypatch, capsys):
    def make_pair(task, algorithm, *_):
        if algorithm == "ppo":
            raise InputError("a seed diverged")

    monkeypatch.setattr(making, "make_pair", make_pair)
    with pytest.raises(typer.Exit):
        making.main(["leduc/ppo", "leduc/mmd"], tmp_path, tmp_path)
    shown = capsys.readouterr()
    assert shown.out == "leduc/mmd is done\n" and "leduc/ppo: a seed diverged" in shown.err


def test_every_pair_has_a_valid_start_and_its_results():
    tasks = read_config(making.PROTOCOL)[0]["tasks"]
    pairs = {f"{task.name}/{each}" for task in TASKS.values() for each in task.algorithms}
    assert len(pairs) == 29 and pairs == REFERENCES.keys() <= shipped_configs().keys()
    for name, own in tasks.items():
        assert sorted(own["starts"]) == sorted(TASKS[name].algorithms)
        for algorithm, train in own["starts"].items():
            config = load_config({"game": own["game"], "train": train | {"algorithm": algorithm}})
            assert str(config.game.make()) == str(make_game(TASKS[name].game))


@pytest.mark.slow
def test_a_pair_is_tuned_run_and_written_once(tmp_path, monkeypatch):
    protocol = read_config(making.PROTOCOL)[0]
    protocol["tune"] |= {"trials": 2, "seconds": 0.05, "finalists": 1}
    protocol["tasks"]["leduc"]["evaluation"] |= {"deals": 10, "curve_points": 1}
    monkeypatch.setattr(making, "SEEDS", (0, 1))
    for work in ("work", "unused"):
        making.make_pair(TASKS["leduc"], "mmd", protocol, tmp_path, tmp_path / work)
    text = (tmp_path / "leduc/mmd.json").read_text()
    reference = Reference(**json.loads(text))
    assert (
        load_config(tmp_path / "leduc/mmd.yaml").train == load_config(reference.about.config).train
    )
    assert reference.scores == pytest.approx(
        score_agents("leduc", [tmp_path / "work/seeds"])["agents"][0]["by_run"], rel=1e-5
    )
    assert str(tmp_path) not in text and not (tmp_path / "unused").exists()

    (tmp_path / "leduc/mmd.json").unlink()
    making.make_pair(TASKS["leduc"], "mmd", protocol, tmp_path, tmp_path / "work")
    assert (tmp_path / "leduc/mmd.json").read_text() == text
    making.run_again(TASKS["leduc"], "mmd", tmp_path, tmp_path / "again")
    again = Reference(**json.loads((tmp_path / "leduc/mmd.json").read_text()))
    assert (again.scores, again.tuning) == (reference.scores, reference.tuning)
    assert again.stored_runs("mmd")[0].cost_at("moves", 1) == pytest.approx(1)
    (tmp_path / "leduc/mmd.json").unlink()
    protocol["tasks"]["leduc"]["evaluation"]["deals"] = 20
    with pytest.raises(InputError, match=r"another evaluation\.deals"):
        making.make_pair(TASKS["leduc"], "mmd", protocol, tmp_path, tmp_path / "work")
