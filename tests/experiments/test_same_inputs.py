"""A resumed run uses the models, tables and code that it began with, wherever they are now."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks import model_file as champions
from folkzoo.errors import InputError
from folkzoo.experiments import compare_runs, load_config, resume, run
from folkzoo.experiments.compute.mirror import TaskFolder
from folkzoo.experiments.compute.shipping import Shipment
from folkzoo.experiments.runs import runner, sweep
from folkzoo.loader import Loader
from tests.experiments.agents_for_tests import numbers
from tests.support import ROOT, cli

BOTS = """
from folkzoo.agents import SimpleAgent

class Last(SimpleAgent):
    def choose(self, decision):
        from helper_of_bots import PLACE
        return decision.legal_actions[PLACE]
"""
MORE = ["arena.deals=40"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    for name, seed in (("first", 1), ("other", 2)):
        Trainer("kuhn_poker", {"play_temperature": 1}, seed).save(
            folder / name / "model.safetensors"
        )
    (folder / "far_bots.py").write_text(BOTS)
    (folder / "helper_of_bots.py").write_text("PLACE = -1")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield folder
    for module in ("far_bots", "helper_of_bots"):
        sys.modules.pop(module, None)


def begun(agents, game="kuhn_poker"):
    """What the arena in `duel` must end with."""
    run({"game": game, "arena": {"agents": agents, "deals": 20}}, "duel")
    return numbers(run({"game": game, "arena": {"agents": agents, "deals": 40}}, "whole"))


def test_a_replaced_model_is_not_blended_with_the_first(project):
    begun(["first", "random"])
    shutil.copy("other/model.safetensors", "first")
    with pytest.raises(InputError, match="first has changed since duel began"):
        resume("duel", overrides=MORE)
    resume("duel", overrides=MORE, changed_code=True)
    (change,) = json.loads((project / "duel/run.json").read_text())["history"]
    assert list(change["changed_files"]) == ["first"]


def test_nor_is_a_replaced_champion_or_table(project, monkeypatch):
    folder = shutil.copytree(champions._FOLDER, project / "champions")
    monkeypatch.setattr(champions, "_FOLDER", folder)
    shutil.copytree(ROOT / "tests/fixtures/v2/table", "table")
    begun(["perfect:table=table", "champion:version=0,transfer=true"], "senet:pieces=1")
    shutil.copytree(ROOT / "tests/fixtures/v1/table", "table", dirs_exist_ok=True)
    with pytest.raises(InputError, match="table has changed"):
        resume("duel", overrides=MORE)
    shutil.copytree(ROOT / "tests/fixtures/v2/table", "table", dirs_exist_ok=True)
    Trainer("senet").save("new")
    shutil.copy("new", folder / "senet_v0.0.safetensors")
    with pytest.raises(InputError, match=r"champion senet_v0\.0 has changed"):
        resume("duel", overrides=MORE)


@pytest.mark.parametrize("bot", ["far_bots.py:Last", "far_bots:Last"])
def test_it_resumes_from_another_folder_after_the_project_has_moved(project, monkeypatch, bot):
    whole = begun(["first", bot])
    monkeypatch.chdir(project.parent)
    project.rename("moved")
    shutil.copytree("moved/other", "first")  # a namesake, which must not be taken for it
    sys.modules.pop("far_bots", None)
    assert numbers(resume("moved/duel", overrides=MORE)) == whole


def test_a_renamed_opponent_is_known_by_its_digest(project):
    whole = begun(["first:epsilon=0.1", "random"])
    (project / "first/model.safetensors").rename("kept.safetensors")
    with pytest.raises(InputError):
        resume("duel", overrides=["arena.agents=['other:epsilon=0.1', random]", *MORE])
    renamed = "arena.agents=['kept.safetensors:epsilon=0.1', random]"
    resume("duel", overrides=[renamed, "arena.deals=30"])
    assert numbers(resume("duel", overrides=MORE)) == whole


def test_the_first_weights_may_change_once_training_has_begun(project):
    evaluation = {"opponents": [], "snapshot_deals": 0}
    run(
        {"game": "kuhn_poker", "train": {"steps": 1, "init": "first"}, "evaluation": evaluation},
        "r",
    )
    shutil.copy("other/model.safetensors", "first")
    assert resume("r", overrides=["train.steps=1000"])["steps"] >= 1000


def test_a_run_folder_that_a_built_in_name_hides_is_pointed_out(project):
    (project / "first").rename("heuristic")
    assert "write ./heuristic" in cli("arena", "kuhn_poker", "heuristic", "random").err
    assert make_agent("./heuristic", "kuhn_poker").model


@pytest.mark.slow
def test_a_worker_that_shares_no_folder_gets_models_and_code_and_sends_its_run_back(project):
    opponents = ["first", "far_bots:Last", "far_bots.py:Last"]
    evaluation = {"opponents": opponents, "deals": 20, "curve_deals": 2, "snapshot_deals": 0}
    config = {"game": "kuhn_poker", "train": {"steps": 1}, "evaluation": evaluation}
    config = load_config(config | {"compute": {"threads": 1}})
    here = run(config, "here")
    runner.check(config, loader := Loader())
    shipment = Shipment(loader, may_go_far=True)
    far = TaskFolder.of(project / "far", project / "here/run.json", may_be_far=True)
    task = runner._start_or_carry_on, [config], far, loader
    parcel = shipment.bundle, shipment.pack(sweep._attempt, task)
    project.rename(project.with_name("out of reach"))
    worker = (
        "import pickle, sys; from folkzoo.experiments.compute.shipping import run_packed;"
        "sys.stdout.buffer.write(run_packed(*pickle.load(sys.stdin.buffer)))"
    )
    given = {"input": pickle.dumps(parcel), "cwd": project.parent, "stdout": subprocess.PIPE}
    outcome, files = shipment.unpack(subprocess.run([sys.executable, "-c", worker], **given).stdout)
    assert outcome.results.to_dict()["evaluation"] == here["evaluation"], outcome.failure
    assert {"model.safetensors", "results.json"} <= set(files) and not project.exists()


def test_runs_that_met_different_models_under_one_name_are_not_pooled(project):
    evaluation = {"opponents": ["first"], "deals": 9, "curve_points": 1, "snapshot_deals": 0}
    for seed in (0, 1, 2):
        config = {"game": "kuhn_poker", "seed": seed, "train": {"steps": 1, "games": 4}}
        run(config | {"evaluation": evaluation}, f"seed{seed}")
        shutil.copy("other/model.safetensors", "first")
    found = compare_runs(["seed0", "seed1", "seed2"])
    assert [[group["runs"] for group in each["groups"]] for each in found["measures"]] == [[1], [2]]
    assert not any(each["differences"] for each in found["measures"])
    panels = [{point["opponent"] for point in each["curve"]} for each in found["curves"].values()]
    assert panels[0].isdisjoint(panels[1])
