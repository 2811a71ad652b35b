"""Describes the installed folkzoo's public surface.

On a release, `python -m tests.released.surface` prints the file that later ones are held to.
"""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import re
import typing
from pathlib import Path

from pydantic import BaseModel
from typer.main import get_command

from folkzoo.agents.specs import BUILT_IN
from folkzoo.envs import game_names, make_game
from folkzoo.experiments.cli import app
from folkzoo.experiments.config import Config, shipped_configs

ROOT = Path(__file__).parents[2]
PACKAGES = ("folkzoo.envs", "folkzoo.agents", "folkzoo.experiments")
NAMED_IN_DOCS = {
    "folkzoo.envs.contract": "GameState CHANCE FINISHED CUT_OFF MAX_SEATS MAX_ACTIONS "
    "legal_actions apply_action chance_outcomes chance_weight apply_chance conceal observe "
    "sample_worlds tally is_over next_seat seats_after total_weight draw_outcome settle_chance",
    "folkzoo.envs.fields": "Field Layout",
    "folkzoo.envs.game": "Game Start Statistic DRAWN",
    "folkzoo.envs.streams": "Stream draw_below draw_member draw_uniform",
    "folkzoo.envs.validation": "Settings InputError",
}


def parameters(function):
    """[name, kind, default] for each. A default is its repr, and `None` if there is none."""
    function = getattr(function, "py_func", function)
    return [
        [name, each.kind.name, None if each.default is each.empty else plain(each.default)]
        for name, each in inspect.signature(function).parameters.items()
    ]


def plain(default):
    return default.__name__ if inspect.isfunction(default) else repr(default)


def is_ours(thing):
    return getattr(getattr(thing, "py_func", thing), "__module__", "").startswith("folkzoo")


def describe(thing):
    if inspect.isclass(thing) and is_ours(thing):
        members = {
            name: describe(getattr(thing, name, None))
            for base in thing.__mro__
            if is_ours(base)
            for name in vars(base)
            if (name == "__init__" or not name.startswith("_")) and not name.startswith("model_")
        }
        if dataclasses.is_dataclass(thing):
            members |= {field.name: {} for field in dataclasses.fields(thing)}
        return {"members": members}
    if inspect.isfunction(getattr(thing, "py_func", thing)) and is_ours(thing):
        return {"parameters": parameters(thing)}
    return {"value": thing} if type(thing) in (int, str, bool) else {}


def names():
    modules = {name: listed.split() for name, listed in NAMED_IN_DOCS.items()}
    for package in PACKAGES:
        below = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        for name in (package, *(module.name for module in below)):
            modules.setdefault(name, getattr(importlib.import_module(name), "__all__", []))
    return {
        f"{module}:{name}": describe(getattr(importlib.import_module(module), name))
        for module, listed in sorted(modules.items())
        for name in listed
    }


def defaults(model, prefix=""):
    found = {}
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *typing.get_args(field.annotation))
        sections = [kind for kind in kinds if inspect.isclass(kind) and issubclass(kind, BaseModel)]
        if sections:
            found |= defaults(sections[0], f"{prefix}{name}.")
        elif not field.is_required():
            default = field.get_default(call_default_factory=True)
            found[prefix + name] = json.loads(json.dumps(default))
    return found


def commands():
    return {
        name: {
            "arguments": [p.name for p in command.params if p.param_type_name == "argument"],
            "flags": {
                flag: p.default
                for p in command.params
                if p.param_type_name == "option"
                for flag in (*p.opts, *p.secondary_opts)
            },
        }
        for name, command in get_command(app).commands.items()
    }


def code_blocks(page, language):
    """(file name, text) for each block. Most have no file name."""
    return re.findall(rf'```{language}(?: title="(.*?)")?\n(.*?)```', page.read_text(), re.DOTALL)


def examples():
    return {
        page.stem: {language: code_blocks(page, language) for language in ("python", "yaml", "sh")}
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    }


def surface():
    return {
        "names": names(),
        "commands": commands(),
        "config_keys": defaults(Config),
        "agents": {name: defaults(agent.settings_class) for name, agent in BUILT_IN.items()},
        "games": {name: make_game(name).identity for name in game_names()},
        "configs": list(shipped_configs()),
        "examples": examples(),
    }


if __name__ == "__main__":
    sections = (
        f"{json.dumps(title)}: {json.dumps(section)}"
        if isinstance(section, list)
        else f"{json.dumps(title)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in section.items())
        + "\n}"
        for title, section in surface().items()
    )
    print("{" + ",\n".join(sections) + "}")
