"""Reading what earlier releases stored: configs, run folders and checkpoints.

Each function returns the present form. Models and Senet tables are read by their own modules.
"""

import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import create_model

from folkzoo.agents import learning
from folkzoo.agents.learning.settings import ALGORITHMS
from folkzoo.agents.registry import BUILT_IN
from folkzoo.digests import function_in
from folkzoo.envs.compiling.fingerprint import Walk
from folkzoo.envs.compiling.records import Record, own_rules
from folkzoo.formats import Tensors
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name
from folkzoo.user_code import is_users_module, read_sources, source_file, sources_digest

Json = dict[str, Any]

_RENAMED = {"trace": "gae_lambda", "exploration": "epsilon", "value_weight": "value_coef"}
_PPO_KEYS = "clip entropy final_entropy magnet magnet_every critic_sees_all stake_power"
_BRANCHING_KEYS = "branch_share branch_stakes branch_horizon bid_share final_bid_share"
_KEYS_OF = {
    "ppo": f"gae_lambda value_coef {_PPO_KEYS}",
    "branching": f"gae_lambda value_coef {_BRANCHING_KEYS}",
    "dmc": "value_coef",
    "td": "gae_lambda",
    "expected_td": "gae_lambda",
    "imitate": "gae_lambda value_coef",
    "distil": "value_coef",
}
_ONCE_SHARED = {key for keys in _KEYS_OF.values() for key in keys.split()}
_AS_IN_VERSION_2 = {"adam_beta1": 0.9, "advantage_scale": "latest"}
_NO_BIDS = ("bauernfangen", "senet", "kuhn_poker")
_LATER_EVALUATION_KEYS = {"exploitability": False} | dict.fromkeys(
    ("exploit_deals", "exploit_cards", "margin_over")
)
_FIRST_CHAMPIONS = {"bauernfangen": [256, 128], "grasobern": [256, 128], "senet": [256, 64]}
"""The hidden layers of version 0. For an MLP like that, `init: champion` meant this version."""


def is_old_config(data: Mapping[str, Any]) -> bool:
    return data.get("version") == 1


def upgraded_config(data: Json) -> Json:
    """A config of any version."""
    return from_version_2(from_version_1(data))


def from_version_2(data: Json) -> Json:
    """Up to version 2, the policy gradients had Adam's usual momentum, and the latest scale."""
    if data.get("version") != 2:
        return data
    data, train = data | {"version": 3}, data.get("train") or {}
    if data.get("arena") or not isinstance(train, dict) or _varies_the_algorithm(data):
        return data
    keys = {normal_name(key): value for key, value in train.items()}
    name = Spec.of(keys.get("algorithm", "ppo")).keyword
    if name == "alphazero" and keys.get("epsilon", 0.05) == 0.05:  # a default that it ignored
        return data | {"train": train | {"epsilon": 0.0}}
    is_subclass = name not in ALGORITHMS and {"stake_power", "logit_limit"} & keys.keys()
    if name not in ("ppo", "mmd", "rnad") and not is_subclass:
        return data
    return data | {"train": train | {k: v for k, v in _AS_IN_VERSION_2.items() if k not in keys}}


def _varies_the_algorithm(data: Json) -> bool:
    """Such a sweep leaves the defaults to its runs, whose own configs are upgraded."""
    sweep = data["sweep"] if isinstance(data.get("sweep"), dict) else {}
    parts = [sweep.get("grid") or {}, *(sweep.get("settings") or [])]
    return any("train.algorithm" in part for part in parts)


def from_version_1(data: Json) -> Json:
    """In version 1, every algorithm had all keys of `train`, and some keys had other names."""
    if not is_old_config(data):
        return data
    data = data | {"version": 2}
    sweep = data["sweep"] if isinstance(data.get("sweep"), dict) else {}
    if grid := sweep.get("grid"):
        grid = {
            _renamed(key): [_renamed_value(key, v) for v in values] for key, values in grid.items()
        }
        data["sweep"] = sweep | {"grid": grid}
    if isinstance(arena := data.get("arena"), dict) and arena.get("max_deals") == 10_000_000:
        data["arena"] = arena | {"max_deals": None}  # that number stood for no limit of its own
    if not isinstance(data.get("train"), dict):
        return data
    train = {_renamed(key): _renamed_value(key, value) for key, value in data["train"].items()}
    if train.setdefault("rehearsal", False) and train.get("algorithm") != "branching":
        train.pop("final_bid_share", None)  # which was branching's alone
    train |= {"device": "cpu"} if train.get("device") == "auto" else {}  # which was the default
    if train.get("init") and _means_first_champion(train, data.get("game")):
        train["init"] = Spec.of(train["init"]).with_settings({"version": 0}).text
    return data | {"train": train}


