"""Any edit to a user's code between a stop and a resume is noticed, in a file and in a script."""

import importlib
import json
import pickle
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType

import pytest

from folkzoo.agents.learning import Trainer
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, measure_exploitability, resume, run
from folkzoo.scripts import excerpt
from tests.support import run_python

BOT = """
from folkzoo.agents import SimpleAgent
import helper_of_bot

TABLE, PLACES = {"place": 0}, [0]

class Bot(SimpleAgent):
    _place = 0

    def choose(self, decision, place=0):
        place += TABLE["place"] + PLACES[0] + self._place + helper_of_bot.PLACE + 0
        return decision.legal_actions[place]
"""
EDITS = {
    "dict": ('"place": 0', '"place": 1'),
    "list": (", [0]", ", [1]"),
    "private attribute": ("_place = 0", "_place = 1"),
    "default": ("place=0", "place=1"),
    "body": ("+ 0", "+ 1"),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("helper_of_bot.py").write_text("PLACE = 0")
    yield
    sys.modules.pop("helper_of_bot", None)


def begin(agent):
    run({"game": "kuhn_poker", "arena": {"agents": [agent, "random"], "deals": 4}}, "run")


def extend(deals):
    return resume("run", overrides={"arena.deals": deals})["deals"]


@pytest.mark.parametrize("edit", [*EDITS, "imported file"])
def test_a_file_is_known_by_its_bytes(edit):
    Path("bot.py").write_text(BOT)
    begin("bot.py:Bot")
    assert extend(5) == 5
    if edit in EDITS:
        Path("bot.py").write_text(BOT.replace(*EDITS[edit]))
    else:
        Path("helper_of_bot.py").write_text("PLACE = 1")
    with pytest.raises(InputError, match=r"bot\.py:Bot has changed"):
        extend(6)


def as_main(text, monkeypatch, file=None):
    """Run the text as a notebook's cell, or as the script in that file."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    if file:
        Path(file).write_text(text)
        main.__file__ = str(Path(file).resolve())
    exec(text, vars(main))
    return main


@pytest.mark.parametrize("edit", [*EDITS, "imported file"])
def test_a_scripts_class_is_known_by_the_part_that_it_needs(edit, monkeypatch):
    begin(as_main(BOT, monkeypatch, "script.py").Bot)
    as_main("decision = 'only a namesake'  # a comment\n" + BOT, monkeypatch, "script.py")
    assert extend(5) == 5
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))  # as `folkzoo resume`
    assert extend(6) == 6
    if edit not in EDITS:
        Path("helper_of_bot.py").write_text("PLACE = 1")
    as_main(BOT.replace(*EDITS.get(edit, ("", ""))), monkeypatch, "script.py")
    with pytest.raises(InputError, match=r"script\.py:Bot has changed"):
        extend(7)


SCRIPT = """
from __future__ import annotations
import argparse
from numpy import *
FOLDER = "/home/me/runs"
parser = argparse.ArgumentParser()
parser.add_argument("--width", default=3), parser.add_argument("--seed", default=0)
args = parser.parse_args([])
for size in (1, 2):
    pass
def helper(): return sum(ones(args.width)) * size
if __name__ == "__main__":
    def wanted(FOLDER=None): return helper(), FOLDER
"""


def excerpt_of(script, monkeypatch):
    return excerpt(script.encode(), vars(as_main(script, monkeypatch)), "wanted")


def test_an_excerpt_has_what_its_name_needs_with_the_present_values(monkeypatch):
    text, is_whole = excerpt_of(SCRIPT, monkeypatch)
    exec(text, names := {})
    assert is_whole and names["wanted"]()[0] == 6
    assert not any(word in text for word in ("/home", "parser", "seed", "for "))
    assert excerpt_of(SCRIPT + "args.seed = 1", monkeypatch).text == text
    assert excerpt_of(SCRIPT + "args.width = 1", monkeypatch).text != text


@pytest.mark.parametrize(
    "line",
    [
        "size = ones(2)",
        "helper.size = 3",
        "size = [helper]",
        "args = parser",
        "size = [FOLDER, FOLDER]",
    ],
)
def test_an_excerpt_is_not_whole_if_it_needs_more_than_plain_values(line, monkeypatch):
    text, is_whole = excerpt_of(SCRIPT + line, monkeypatch)
    assert not is_whole and "/home" not in text


def test_a_script_with_an_array_is_opaque_to_its_run_and_kept_in_its_model(monkeypatch):
    script = (
        "import numpy\nSCALE = numpy.ones(1)\ndef encode(view): return SCALE * view.observation"
    )
    train = {"encoder": as_main(script, monkeypatch, "script.py").encode, "steps": 1}
    run({"game": "kuhn_poker", "train": train, "evaluation": {"opponents": []}}, "run")
    with pytest.raises(InputError, match="pass it again"):
        resume("run", overrides={"train.steps": 1000})
    Path("script.py").unlink()
    assert measure_exploitability("kuhn_poker", "run:trust=true")["exact"]


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("lab/__init__.py", "from . import SCALE"),
        ("far/lab_scales.py", "from lab_scales import SCALE"),
    ],
)
def test_a_packages_own_file_and_a_helper_in_another_folder_count_too(place, line, monkeypatch):
    Path("lab").mkdir(), Path("far").mkdir(), Path(place).write_text("SCALE = 1")
    monkeypatch.syspath_prepend("far")
    Path("lab/parts.py").write_text(line + "\ndef encode(view): return SCALE * view.observation")
    train = {"encoder": "lab.parts:encode", "steps": 1}
    run({"game": "kuhn_poker", "train": train, "evaluation": {"opponents": []}}, "run")
    Path(place).write_text("SCALE = 1 + 0")
    with pytest.raises(InputError, match="encode has changed"):
        resume("run", overrides={"train.steps": 1000})
    shutil.rmtree("lab"), shutil.rmtree("far")
    for name in [name for name in sys.modules if re.match(r"lab($|[._])", name)]:
        del sys.modules[name]
    assert measure_exploitability("kuhn_poker", "run:trust=true")["exact"]


def test_a_notebooks_class_is_passed_again(monkeypatch):
    begin(bot := as_main(BOT, monkeypatch).Bot)
    with pytest.raises(InputError, match=r"arena\.agents of run held an object, __main__:Bot"):
        extend(5)
    again = {"arena.deals": 5, "arena.agents": [bot, "random"]}
    assert resume("run", overrides=again)["deals"] == 5


def test_a_run_whose_source_is_gone_resumes_from_its_copy():
    Path("bot.py").write_text(BOT)
    begin("bot.py:Bot")
    Path("bot.py").unlink(), Path("helper_of_bot.py").unlink()
    del sys.modules["helper_of_bot"]
    assert extend(5) == 5 and extend(6) == 6
    assert [path.read_text() for path in Path("run/code").rglob("bot.py")] == [BOT]


def test_a_model_that_a_users_agent_opens_belongs_to_the_run():
    Path("wrapper.py").write_text(
        "from folkzoo.agents import Agent, make_agent\n"
        "class Wrapper(Agent):\n"
        "    def __init__(self, game):\n"
        "        super().__init__(game)\n"
        "        self.inner = [make_agent('a.safetensors', game)]\n"
        "    def act(self, view):\n"
        "        return self.inner[0].act(view)\n"
    )
    Trainer("kuhn_poker", seed=0).save("a.safetensors")
    begin("wrapper.py:Wrapper")
    Trainer("kuhn_poker", seed=1).save("b.safetensors")
    Path("b.safetensors").replace("a.safetensors")
    with pytest.raises(InputError, match=r"a\.safetensors has changed"):
        extend(5)


@pytest.mark.parametrize("reloads", [False, True])
def test_a_module_that_was_imported_before_its_edit_runs_the_new_code(reloads, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.delitem(sys.modules, "bot", raising=False)
    Path("bot.py").write_text(BOT)
    module = importlib.import_module("bot")
    if reloads:
        measure_exploitability("kuhn_poker", "bot:Bot")
    Path("bot.py").write_text(BOT.replace("+ 0", "+ 1 + 0"))
    begin(importlib.reload(module).Bot if reloads else "bot:Bot")
    assert measure_exploitability("kuhn_poker", "bot:Bot")["nash_conv"] == pytest.approx(2 / 3)
    del sys.modules["bot"]
    assert extend(5) == 5


def test_the_seeds_of_a_sweep_start_from_the_same_closure():
    seen = Counter()

    def shape(experience):
        seen.update(["calls"])
        return experience.rewards[:, 0] + seen["calls"] * experience.actions

    def shapings(folder, seeds):
        config = {
            "game": "kuhn_poker",
            "train": {"steps": 1, "shaping": shape},
            "evaluation": {"opponents": []},
        }
        run(config | {"sweep": {"seeds": seeds}, "compute": {"workers": 1}}, folder)
        seen.clear()
        return json.loads(Path(folder, "runs/1-seed1/metrics.jsonl").read_text())["shaping"]

    assert shapings("second", [0, 1]) == shapings("first", [1])


@pytest.mark.slow
def test_a_config_can_be_pickled_to_another_process():
    Path("mine.py").write_text("def shape(experience):\n    return experience.rewards")
    config = load_config("kuhn_poker", ["train.shaping=mine.py:shape"])
    assert json.loads(json.dumps(config.model_dump()))["train"]["shaping"] == "mine.py:shape"
    run_python(f"import pickle; assert pickle.loads({pickle.dumps(config)!r}).train.shaping.target")
