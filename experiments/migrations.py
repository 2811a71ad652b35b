"""Reading what earlier releases stored: configs, run folders and checkpoints.

Each function returns the present form. Models and Senet tables are read by their own modules.
"""

import functools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from folkzoo.agents.registry import BUILT_IN
from folkzoo.formats import Tensors
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name
from folkzoo.user_code import split_code_name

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
    algorithm = Spec.of(keys.get("algorithm", "ppo"))
    name, is_users = algorithm.keyword, split_code_name(algorithm.name) is not None
    if name == "alphazero" and keys.get("epsilon", 0.05) == 0.05:  # a default that it ignored
        return data | {"train": train | {"epsilon": 0.0}}
    is_subclass = is_users and {"stake_power", "logit_limit"} & keys.keys()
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


def is_folded_config(text: str, about: Json, dump_yaml: Callable[[Any, int], str]) -> bool:
    """Whether `config.yaml` is as version 1 wrote it. Its folded lines may not be valid YAML."""
    return about["version"] == 1 and text == dump_yaml(about.get("config"), 80)


def upgraded_about(stored: Json) -> Json:
    """`run.json`. Versions 1 and 2 knew objects, and code from scripts, by their bytecode."""
    if stored["version"] == 1:
        stored = _about_in_version_2(stored)
    config = upgraded_config(stored["config"])
    if config.get("train"):  # so that it equals a later run's, in which this key is written out
        config = config | {"train": {"precision": "float32"} | config["train"]}
    if "evaluation" in config:
        config = config | {"evaluation": {"margin_over": None} | config["evaluation"]}
    if stored["version"] > 2:
        return stored | {"config": config}
    opaque, from_scripts = dict[str, list[str]](), []
    for key, recorded in stored["objects"].items():
        for each in _objects_in(recorded):
            name = Spec.of(each["spec"]).name
            if each["nameless"] or name.startswith("__main__:"):
                opaque.setdefault(key, []).append(name)
            elif ".py:" in name:
                from_scripts.append(name)
    history = [
        change | {"changed_objects": list(change.get("changed_objects", ()))}
        for change in stored["history"]
    ]
    present = {"config": config, "opaque": opaque, "from_scripts": from_scripts, "history": history}
    return stored | present


def _objects_in(recorded: Any) -> Iterator[Json]:
    if isinstance(recorded, dict) and "spec" in recorded:
        yield recorded
    elif isinstance(recorded, dict | list):
        for item in recorded["items"] if isinstance(recorded, dict) else recorded:
            yield from _objects_in(item)


def _about_in_version_2(stored: Json) -> Json:
    """Version 1 had two digests for each piece of code, and only the keys that held objects."""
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
    objects = {
        key: [{"spec": text, "nameless": True} for text in _possible_objects(config, key)]
        for key in stored.get("objects", [])
    }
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


def _possible_objects(config: Json, dotted: str) -> list[str]:
    """Which of the specs under the key were objects was not stored, so any may have been."""
    values: list[Any] = [
        functools.reduce(lambda section, key: section[key], dotted.split("."), config)
    ]
    for value in values:
        if isinstance(value, dict | list):
            values += [*value, *value.values()] if isinstance(value, dict) else value
    return [value for value in values if isinstance(value, str) and value not in BUILT_IN]


def is_unchanged_code(stored: Json, name: str, loader: Loader) -> bool:
    """For a `run.json` before version 3: whether the file of this code is as it was."""
    if stored["version"] > 2:
        return False
    code = next(code for code in loader.code.values() if code.name == name)
    if code.sha256 is None:  # of an installed package, whose version was not stored
        return True
    if stored["version"] == 1:
        return bool(code.sha256 == stored["code"][name]["sha256"])
    file = stored["files"].get(name.rpartition(":")[0], {})
    return code.sha256 in (stored["code"][name], file.get("sha256"))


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
