"""A comparison knows a model, a network or an opponent by its content, and never by its name."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from torch import nn

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.envs import Settings, make_game
from folkzoo.errors import InputError
from folkzoo.experiments import compare_runs, run
from tests.experiments.test_model_files import rules
from tests.support import cli

GAME = make_game("kuhn_poker")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(folder, opponents=("random",), game="kuhn_poker", seed=0, sweep=None, **train):
    evaluation = {"opponents": opponents, "deals": 9, "curve_points": 1, "curve_deals": 2}
    config = {"game": game, "seed": seed, "train": {"steps": 1, "games": 4, **train}}
    config |= {"evaluation": evaluation | {"snapshot_deals": 0}, "compute": {"workers": 1}}
    run(config | {"sweep": sweep}, folder)
    return folder


def shape(*sources):
    """For each measure, the number of runs in each group."""
    measures = compare_runs(sources)["measures"]
    return [[group["runs"] for group in measure["groups"]] for measure in measures]


class Net(nn.Module):
    def __init__(self, game, inputs, width=4, slope=1.0):
        super().__init__()
        self.body, self._slope = nn.Linear(inputs, width), slope
        self.scores = nn.Linear(width, game.num_actions)
        self.values = nn.Linear(width, game.players)

    def forward(self, x):
        features = self._slope * self.body(x)
        return self.scores(features), self.values(features)


def built(**settings):
    return Net(GAME, GAME.observation_size, **settings)


def closure(**settings):
    return lambda game, inputs: Net(game, inputs, **settings)


@pytest.mark.parametrize("make", [built, closure])
def test_separate_runs_with_an_object_are_pooled_only_when_asked(make):
    network = make()
    runs = [trained(f"run{seed}", seed=seed, network=network) for seed in (0, 1)]
    assert shape(*runs) == [[1, 1]] and shape("mine=run*") == [[2]]


def test_runs_with_a_named_class_are_pooled_however_it_was_given():
    networks = Net, f"{__name__}:Net"
    assert shape(*(trained(f"r{n}", seed=n, network=each) for n, each in enumerate(networks))) == [
        [2]
    ]


def test_the_runs_of_a_sweep_share_its_objects():
    sweep = {"seeds": [0, 1], "grid": {"train.network": [built(), built(slope=2.0)]}}
    trained("sweep", [Trainer("kuhn_poker").agent()], sweep=sweep)
    assert shape("sweep") == shape("sweep/runs/*") == [[2, 2]]


def test_opponents_that_were_given_as_objects_are_told_apart():
    one, other = (Trainer("kuhn_poker", seed=seed).agent() for seed in (1, 2))
    runs = [trained(f"run{n}", ["random", each], seed=n) for n, each in enumerate((one, other))]
    assert shape(*runs) == [[1, 1], [1], [1]]
    assert shape(trained("both", [one, other])) == [[1], [1]]
    assert len(compare_runs(["run0"], against=[one, other], deals=4)["measures"]) == 2


@pytest.mark.slow
def test_runs_are_compared_across_a_comment_in_their_game_but_not_across_a_rule():
    for seed, text in enumerate([rules(1), rules(1) + "# a comment", rules(-1)]):
        Path("game.py").write_text(text)
        trained(f"run{seed}", game="game.py:Mine", seed=seed)
    assert sum(shape("run0", "run1")[0]) == 2
    with pytest.raises(InputError, match="changed between these runs"):
        shape("run0", "run2")


def test_one_model_under_two_names_is_one_opponent_and_one_seed():
    Trainer("kuhn_poker").save("a.safetensors")
    shutil.copy("a.safetensors", "b.safetensors")
    assert shape(*(trained(n, [f"{n}.safetensors"], seed=ord(n)) for n in "ab")) == [[2]]
    with pytest.raises(InputError, match="is the same model as"):
        compare_runs(["both=*.safetensors"], game="kuhn_poker")


def test_the_champion_is_the_one_that_a_run_met():
    game = "bauernfangen:deals_per_leg=1"
    for seed, spec in enumerate(("champion", "champion:version=2", "champion:version=0")):
        trained(f"run{seed}", [spec], game, seed)
    assert shape("run0", "run1", "run2") == [[2], [1]]
    for name in ("run.json", "results.json"):  # as if it had run when that version was the newest
        text = Path("run2", name).read_text().replace("champion:version=0", "champion")
        Path("run2", name).write_text(text.replace('"champions": 2', '"champions": 0'))
    assert shape("run0", "run2") == [[1], [1]]


def test_the_champion_of_a_game_without_the_newest_version_is_the_one_it_has():
    for seed, spec in enumerate(("champion", "champion:version=1")):
        trained(f"run{seed}", [spec], "hearts", seed)
    assert shape("run0", "run1") == [[2]]


def test_an_entrants_results_beside_different_namesakes_stand_apart():
    for seed in (0, 1):
        Trainer("kuhn_poker", seed=seed).save(f"{seed}.safetensors")
        shutil.copy(f"{seed}.safetensors", "best.safetensors")
        cli("arena", "kuhn_poker", "heuristic", "best.safetensors", "--deals", 9, "--out", seed)
    assert shape("0", "1") == [[1]] * 4


@pytest.mark.filterwarnings("ignore:heuristic means the built-in")
def test_names_mean_what_they_do_in_an_arena():
    trained("heuristic"), trained("lr=0.1")
    sources = ["heuristic", "./heuristic", "lr=0.1:temperature=1"]
    rows = compare_runs(sources, deals=9)["runs"]
    assert {row["group"]: "seed" in row for row in rows} == {
        "heuristic": True,
        "lr=0.1:temperature=1": True,
        "heuristic'": False,
    }


@pytest.mark.parametrize("source", ["own:trust=true", "mine=own/runs/*:trust=true"])
def test_a_sweep_can_be_trusted(source):
    trained("own", sweep={"seeds": [0, 1]}, network=f"{__name__}:Net")
    assert "trust=true" in cli("compare", "own", "--deals", 4).err
    assert compare_runs([source], deals=4)["measures"][0]["groups"][0]["runs"] == 2


class Configurable(Agent):
    class Options(Settings):
        action: int = 0

    def act(self, view):
        return np.full(len(view), self.Options().action)


@pytest.mark.parametrize(("opponent", "groups"), [("heuristic", [[2]]), ("trained", [[1], [1]])])
def test_an_object_whose_digest_was_not_stored_is_shared_only_if_it_is_built_in(opponent, groups):
    agent = make_agent("heuristic", GAME) if opponent == "heuristic" else Trainer(GAME).agent()
    for seed in (0, 1):
        path = Path(trained(f"run{seed}", [agent], seed=seed), "run.json")
        old = {"version": 1, "objects": ["evaluation.opponents"]}
        path.write_text(json.dumps(json.loads(path.read_text()) | old))
    assert shape("run0", "run1") == groups


def test_a_class_with_a_settings_class_inside_it_is_one_opponent():
    assert shape(*(trained(f"run{seed}", [Configurable], seed=seed) for seed in (0, 1))) == [[2]]