def _renamed(dotted: str) -> str:
    section, dot, key = normal_name(str(dotted)).rpartition(".")
    return section + dot + _RENAMED.get(key, key) if section in ("", "train") else dotted


def _renamed_value(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _renamed_value(name, item) for name, item in value.items()}
    if _renamed(str(key)).endswith("rehearsal"):  # it was a share of the deals
        return bool(value)
    return (
        "pfsp"
        if str(key).lower().endswith("weighting") and normal_name(value) == "hardest"
        else value
    )


def _means_first_champion(train: Json, game: Any) -> bool:
    init, network = Spec.of(train["init"]), Spec.of(train.get("network", "mlp"))
    widths = network.settings.get("hidden", train.get("hidden"))
    is_plain = init.keyword == "champion" and "version" not in init.settings
    name = Spec.of(game["name"] if isinstance(game, dict) else game).name
    return is_plain and network.keyword == "mlp" and widths == _FIRST_CHAMPIONS.get(name)


def allow_stored_keys(data: Mapping[str, Any], loader: Loader) -> None:
    """A user's algorithm could read any key in version 1, so in such a config it gets them all."""
    train = data.get("train")
    if not (isinstance(train, dict) and train.keys() | {"final_bid_share"} >= _ONCE_SHARED):
        return
    varied = ((data.get("sweep") or {}).get("grid") or {}).get("train.algorithm", [])
    for spec in map(Spec.of, [train.get("algorithm", "ppo"), *varied]):
        if spec.keyword in ALGORITHMS:
            continue
        kind = (code := loader.load(spec)).target
        fields = learning.PPOConfig.model_fields | learning.BranchingConfig.model_fields
        missing = (
            _ONCE_SHARED | _AS_IN_VERSION_2.keys() & train
        ) - kind.config_class.model_fields.keys()
        keys: Json = {key: (fields[key].annotation, fields[key]) for key in sorted(missing)}
        if keys:
            config_class = create_model("StoredConfig", __base__=kind.config_class, **keys)
            members = {"config_class": config_class, "__module__": kind.__module__}
            subclass = type(kind)(kind.__name__, (kind,), members)
            loader.code[spec.name, id(spec.given)] = replace(code, target=subclass)


def is_folded_config(text: str, about: Json, dump_yaml: Callable[[Any, int], str]) -> bool:
    """Whether `config.yaml` is as version 1 wrote it. Its folded lines may not be valid YAML."""
    return about["version"] == 1 and text == dump_yaml(about.get("config"), 80)


def upgraded_about(stored: Json) -> Json:
    """`run.json`. Version 1 had two digests for each piece of code, and none of objects."""
    if stored["version"] > 1:
        config = upgraded_config(stored["config"])
        if "evaluation" in config:
            config = config | {"evaluation": {"margin_over": None} | config["evaluation"]}
        return stored | {"config": config}
    named = stored.get("files", {})  # code that a spec named is known by its file

    def one_digest_each(code: Json) -> dict[str, str]:
        return {
            name: (name.rpartition(":")[0] in named and digests["sha256"]) or digests["code"]
            for name, digests in code.items()
        }

    config = _with_own_keys(upgraded_config(stored["config"]))
    history = [
        change | {"changed_code": one_digest_each(change.get("changed_code", {}))}
        for change in stored.get("history", [])
    ]
    objects = {key: _without_digests(config, key) for key in stored.get("objects", [])}
    code = one_digest_each(stored.get("code", {}))
    return stored | {"config": config, "code": code, "objects": objects, "history": history}


def _with_own_keys(config: Json) -> Json:
    """With the keys that a new run records, so that the two can be compared.

    Each has the value that was then in force, which today's default need not be.
    """
    if "train" not in config:
        return config
    evaluation = _LATER_EVALUATION_KEYS | config.get("evaluation", {})
    train, grid = {"schedule": "linear"} | config["train"], config.get("sweep", {}).get("grid", {})
    if (own := _KEYS_OF.get(train["algorithm"])) and "train.algorithm" not in grid:
        train = {k: v for k, v in train.items() if k not in _ONCE_SHARED or k in own.split()}
        train = {"bid_share": 0.08, "final_bid_share": 0.0} | train
        is_optional = (
            train["algorithm"] in ("ppo", "dmc") and config["game"]["name"] not in _NO_BIDS
        )
        train |= {} if is_optional else {"rehearsal": True}  # the default, where it is not a choice
    return config | {"train": train, "evaluation": evaluation}


