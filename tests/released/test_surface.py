"""A program written against a release keeps working: its names, flags, keys and examples."""

import functools
import importlib
import json
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from folkzoo.agents.specs import BUILT_IN
from folkzoo.envs import make_game
from folkzoo.experiments import load_config
from folkzoo.experiments.cli import app
from tests.released import surface
from tests.support import run_examples

RELEASED = json.loads(Path(__file__).with_name("5aa8382.json").read_text())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def broken_calls(old, new):
    """How a call that fitted the old parameters could fail, or mean something else, now."""
    by_name = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR"):
            if kind not in [each[1] for each in new]:
                yield f"*{name} is gone"
        elif name not in by_name:
            yield f"{name} is gone"
        elif kind in POSITIONAL and (by_name[name][0] != place or new[place][1] not in POSITIONAL):
            yield f"{name} has moved"
        elif kind != "POSITIONAL_ONLY" == by_name[name][1]:
            yield f"{name} is no longer a keyword"
        elif default not in (None, by_name[name][2]):
            yield f"the default of {name} has changed"
    for name, kind, default in new:
        if default is None and not kind.startswith("VAR") and name not in [each[0] for each in old]:
            yield f"{name} is new and required"


def breaks(name, old, new):
    if "parameters" in old:
        yield from (f"{name}: {how}" for how in broken_calls(old["parameters"], new["parameters"]))
    if "value" in old and old != new:
        yield f"{name} has another value"
    for member, description in old.get("members", {}).items():
        if member in new["members"]:
            yield from breaks(f"{name}.{member}", description, new["members"][member])
        else:
            yield f"{name}.{member} is gone"


def test_every_released_name_takes_the_calls_that_it_took():
    found = []
    for name, old in RELEASED["names"].items():
        module, attribute = name.split(":")
        thing = getattr(importlib.import_module(module), attribute)
        found += breaks(name, old, surface.describe(thing))
    assert found == []


@pytest.mark.parametrize(
    "changed",
    [lambda a, c=1: 0, lambda b, a: 0, lambda a, b=2: 0, lambda a, *, b=1: 0, lambda a, b=1, /: 0],
)
def test_a_changed_signature_is_noticed(changed):
    old = surface.parameters(lambda a, b=1: 0)
    assert list(broken_calls(old, surface.parameters(changed)))
    assert not list(broken_calls(old, surface.parameters(lambda a, b=1, c=2: 0)))


def test_every_released_command_keeps_its_arguments_and_flags():
    commands = surface.commands()
    for name, old in RELEASED["commands"].items():
        assert commands[name]["arguments"][: len(old["arguments"])] == old["arguments"]
        assert old["flags"].items() <= commands[name]["flags"].items()


@pytest.mark.parametrize("key", RELEASED["config_keys"])
def test_a_released_config_key_is_read_and_keeps_its_default(tmp_path, key):
    job = "arena: {agents: [random, random]}" if key.startswith("arena") else "train: {}"
    (path := tmp_path / "config.yaml").write_text(f"game: kuhn_poker\n{job}\nsweep: {{}}")
    default = RELEASED["config_keys"][key]
    config = load_config(path)
    assert load_config(path, [f"{key}={json.dumps(default)}"]) == config
    if key != "game.version":  # which is filled in
        assert json.loads(json.dumps(functools.reduce(getattr, key.split("."), config))) == default


def test_released_agents_games_and_configs_are_as_they_were():
    for name, old in RELEASED["agents"].items():
        new = surface.defaults(BUILT_IN[name].settings_class)
        assert {key: new[key] for key in old} == old
    for name, identity in RELEASED["games"].items():
        assert make_game(name).identity == identity
    for name in RELEASED["configs"]:
        assert load_config(name).game.version == 0


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED["examples"])
def test_the_released_examples_work_unchanged(tmp_path, page):
    blocks = RELEASED["examples"][page]
    assert run_examples(blocks["python"], tmp_path).endswith("ran\n")
    for _, text in blocks["yaml"]:
        (tmp_path / "config.yaml").write_text(text)
        assert load_config(tmp_path / "config.yaml").game.make().name in text
    for line in (line for _, text in blocks["sh"] for line in text.split("\n")):
        if line.startswith("folkzoo "):
            _, name, *arguments = shlex.split(line, comments=True)
            assert get_command(app).commands[name].make_context(name, arguments).args == []
