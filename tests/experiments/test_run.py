import json

import pytest

from folkzoo.envs.drivers.matches import Matches
from folkzoo.experiments.config import load_config, shipped_configs
from folkzoo.files import locked
from tests.support import cli

TINY = [
    "train.steps=3000",
    "train.games=32",
    "evaluation.deals=20",
    "evaluation.curve_deals=10",
    "compute.threads=1",
]


@pytest.mark.draws_curves
def test_a_run_writes_its_folder_and_prints_its_standing(tmp_path):
    out = tmp_path / "läuft [1]"
    done = cli("run", "quickstart", *TINY, "seed=3", "--out", out)
    assert done.status == 0
    assert "random" in done.out and "heuristic" in done.out and "±" in done.out
    assert load_config(out / "config.yaml") == load_config("quickstart", [*TINY, "seed=3"])
    about = json.loads((out / "run.json").read_text())
    assert about["seed"] == 3 and "torch" in about["versions"]
    metrics = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
    assert metrics[-2]["steps"] < 3000 <= metrics[-1]["steps"]
    assert (out / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    for row in json.loads((out / "results.json").read_text())["evaluation"]:
        assert row["games"] == 20 * 4
        assert row["ci95"][0] < row["mean"] < row["ci95"][1]

    model = (out / "model.safetensors").read_bytes()
    again = cli("run", "quickstart", *TINY, "--out", out)
    assert again.status == 2 and "not empty" in again.err
    assert (out / "model.safetensors").read_bytes() == model


def test_two_runs_cannot_write_to_one_folder(tmp_path):
    with locked(tmp_path):
        done = cli("run", "quickstart", *TINY, "--out", tmp_path)
    assert done.status == 2 and "another run is writing" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quickstrat"], "did you mean 'quickstart'"),
        (["quickstart", "train.step=5"], "did you mean 'steps'"),
        (["quickstart", "train.steps=-5"], "train.steps: should be greater"),
        (["quickstart", "train.learning_rate=.nan"], "finite"),
        (["quickstart", "game.options.pieces=3"], "unknown key 'pieces'"),
        (["studies/entropy", "seed=5"], "the sweep varies this key"),
        (["studies/entropy", "sweep.grid.train.entropy=[-1]"], "train.entropy: should be greater"),
        (["studies/entropy", "sweep.grid.game.name=[senet]"], "under game.options"),
        (
            ["grasobern", "game.name=bavarian_bauernfangen", "game.options.penalty_card=GO"],
            "always GU",
        ),
        (["quickstart", "steps"], "key=value"),
        (["quickstart", "evaluation.opponents=[nobody]"], "unknown agent 'nobody'"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_no_folder(tmp_path, arguments, message):
    done = cli("run", *arguments, "--out", tmp_path / "run")
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert not (tmp_path / "run").exists()


def test_check_prints_the_resolved_config():
    resolved = json.loads(cli("check", "quickstart", "train.learning_rate=1e-4").out)
    assert resolved["train"]["learning_rate"] == 0.0001
    assert resolved["game"]["options"]["penalty_card"] == "GO"


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_is_valid_and_listed(name):
    checked = cli("check", name, *["train.device=cpu"] * name.endswith("/gpu"))
    assert checked.status == 0 or "`folkzoo solve` makes one" in checked.err
    assert name in cli("list").out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quickstart", "grasobern", "bauernfangen", "senet"])
def test_a_short_run_of_each_training_config_beats_random(tmp_path, name):
    settings = ["train.steps=2e5", "evaluation.deals=300", "compute.threads=1"]
    settings += ["evaluation.adjust=false", "evaluation.curve_points=0"]
    assert cli("run", name, *settings, "--out", tmp_path).status == 0
    against_random = json.loads((tmp_path / "results.json").read_text())["evaluation"][0]
    assert against_random["opponent"] == "random"
    assert against_random["ci95"][0] > 0


def test_training_its_curve_its_results_and_an_arena_share_no_deals(tmp_path, monkeypatch):
    uses, restart = [], Matches.restart

    def noting(matches, rows, deal_keys, choice_keys):
        uses.append(set(deal_keys.tolist()))
        restart(matches, rows, deal_keys, choice_keys)

    monkeypatch.setattr(Matches, "restart", noting)
    once = ["train.steps=1", "evaluation.opponents=[random]"]
    for seed in (0, 1):
        cli("run", "quickstart", *TINY, *once, f"seed={seed}", "--out", tmp_path / str(seed))
        cli("arena", "grasobern", "random", "random", "--deals", 20, "--seed", seed)
    assert sum(map(len, uses)) == len(set().union(*uses)) == 2 * (32 + 10 + 20 + 20)