def _without_digests(config: Json, dotted: str) -> Any:
    """Which of the specs under the key were objects was not stored, so any may have been."""

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {"items": [marked(list(item)) for item in value.items()]}
        if isinstance(value, list):
            return [marked(item) for item in value]
        is_plain = not isinstance(value, str) or value in BUILT_IN
        return value if is_plain else {"spec": value, "sha256": None, "nameless": True}

    return marked(functools.reduce(lambda section, key: section[key], dotted.split("."), config))


def is_unchanged_code(stored: Json, name: str, loader: Loader) -> bool:
    """For a `run.json` of version 1: whether its digests show that this code is as it was."""
    if stored["version"] > 1:
        return False
    given = (code.given for code in loader.code.values() if code.name == name and code.given)
    thing = next(given, None) or loader.find(name)
    thing = thing if hasattr(thing, "__qualname__") else type(thing)
    digests, file, walk = stored["code"][name], source_file(thing), _BytecodeWalk()
    if file is not None and sources_digest(read_sources(file)) == digests["sha256"]:
        return True
    return walk.digest(thing) == digests["code"] and not (file and walk.has_left_out_a_value)


class _BytecodeWalk(Walk):
    """The digest of version 1. It left out lists, sets, dicts and private attributes."""

    names_modules = False
    has_left_out_a_value = False

    def follows(self, module: str | None) -> bool:
        return is_users_module(module)

    def detail_parts(self, value: Any) -> Iterator[bytes]:
        return iter(())

    object_parts = detail_parts

    def other_parts(self, value: Any) -> Iterator[bytes]:
        self.has_left_out_a_value |= isinstance(value, list | set | dict)
        return iter(())

    def class_parts(self, value: type) -> Iterator[bytes]:
        yield value.__name__.encode()
        if not self.follows(value.__module__) or not self.is_new(value):
            return
        yield from self.parts(value.__bases__)
        if issubclass(value, Record):
            yield from self.parts((*inspect.get_annotations(value), *own_rules(value).values()))
        for name, member in sorted(vars(value).items()):
            if not (name.startswith("_") or name == "model_config") or inspect.isroutine(member):
                yield from self.parts(function_in(member))
            elif not name.startswith(("__", "_abc_", "_record_", "model_")):
                self.has_left_out_a_value = True


def upgraded_results(stored: Json) -> Json:
    """`results.json`. At first, the rows of a breakdown did not say which of them are scores."""
    for result in (*stored.get("agents", []), *stored.get("evaluation", [])):
        for row in result["breakdown"]:
            row.setdefault("is_score", "result" in row["name"] or "profit" in row["name"])
    return stored


def upgraded_checkpoint(tensors: Tensors, about: Json) -> tuple[Tensors, Json]:
    """Version 1 had a group of arrays for each parameter, and attributes in its header."""
    if about["version"] > 1:
        return tensors, about
    upgraded, moments = {}, dict[int, Json]()
    for key, array in tensors.items():
        group, _, name = key.partition("/")
        if group.startswith("optimiser"):
            number = int(group.removeprefix("optimiser"))
            moments.setdefault(number, {})[name] = ["tensor", f"{number}.{name}", name == "step"]
            key = f"optimiser/{number}.{name}"
        upgraded[key.replace("attributes/", "algorithm/", 1)] = array
    state = _packed_dict({number: _packed_dict(each) for number, each in moments.items()})
    attributes = {  # each was filled in place where that could be done
        name: ["mutable", packed, number, True]
        for number, (name, packed) in enumerate(about.get("attributes", {}).items())
    }
    layouts = {"optimiser": {"state": state}, "algorithm": attributes}
    if {"bonuses", "variances", "labels"} <= attributes.keys():  # branching kept its own bonuses
        layouts["bids"] = {"bonuses": attributes.pop("bonuses")}
        theirs = [key for key in upgraded if key.startswith("algorithm/")]
        upgraded |= {key.replace("algorithm/", "bids/", 1): upgraded[key] for key in theirs}
    for part, items in layouts.items():
        upgraded[f"{part}/layout"] = np.frombuffer(
            json.dumps(_packed_dict(items)).encode(), np.uint8
        )
    return upgraded, about


def _packed_dict(items: Mapping[Any, Any]) -> list[Any]:
    return ["dict", [["tuple", [["plain", key], packed]] for key, packed in items.items()]]
