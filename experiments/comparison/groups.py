"""From what a user names to the groups that are compared. A group's members are its seeds."""

import glob
import re
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

from folkzoo.envs import InputError
from folkzoo.envs.specs.objects import as_spec
from folkzoo.envs.system.paths import is_there, user_path

from ..reports.printing import failure_notes
from ..runs.stored import StoredRun, grouped_by_settings, with_firsts

Member = StoredRun | str
"""A finished run, or an agent's spec."""
Sources = Iterable[Any] | Mapping[str, Any]

_GROUP = re.compile(r"([^=:]+)=(.+)", re.DOTALL)


def groups_of(sources: Sources) -> tuple[dict[str, list[Member]], list[str]]:
    """Those that were named come first. Also a note for each run of a sweep that failed."""
    named: dict[str, list[Member]] = {}
    alone: list[Member] = []
    if isinstance(sources, Mapping):
        for name, given in sources.items():
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            named[str(name)] = [m for each in (given if is_list else [given]) for m in _found(each)]
    else:
        for source in map(as_spec, [sources] if isinstance(sources, str | Path) else sources):
            if not is_there(source) and (group := _GROUP.fullmatch(source)):
                for each in _split(group[2]):
                    named.setdefault(group[1].strip(), []).extend(_found(each))
            else:
                alone += _found(source)
    groups = {name: _without_sweeps(name, members) for name, members in named.items()}
    for name, members in _automatic(alone, is_all=not named):
        while name in groups:
            name += "'"
        groups[name] = members
    if not groups:
        raise InputError("there is nothing to compare")
    runs = [each for own in (alone, *named.values()) for each in own if isinstance(each, StoredRun)]
    return groups, [note for run in runs if run.is_sweep for note in failure_notes(run.results)]


def _split(text: str) -> list[str]:
    """At each comma, but for those between the settings of one spec."""
    parts: list[str] = []
    for piece in text.split(","):
        last = parts[-1] if parts else ""
        if ("=" in last and re.match(r"\s*[\w.-]+=", piece)) or last.count("[") > last.count("]"):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece.strip())
    return parts


def _found(source: Any) -> list[Member]:
    spec = as_spec(source)
    if type(spec) is not str:
        return [spec]
    paths = [str(user_path(spec))]
    if "*" in spec and not is_there(spec):
        paths = sorted(glob.glob(glob.escape(paths[0]).replace("[*]", "*")))  # noqa: PTH207
        if not paths:
            raise InputError(f"nothing matches {spec}")
    elif re.search(r"[/\\]", spec) and ":" not in spec and not is_there(spec):
        raise InputError(f"there is no run folder or model at {spec}")
    return [
        StoredRun.open(path) if is_there(path) and Path(path).is_dir() else path for path in paths
    ]


def _without_sweeps(name: str, members: Sequence[Member]) -> list[Member]:
    """With a sweep's runs in its place, and each member once."""
    found: list[Member] = []
    for member in members:
        if isinstance(member, StoredRun) and member.is_sweep:
            if len(points := member.sweep_points()) > 1:
                raise InputError(
                    f"{member.path} has {len(points)} settings, so it is not one group"
                )
            found += next(iter(points.values()))
        else:
            found.append(member)
    if not found:
        raise InputError(f"the group {name} is empty")
    found = _distinct(found)
    for run, first in with_firsts(member for member in found if isinstance(member, StoredRun)):
        if first is not run:
            raise InputError(f"{run.path} repeats {first.path}, seed and all; leave one out")
    return found


def _distinct(members: Sequence[Member]) -> list[Member]:
    def identity(member: Member) -> object:
        if isinstance(member, StoredRun):
            return member.path.resolve()
        return member if type(member) is str else id(member)

    return list({identity(member): member for member in members}.values())


def _automatic(members: Sequence[Member], *, is_all: bool) -> Iterable[tuple[str, list[Member]]]:
    members = _distinct(members)
    runs = [member for member in members if isinstance(member, StoredRun)]
    names = {run.path: run.path.resolve().name for run in runs}
    if len(set(names.values())) < len(names):
        names = {path: str(path) for path in names}
    for first, *twins in grouped_by_settings(runs):
        name = names[first.path]
        if not first.is_sweep:
            stem = commonprefix([names[run.path] for run in (first, *twins)])  # noqa: RUF071
            shared = re.sub(r"[\W_]*(seed)?[\W_\d]*$", "", stem) or f"{name} and others"
            yield shared if twins else name, [first, *twins]
            continue
        for point, seeds in (points := first.sweep_points()).items():
            prefix = "" if is_all and len(members) == 1 else f"{name}: "
            if seeds:
                yield name if len(points) == 1 else prefix + point, list(seeds)
    for member in members:
        if isinstance(member, str):
            yield str(member), [member]
