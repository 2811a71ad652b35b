"""From what a user names to the groups that are compared. A group's members are its seeds."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.agents.networks.mixture import MixtureAgent
from folkzoo.agents.networks.model_file import FILE_NAME
from folkzoo.agents.registry import BUILT_IN, load_agent
from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError, unknown
from folkzoo.files import is_there, user_path
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name, split_at_commas, write_spec

from ..results import failure_notes
from ..runs.folder import RunFolder
from ..runs.grouping import first_of_each, grouped_by_settings, settings_keys
from ..runs.references import references_named
from ..runs.stored import StoredRun, stages_of

Sources = Iterable[Any] | Mapping[str, Any]

_GROUP = re.compile(r"([^=:]+)=(.+)", re.DOTALL)


class Member(NamedTuple):
    """An agent, and the finished run that it comes from, if any."""

    spec: Spec
    run: StoredRun | None = None
    settings: Mapping[str, Any] = {}
    """Those that followed the run's name, such as `trust`."""
    place: int = 0
    """That of its source, among those that the user gave."""

    @staticmethod
    def of(run: StoredRun, settings: Mapping[str, Any], place: int = 0) -> "Member":
        return Member(_at_path(str(run.model_path.absolute()), settings), run, settings, place)

    @property
    def playing(self) -> dict[str, Any]:
        """The settings that make it play otherwise than in its stored results."""
        return {key: value for key, value in self.settings.items() if key != "trust"}

    @property
    def has_stored_results(self) -> bool:
        return self.run is not None and not self.playing


def groups_of(sources: Sources) -> tuple[dict[str, list[Member]], list[str]]:
    """In the order of their sources. Also what a reader must know of their runs."""
    named: dict[str, list[Member]] = {}
    shipped: dict[str, list[Member]] = {}
    alone: list[Member] = []
    if isinstance(sources, Mapping):
        for name, given in sources.items():
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            named[str(name)] = [m for each in (given if is_list else [given]) for m in _found(each)]
    else:
        is_one = isinstance(sources, str | PathLike) or not isinstance(sources, Iterable)
        for place, source in enumerate([sources] if is_one else sources):
            group = _GROUP.fullmatch(source) if isinstance(source, str) else None
            if group and not _starts_with_path(group[0]):
                for each in _split(group[2]):
                    named.setdefault(group[1].strip(), []).extend(_placed(_found(each), place))
            elif references := _references(source):
                shipped |= {name: _placed(own, place) for name, own in references.items()}
            else:
                alone += _placed(_found(source, may_be_stopped=True), place)
    for name, members in shipped.items():
        named[f"{name} (reference)" if name in named else name] = members
    groups = {name: _without_sweeps(name, members) for name, members in named.items()}
    notes = [
        f"The runs of {name} may differ in more than their seeds."
        for name, members in groups.items()
        if len(set(settings_keys(runs_of(members)))) > 1
    ]
    for name, members in _automatic(alone, is_all=not named):
        while name in groups:
            name += "'"
        groups[name] = members
    if not groups:
        raise InputError("there is nothing to compare")
    for run in runs_of([*alone, *(member for own in named.values() for member in own)]):
        notes += run.notes + failure_notes(run.results)
    return dict(sorted(groups.items(), key=lambda item: item[1][0].place)), notes


def runs_of(members: Iterable[Member]) -> list[StoredRun]:
    return [member.run for member in members if member.run is not None]


def require_models(groups: Mapping[str, Sequence[Member]], game: AnyGame, loader: Loader) -> None:
    """For playing afresh: each member must have a model of its own. A copy is not another seed."""
    for name, members in groups.items():
        if any(run.is_reference for run in runs_of(members)):
            raise InputError(
                f"{name} ships its results but no models, so it cannot play. `folkzoo run` trains "
                "it, and `folkzoo score` lists it beside any other agent without being asked"
            )
        firsts: dict[object, Spec] = {}
        for spec in (member.spec for member in members if member.run is None and len(members) > 1):
            if isinstance(agent := load_agent(spec, game, loader), NetworkAgent | MixtureAgent):
                weights = b"".join(each.tobytes() for each in agent.model.tensors.values())
                playing = agent.settings.temperature, agent.settings.epsilon
                if (content := (weights, type(agent), *playing)) in firsts:
                    raise InputError(f"in {name}, {spec} is the same model as {firsts[content]}")
                firsts[content] = spec


def _placed(members: Iterable[Member], place: int) -> list[Member]:
    return [member._replace(place=place) for member in members]


def _references(source: Any) -> dict[str, list[Member]]:
    """The reference results that a name such as `senet/ppo` means, unless a run is there."""
    if not isinstance(source, str) or is_there(Path(source, "config.yaml")):
        return {}
    return {
        name: [Member.of(run, {}) for run in reference.stored_runs(name)]
        for name, reference in references_named(source).items()
    }


def _starts_with_path(source: str) -> bool:
    """Such as `runs/lr=0.1:trust=true`, which looks like a group."""
    return is_there(source) or is_there(source.partition(":")[0])


