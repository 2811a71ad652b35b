"""`resume` takes a finished run, arena or sweep further."""

import json
import shutil
from pathlib import Path

import pytest

from folkzoo.experiments import resume, run
from tests.experiments.agents_for_tests import numbers
from tests.experiments.test_own_parts import config
from tests.support import ROOT, cli


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_more_steps_train_on_and_keep_what_there_was():
    first = run(config(), "run")
    log, model = (Path("run", name).read_bytes() for name in ("metrics.jsonl", "model.safetensors"))
    second = json.loads(cli("resume", "run", "train.steps=8000", "--json").out)
    assert 8000 <= second["steps"] < 9000
    assert second["curve"][: len(first["curve"])] == first["curve"] != second["curve"]
    assert Path("run/metrics.jsonl").read_bytes().startswith(log)
    assert Path("run/model.safetensors").read_bytes() != model
    assert Path(f"run/snapshots/{first['steps']}.safetensors").exists()
    assert json.loads(Path("run/results.1.json").read_text()) == first
    assert resume("run") == resume("run", overrides=["train.steps=8000"]) == second
    assert cli("report", "run").status == 0
    assert "train.steps was extended from 4000 to 8000" in Path("run/report.html").read_text()


def test_more_deals_give_the_arena_that_had_them_from_the_start():
    def arena(deals):
        settings = {"agents": ["heuristic", "random"], "deals": deals, "records": True}
        return {"game": "kuhn_poker", "arena": settings}

    run(arena(30), "grown")
    assert numbers(resume("grown", overrides={"arena.deals": 70})) == numbers(
        run(arena(70), "whole")
    )
    assert Path("grown/games.jsonl").read_text() == Path("whole/games.jsonl").read_text()


@pytest.mark.slow
def test_a_sweep_gets_more_seeds_and_steps_and_joins_its_curves_by_steps():
    run(config(steps=2000) | {"sweep": {"seeds": [0, 1]}}, "sweep")
    kept = Path("sweep/runs/1-seed0/results.json").stat().st_mtime_ns
    assert resume("sweep", overrides=["sweep.seeds=[0, 1, 2]"])["groups"][0]["seeds"] == [0, 1, 2]
    assert Path("sweep/runs/1-seed0/results.json").stat().st_mtime_ns == kept
    (group,) = resume("sweep", overrides=["sweep.seeds=[0, 1, 2, 3]", "train.steps=6000"])["groups"]
    assert group["curve"][-1]["steps"] >= 6000
    for name in group["runs"]:
        assert json.loads(Path("sweep", name, "results.json").read_text())["steps"] >= 6000


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.steps=10", "can only grow"),
        ("train.learning_rate=0.1", "train.learning_rate in"),
        ("seed=1", "cannot change"),
        ("sweep.seeds=[0, 1]", "cannot change"),
        ("train.step=9000", "did you mean 'steps'"),
    ],
)
def test_any_other_change_is_refused_and_touches_nothing(override, message):
    run(config(steps=600), "run")
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    done = cli("resume", "run", override)
    assert done.status == 2 and message in done.err
    assert {path: path.read_bytes() for path in Path("run").glob("*.*")} == before


def test_a_run_without_its_checkpoint_is_not_trained_over():
    run(config(steps=600), "run")
    Path("run/checkpoint.safetensors").unlink()
    assert "train.init" in cli("resume", "run", "train.steps=900").err
    assert Path("run/results.json").exists()


def test_runs_of_version_1_can_be_extended():
    shutil.copytree(ROOT / "tests/fixtures/v1", "v1")
    assert resume("v1/training", overrides=["train.steps=4000"])["steps"] >= 4000
    assert resume("v1/arena", overrides=["arena.deals=300"])["deals"] == 300
