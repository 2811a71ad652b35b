"""What may change when a run is resumed: where it runs, and how far it goes."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from pydantic import BaseModel

from folkzoo.envs import InputError
from folkzoo.envs.specs.digests import CodeDigest, digests_in_job
from folkzoo.envs.specs.grammar import parse_spec, spec_value
from folkzoo.envs.system.atomic_files import rename
from folkzoo.envs.system.paths import for_shell
from folkzoo.envs.validation import SettingError, validated

from ..arena.settings import ArenaSettings
from ..config import Config
from ..config.given_objects import given_objects, with_objects
from .folder import RunFolder
from .inputs import RecordedFile, recorded_files, replaced_files

EXTENDABLE = ("train.steps", "arena.deals", "arena.max_deals", "sweep.seeds")
_FREE = ("compute.", "train.device", "train.checkpoint_seconds")


class RunAbout(BaseModel):
    """What `run.json` says of how the run came to be."""

    config: dict[str, Any]
    code: dict[str, CodeDigest] = {}
    files: dict[str, RecordedFile] = {}
    champions: int = 0
    objects: list[str] = []
    history: list[dict[str, Any]] = []


def read_about(folder: RunFolder) -> RunAbout:
    try:
        return validated(RunAbout, folder.read_json("run"))
    except SettingError as error:
        raise InputError(f"{folder.path / 'run.json'} is damaged: {error}") from None


def take_up(folder: RunFolder, config: Config, asked: Collection[str], changed_code: bool) -> None:
    """Make the folder that of `config`, or refuse. `asked` has the keys that may have grown."""
    if not (folder.path / "run.json").exists():  # it was killed as it began
        folder.write_about(config)
    about = read_about(folder)
    before = validated(Config, with_objects(about.config, given_objects(config)))
    differences = list(_differences(before.resolved(), config.resolved()))
    grown = {key: [old, new] for key, old, new in differences if not key.startswith(_FREE)}
    for key, (old, new) in grown.items():
        _require_growth(folder, key, [config.seed] if old is None else old, new, key in asked)
    if grown and before.arena and config.arena and not config.sweep:
        _require_more_deals(before.arena, config.arena)
    if folder.is_finished and not grown:
        return
    if folder.is_finished and list(grown) == ["train.steps"] and not config.sweep:
        _require_checkpoint(folder, config)
        done = folder.read_json("results")["steps"]
        if grown["train.steps"][1] <= done:
            raise InputError(f"its last update took the run to {done:,} steps; ask for more")

    now = digests_in_job()
    edited = [name for name, old in about.code.items() if not old.fits(now.get(name, old))]
    replaced = [name for name in replaced_files(about.files) if not _is_spent(name, config, folder)]
    for name in [] if changed_code else [*edited, *replaced]:
        raise InputError(
            f"{name} has changed since {folder.path} began: put it back, start a new run, or "
            "carry on all the same with --changed-code (changed_code=True)"
        )
    change: dict[str, Any] = {"extended": grown} if grown else {}
    if edited:
        change["changed_code"] = {name: about.code[name].model_dump() for name in edited}
    if replaced:
        change["changed_files"] = {name: about.files[name].sha256 for name in replaced}
    if folder.is_finished:
        _require_checkpoint(folder, config)
        change["earlier_results"] = name = f"results.{len(about.history) + 1}.json"
        rename(folder.path / "results.json", folder.path / name)
    if change or differences or about.model_dump()["files"] != recorded_files(folder.path):
        folder.write_about(config, history=about.history + [change] * bool(change))


def _is_spent(name: str, config: Config, folder: RunFolder) -> bool:
    """Whether it only gave the first weights, which the run has moved on from."""
    if config.train is None or parse_spec(config.train.init or "")[0] != name:
        return False
    metrics = folder.path / "metrics.jsonl"
    is_only_use = json.dumps(config.resolved()).count(json.dumps(name)[1:-1]) == 1
    return is_only_use and metrics.exists() and metrics.stat().st_size > 0


def _require_growth(folder: RunFolder, key: str, old: Any, new: Any, is_asked: bool) -> None:
    if key not in EXTENDABLE:
        raise InputError(
            f"{key} in {folder.path / 'config.yaml'} cannot change once the run has begun: keep it "
            f"as it was, or start a new run, with train.init to keep the weights. Only "
            f"{', '.join(EXTENDABLE)} can grow"
        )
    if not is_asked:
        raise InputError(
            f"{key} in {folder.path / 'config.yaml'} has changed since the run began: put it back, "
            f"or extend the run with `folkzoo resume {for_shell(folder.path)} "
            f"{for_shell(f'{key}={spec_value(new)}')}`"
        )
    if isinstance(old, list) and not set(old) <= set(new or ()):
        raise InputError(
            f"{key} must keep the seeds that it has, {spec_value(old)}, and add to them"
        )
    if isinstance(old, int) and new < old:
        raise InputError(f"{key} is {old:,}, and can only grow")


def _require_more_deals(before: ArenaSettings, now: ArenaSettings) -> None:
    if now.precision is None and now.most_deals == before.most_deals:
        raise InputError(
            f"arena.deals and arena.max_deals both limit it, to {now.most_deals:,}; raise both"
        )


def _require_checkpoint(folder: RunFolder, config: Config) -> None:
    path = folder.path / "checkpoint.safetensors"
    if config.train and not config.sweep and not path.exists():
        raise InputError(f"{path} is gone; start a new run from its weights with train.init")


def _differences(before: Any, after: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
    elif before != after:
        yield key, before, after