def _split(text: str) -> list[str]:
    """At each comma, but for those between the settings of one spec."""
    parts: list[str] = []
    for piece in split_at_commas(text):
        if parts and "=" in parts[-1] and re.match(r"\s*[\w.-]+=", piece):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece.strip())
    return parts


def _found(source: Any, *, may_be_stopped: bool = False) -> list[Member]:
    """A name means what it does in an arena. A `*` in a path stands for any text."""
    if references := _references(source):
        return [member for members in references.values() for member in members]
    spec = Spec.of(source)
    name, settings = spec.name, spec.settings
    if spec.given is not None or spec.keyword in BUILT_IN:
        return [Member(spec)]
    if "*" in spec.text and not is_there(name if "*" in name else spec.text):
        name, settings = (name, settings) if "*" in name else (spec.text, {})
        pattern = glob.escape(str(user_path(name))).replace("[*]", "*")
        if not (paths := sorted(glob.glob(pattern))):  # noqa: PTH207
            raise InputError(f"nothing matches {name}")
        return [_at(path, settings, may_be_stopped=False) for path in paths]
    if re.search(r"[/\\]", name) and ":" not in name and not is_there(name):
        cause = f"there is no run folder or model at {name}"
        if known := references_named(name.partition("/")[0]):
            cause += f", and it is an {unknown('reference result', name, known)}"
        raise InputError(cause)
    return [_at(name, settings, may_be_stopped) if is_there(name) else Member(spec)]


def _at(name: str, settings: Mapping[str, Any], may_be_stopped: bool) -> Member:
    """A run that has no results yet can play, but is never taken as a seed beside finished ones."""
    folder = RunFolder(user_path(name))
    is_plain_model = is_there(folder.path / FILE_NAME) and (
        not folder.has_begun or (may_be_stopped and not any(stages_of(folder)))
    )
    if folder.path.is_dir() and not is_plain_model:
        return Member.of(StoredRun.open(folder.path), settings)
    return Member(_at_path(f"./{name}" if normal_name(name) in BUILT_IN else name, settings))


def _at_path(path: str, settings: Mapping[str, Any]) -> Spec:
    return Spec(write_spec(path, settings), path, settings)


def _without_sweeps(name: str, members: Sequence[Member]) -> list[Member]:
    """With a sweep's runs in its place, and each member once."""
    found: list[Member] = []
    for member in members:
        if member.run is not None and member.run.is_sweep:
            if len(points := member.run.sweep_points()) > 1:
                raise InputError(
                    f"{member.run.path} has {len(points)} settings, so it is not one group"
                )
            runs = next(iter(points.values()))
            found += [Member.of(run, member.settings, member.place) for run in runs]
        else:
            found.append(member)
    if not found:
        raise InputError(f"the group {name} is empty")
    found = _distinct(found)
    runs = runs_of(member for member in found if not member.playing)
    for run, first in zip(runs, first_of_each(runs)):
        if first is not run:
            raise InputError(f"{run.path} repeats {first.path}, seed and all; leave one out")
    return found


def _distinct(members: Sequence[Member]) -> list[Member]:
    def identity(member: Member) -> object:
        if member.run is not None:
            return member.run.model_path.resolve(), write_spec("", member.playing)
        return member.spec

    return list({identity(member): member for member in members}.values())


def _automatic(members: Sequence[Member], *, is_all: bool) -> Iterator[tuple[str, list[Member]]]:
    """Groups for members that the user has not grouped: seeds go together, and a sweep splits."""
    members = _distinct(members)
    names = {run.path: run.path.resolve().name for run in runs_of(members)}
    if len(set(names.values())) < len(names):
        names = {path: str(path) for path in names}
    by_run = {id(member.run): member for member in members}
    by_playing: dict[str, list[Member]] = {}
    for member in members:
        by_playing.setdefault(write_spec("", member.playing), []).append(member)
    for playing, alike in by_playing.items():
        for runs in grouped_by_settings(runs_of(alike)):
            name = _shared_name([names[run.path] for run in runs]) + playing
            if runs[0].is_sweep:
                yield from _points_of(by_run[id(runs[0])], name, is_all and len(members) == 1)
            else:
                yield name, [by_run[id(run)] for run in runs]
    yield from ((member.spec.text, [member]) for member in members if member.run is None)


def _shared_name(names: list[str]) -> str:
    """What the names share: `w32-ppo` for `w32-seed1-ppo` and `w32-seed2-ppo`."""
    if len(names) == 1:
        return names[0]
    start = commonprefix(names)  # noqa: RUF071
    end = commonprefix([name[len(start) :][::-1] for name in names])[::-1]  # noqa: RUF071
    stem = re.sub(r"[\W_]*(seed[\W_]*)?\d*$", "", start) + re.sub(r"^[^\W_]*", "", end)
    return stem.lstrip("-_ ") or f"{names[0]} and others"


def _points_of(sweep: Member, name: str, is_alone: bool) -> Iterator[tuple[str, list[Member]]]:
    points = sweep.run.sweep_points() if sweep.run else {}
    for point, runs in points.items():
        label = name if len(points) == 1 else point if is_alone else f"{name}: {point}"
        if runs:
            yield label, [Member.of(run, sweep.settings, sweep.place) for run in runs]
