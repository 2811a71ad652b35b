"""Resuming a run: loading its config again, and what may change, such as how far it goes."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from folkzoo.agents.networks.model_file import FILE_NAME, ModelSettings, load_model
from folkzoo.errors import InputError
from folkzoo.files import for_shell, read_text, rename
from folkzoo.formats import load_header
from folkzoo.loader import Loader
from folkzoo.specs import spec_value

from .. import migrations
from ..arena.settings import ArenaSettings
from ..config import Config
from ..config.loading import ConfigLike, Overrides, load_with, parse_overrides, read_config
from ..config.overrides import key_path, overlap
from ..config.schema import Origin
from ..config.yaml_text import MAX_BYTES, dump_yaml
from .folder import Change, Environment, RunAbout, RunFolder, earlier_results_name
from .inputs import (
    find_files,
    given_objects,
    with_first_names,
    with_objects,
)

EXTENDABLE = ("train.steps", "arena.deals", "arena.max_deals", "sweep.seeds", "tune.trials")
_NEWEST = {"checkpoint": 2, "totals": 1}
_FREE = ("compute.", "train.device", "train.precision", "train.checkpoint_seconds")


def is_as_finished(folder: RunFolder) -> bool:
    """Whether it has finished, and nobody has edited its config since."""
    is_whole = folder.is_finished and folder.has_begun
    return is_whole and _config_data(folder) == folder.read_json("run").get("config")


def stored_config(folder: RunFolder, loader: Loader, overrides: Overrides) -> Config:
    """The run's config, with the files and the champions that it began with."""
    if not folder.has_begun:  # it was killed as it began
        return load_with(loader, folder.path / "config.yaml", overrides, origin=Origin.STORED)
    about = folder.read_about()
    _require_objects_again(about, folder, overrides)
    loader.champion_version, loader.from_scripts = about.champions, set(about.from_scripts)
    find_files(about.files, folder.path, loader)
    source: ConfigLike = folder.path / "config.yaml"  # so that an error names its line
    if _is_folded(folder):
        source = migrations.upgraded_config(_config_data(folder))
    config = load_with(loader, source, overrides, origin=Origin.STORED)
    resolved = config.resolved()
    named = with_first_names(about.config, resolved, about.files, loader)
    if named == resolved:
        return config
    return load_with(loader, with_objects(named, given_objects(config)), origin=Origin.STORED)


def _require_objects_again(about: RunAbout, folder: RunFolder, overrides: Overrides) -> None:
    given = [keys for keys, _, _ in parse_overrides(overrides)]
    for key, names in about.opaque.items():
        if not any(overlap(key_path(key), keys) for keys in given):
            raise InputError(
                f"{key} of {folder.path} held an object, {names[0]}, that is opaque to a "
                f"run: pass it again with resume(path, overrides={{{key!r}: ...}})"
            )


def _config_data(folder: RunFolder) -> dict[str, Any]:
    if _is_folded(folder):
        return dict(folder.read_json("run")["config"])
    return read_config(folder.path / "config.yaml")[0]


def _is_folded(folder: RunFolder) -> bool:
    text = read_text(folder.path / "config.yaml", MAX_BYTES)
    return migrations.is_folded_config(text, folder.read_json("run"), dump_yaml)


def record_changes(
    folder: RunFolder, config: Config, loader: Loader, asked: Collection[str], changed_code: bool
) -> None:
    """Make the folder that of `config`, or refuse. `asked` has the targets that may have moved."""
    now = RunAbout.of(config, loader, folder.home)
    if not folder.has_begun:
        folder.write_about(now, loader)
    about = folder.read_about()
    before = load_with(
        loader, with_objects(about.config, given_objects(config)), origin=Origin.STORED
    )
    moved = changed_keys(before.resolved(), now.config)
    for key, (_, new) in moved.items():
        _require_target(
            folder, key, [config.seed] if key == "sweep.seeds" and not new else new, key in asked
        )
    if config.tune and "train.steps" in moved:
        raise InputError("a tuning's trials must be equally long: start a new one for other steps")
    if moved and before.arena and config.arena and not config.sweep:
        _require_other_deals(before.arena, config.arena)
    if folder.is_finished and not moved:
        return
    if folder.is_finished:
        _require_checkpoint(folder, config)

    change = _changed_inputs(about, now, config, folder, loader)
    names = [*change.changed_code, *change.changed_files, *change.changed_objects]
    if names and not changed_code:
        raise InputError(
            f"{names[0]} has changed since {folder.path} began: put it back, start a new run, or "
            "resume all the same with --changed-code (changed_code=True)"
        )
    change.extended = moved
    if moved and (folder.path / "results.json").exists():
        change.earlier_results = earlier_results_name(len(about.history))
        rename(folder.path / "results.json", folder.path / change.earlier_results)

    now.files = about.files | now.files
    now.history = about.history + ([change] if change != Change() else [])
    now.opaque |= about.opaque  # even if a name now stands in an object's place
    if now != about.model_copy(update=dict(Environment.here())):
        folder.write_about(now, loader)


