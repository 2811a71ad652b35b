"""The parts of the docs that are generated from the code."""

import importlib
import itertools
import json
import re
import typing

from pydantic import BaseModel
from typer.main import get_command

from folkzoo.agents.learning import Algorithm
from folkzoo.agents.learning.algorithms import TrainSettings, config_class_for
from folkzoo.agents.registry import BUILT_IN
from folkzoo.envs import make_game
from folkzoo.envs.checking.faults import CHECKS
from folkzoo.experiments.benchmark.score import reference_scores
from folkzoo.experiments.cli import app
from folkzoo.experiments.config import Config, shipped_configs
from folkzoo.experiments.config.varying import as_json
from folkzoo.experiments.reports.scores import score_columns
from folkzoo.experiments.reports.wording import interval_text, verdict
from folkzoo.experiments.runs.pooling import mean_over_runs
from folkzoo.experiments.runs.references import references_of
from folkzoo.experiments.tasks import TASKS
from folkzoo.loader import Loader
from tests.support import ROOT


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def kinds_in(annotation):
    return [annotation, *(kind for part in typing.get_args(annotation) for kind in kinds_in(part))]


def setting_rows(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = kinds_in(field.annotation)
        sections = [
            kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)
        ]
        if sections and not field.description:
            yield from setting_rows(sections[0], f"{prefix}{name}.")
            continue
        assert field.description, f"{model.__name__}.{name} needs a docstring"
        default = field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            default = default.model_dump(exclude_none=True)
        shown = "required" if field.is_required() else "unset"
        if not field.is_required() and default is not None:
            default = as_json(default)
            shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
        yield f"`{prefix}{name}`", shown, " ".join(field.description.split())


def options(game):
    return table(["Option", "Default", "Meaning"], setting_rows(make_game(game).options_class))


def agent(name, _beyond=None, other=None):
    known = list(setting_rows(BUILT_IN[other].settings_class)) if other else []
    rows = [row for row in setting_rows(BUILT_IN[name].settings_class) if row not in known]
    return table(["Setting", "Default", "Meaning"], rows)


def settings(module, name):
    model = getattr(importlib.import_module(module), name)
    return table(["Setting", "Default", "Meaning"], setting_rows(model))


def algorithm(name, beyond=None):
    base = config_class_for({"algorithm": beyond}, Loader()) if beyond else TrainSettings
    shared = list(setting_rows(base, "train."))
    rows = setting_rows(config_class_for({"algorithm": name}, Loader()), "train.")
    return table(["Key", "Default", "Meaning"], [row for row in rows if row not in shared])


def commands():
    return "\n\n".join(command_section(*each) for each in get_command(app).commands.items())


def command_section(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    flags = [each for each in command.params if each.param_type_name == "option"]
    usage = " ".join(["folkzoo", name, *(each.metavar for each in arguments)])

    def default(flag):
        is_shown = flag.default is not None and flag.default is not False
        return "required" if flag.required else f"`{flag.default}`".replace("True", "on") * is_shown

    rows = [(f"`{each.metavar}`", "", each.help) for each in arguments if each.help]
    rows += [(f"`{', '.join([*f.opts, *f.secondary_opts])}`", default(f), f.help) for f in flags]
    listed = [table(["Argument", "Default", "Meaning"], rows)] if rows else []
    return "\n\n".join([f"## {name}", f"`{usage}`", command.help, *listed])


def checks():
    return table(["Check", "Requires that"], CHECKS.items())


def keys():
    return table(["Key", "Default", "Meaning"], setting_rows(Config))


def observation(game):
    rows = [
        (f"`{field.name}`", field.start, field.size, f"{field.low} to {field.high}", field.meaning)
        for field in make_game(game).layout.fields
    ]
    return table(["Field", "Start", "Size", "Values", "Meaning"], rows)


def actions(name):
    game = make_game(name)
    names = {action: game.action_name(action) for action in range(game.num_actions)}

    def family(action):
        is_card = names[action].isupper()
        return action // len(game.pack.ranks) if is_card else names[action].split()[0]

    rows = []
    for _, group in itertools.groupby(names, family):
        first, *rest = group
        ends = [first, *rest[-1:]]
        rows.append((" to ".join(map(str, ends)), " to ".join(f"`{names[end]}`" for end in ends)))
    return table(["Action", "Name"], rows)


def configs():
    rows = [
        (f"`{name}`", path.read_text().split("\n")[0][2:])
        for name, path in shipped_configs().items()
    ]
    return table(["Name", "What it does"], rows)


def source(path):
    return f'```python title="example.py"\n{(ROOT / path).read_text()}```'


def search_spaces():
    game, rows, shared = make_game("grasobern"), [], None
    for name in dict.fromkeys(each for task in TASKS.values() for each in task.algorithms):
        config = TrainSettings(algorithm=name)
        space = config.algorithm_class.search_space(game, config)
        if shared is None:
            shared = Algorithm.search_space(game, config)
            rows.append(("all", ", ".join(f"`{key}`" for key in shared)))
        rows.append((f"`{name}`", ", ".join(f"`{key}`" for key in space if key not in shared)))
    return table(["Algorithm", "Keys of `train` that are searched"], [r for r in rows if r[1]])


def benchmark():
    return "\n\n".join(task_section(task) for task in TASKS.values())


def against_heuristic(runs):
    against = [row for run in runs for row in run.evaluation if row.opponent == "heuristic"]
    result = mean_over_runs(against) if against else None
    return f"{interval_text(result)}, {verdict(result)}" if result else ""


def task_section(task):
    references, scores = references_of(task), reference_scores(task)
    columns = score_columns(scores, scores, signed=not task.lower_is_better)
    del columns["runs"]
    columns["agent"] = [f"`{name}`" for name in columns["agent"]]
    own = [references.get(score.name) for score in scores]
    columns["tuning"] = [f"{each.tuning.seconds:.0f} s" if each else "" for each in own]
    if any(in_play := [against_heuristic(each.runs if each else []) for each in own]):
        columns["in play against `heuristic`"] = in_play
    headings = [heading[0].upper() + heading[1:] for heading in columns]
    shown = table(headings, [*map(list, zip(*columns.values()))])
    return "\n\n".join([f"### `{task.name}`", re.sub(r"-(?=\d)", "−", shown)])