def _changed_inputs(
    about: RunAbout, now: RunAbout, config: Config, folder: RunFolder, loader: Loader
) -> Change:
    stored = folder.read_json("run")
    code = {
        name: digest
        for name, digest in about.code.items()
        if now.code.get(name, digest) != digest
        and not migrations.is_unchanged_code(stored, name, loader)
    }
    code |= {
        f"the game {name}": digest
        for name, digest in about.rules.items()
        if now.rules.get(name, digest) != digest
    }
    files = {
        name: file.sha256
        for name, file in about.files.items()
        if now.files.get(name, file).sha256 != file.sha256
        and not (file.is_source or _is_spent(name, config, folder))
    }
    objects = [] if code else _changed_parts(config, folder, loader)
    return Change(changed_code=code, changed_files=files, changed_objects=objects)


def _changed_parts(config: Config, folder: RunFolder, loader: Loader) -> list[str]:
    """The keys of a user's network and encoder, unless they give the model's stored outputs."""
    if config.train is None or not (folder.path / FILE_NAME).exists():
        return []
    parts: dict[str, Any] = {
        "network": config.train.users_network,
        "encoder": config.train.users_encoder,
    }
    if keys := [f"train.{role}" for role, code in parts.items() if code is not None]:
        try:
            game = config.game.make(loader)
            load_model(folder.path, game, loader.apart(), ModelSettings(**parts))
        except InputError:
            return keys
    return []


def changed_keys(before: dict[str, Any], after: dict[str, Any]) -> dict[str, list[Any]]:
    """The old and the new value of each key that differs, but for those that change no result."""
    differences = _differences(before, after)
    return {key: [old, new] for key, old, new in differences if not key.startswith(_FREE)}


def require_no_sweep_member(folder: RunFolder, asked: Collection[str]) -> None:
    """The runs of a sweep are pooled as seeds, so they must go equally far."""
    if asked and (sweep := folder.sweep_around()) is not None:
        raise InputError(
            f"{folder.path} is one run of a sweep, whose runs go equally far: resume "
            f"{for_shell(sweep.path)} with {min(asked)}, or a copy of this run in another folder"
        )


def _is_spent(name: str, config: Config, folder: RunFolder) -> bool:
    """Whether it only gave the first weights, which the run has moved on from."""
    if config.train is None or config.train.init is None or config.train.init.name != name:
        return False
    metrics = folder.path / "metrics.jsonl"
    is_only_use = json.dumps(config.resolved()).count(json.dumps(name)[1:-1]) == 1
    return is_only_use and metrics.exists() and metrics.stat().st_size > 0


def _require_target(folder: RunFolder, key: str, new: Any, is_asked: bool) -> None:
    if key not in EXTENDABLE:
        raise InputError(
            f"{key} in {folder.path / 'config.yaml'} cannot change once the run has begun: keep it "
            f"as it was, or start a new run, with train.init to keep the weights. Only "
            f"{', '.join(EXTENDABLE)} can change"
        )
    if not is_asked:
        raise InputError(
            f"{key} in {folder.path / 'config.yaml'} has changed since the run began: put it back, "
            f"or extend the run with `folkzoo resume {for_shell(folder.path)} "
            f"{for_shell(f'{key}={spec_value(new)}')}`"
        )
    runs = [RunFolder(path) for path in folder.path.glob("runs/*-seed*")]
    if key == "sweep.seeds":
        begun = sorted({run.read_about().config["seed"] for run in runs if run.has_begun})
        if not set(begun) <= set(new):
            raise InputError(f"{key} must keep the seeds that have begun, {spec_value(begun)}")
    elif new is not None and new < (done := max(work_done(run, key) for run in (folder, *runs))):
        raise InputError(f"{key} must be at least {done:,}, since so many are done")


def work_done(folder: RunFolder, key: str) -> int:
    """The steps, the deals or the trials that are saved in it."""
    if key == "tune.trials":
        return len(folder.read_trials())
    kind, count = ("checkpoint", "steps") if key == "train.steps" else ("totals", "deals")
    if (path := folder.path / f"{kind}.safetensors").exists():
        return int(load_header(path, kind, _NEWEST[kind]).get(count, 0))
    return int(folder.read_json("results").get(count, 0)) if folder.is_finished else 0


def _require_other_deals(before: ArenaSettings, now: ArenaSettings) -> None:
    if now.precision is None and now.most_deals == before.most_deals:
        raise InputError(
            f"arena.deals and arena.max_deals both limit it, to {now.most_deals:,}; raise both"
        )


def _require_checkpoint(folder: RunFolder, config: Config) -> None:
    path = folder.path / "checkpoint.safetensors"
    if config.train and not (config.sweep or config.tune) and not path.exists():
        raise InputError(f"{path} is gone; start a new run from its weights with train.init")


def _differences(before: Any, after: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
    elif before != after:
        yield key, before, after
