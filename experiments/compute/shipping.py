"""Sending a job's code and its tasks to workers, with cloudpickle. No pickle touches a disk.

The classes and objects that the job uses are sent once, so a notebook's classes work, and a worker
builds each agent once. Tasks and results refer to them by number.
"""

import functools
import io
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from folkzoo.envs import InputError
from folkzoo.envs.compiling.records import own_rules, rules_from_elsewhere
from folkzoo.envs.specs.job import Job, job
from folkzoo.envs.specs.source_files import FAILURES, describe_failure, main_file
from folkzoo.envs.specs.user_code import run_source, source_of

from .far_folders import mirrored
from .sources import Sources


class CannotShipError(InputError):
    """Something of the user's cannot be pickled."""


class Cargo(NamedTuple):
    """What every worker is sent once."""

    token: str
    import_paths: list[str]
    content: bytes
    sources: Sources | None
    """For workers that may be on other machines."""


class Shipment:
    """The current job, packed up."""

    def __init__(self, may_go_far: bool) -> None:
        with job() as current:
            main_file()  # a worker has another, so ours is pinned
            self._shared = _shared_objects(current)
            content = _dumps((current.pinned, rules_from_elsewhere()), [])
            sources = Sources.of(self._shared) if may_go_far else None
        paths = [str(Path(path).absolute()) for path in sys.path]
        self.cargo = Cargo(current.token, paths, content, sources)

    def pack(self, function: Callable[[Any], Any], task: Any) -> bytes:
        return _dumps((function, task), self._shared)

    def unpack(self, result: bytes) -> Any:
        return _Unpickler(result, self._shared).load()


def run_packed(cargo: Cargo, packed: bytes) -> bytes:
    """In a worker: carry out what `Shipment.pack` made."""
    unloaded, shared = _unloaded(cargo)
    with job(unloaded):
        function, task = _Unpickler(packed, shared).load()
        return _dumps(function(task), shared)


_jobs_here: dict[str, tuple[Job, list[Any]]] = {}
_is_mirrored = [False]


def _unloaded(cargo: Cargo) -> tuple[Job, list[Any]]:
    if cargo.token not in _jobs_here:
        _jobs_here.clear()  # Ray's workers outlive a job
        _is_mirrored[:] = [cargo.sources is not None and cargo.sources.settle_in()]
        sys.path += [path for path in cargo.import_paths if path not in sys.path]
        try:
            pinned, rules = _Unpickler(cargo.content, []).load()
        except FAILURES as error:
            raise InputError(f"a worker cannot load your code: {describe_failure(error)}") from None
        for record, generic, rule in rules:
            own_rules(record)[generic] = rule
        if _is_mirrored[0] and pinned["script",]:
            pinned["script",] = mirrored(pinned["script",])
        unloaded = Job(cargo.token, pinned)
        _jobs_here[cargo.token] = unloaded, _shared_objects(unloaded)
    return _jobs_here[cargo.token]


def _shared_objects(current: Job) -> list[Any]:
    things = (thing for thing in current.pinned.values() if thing is not None)
    return [getattr(thing, "game_class", thing) for thing in things]


def _dumps(thing: Any, shared: Sequence[Any]) -> bytes:
    out = io.BytesIO()
    try:
        _Pickler(out, shared).dump(thing)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise CannotShipError(f"your code cannot be sent to workers ({error})") from error
    return out.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, shared: Sequence[Any]) -> None:
        super().__init__(file)
        self._numbers = {id(thing): number for number, thing in enumerate(shared)}

    def persistent_id(self, thing: Any) -> int | None:
        return self._numbers.get(id(thing))

    def reducer_override(self, thing: Any) -> Any:
        """A file that a spec named is sent as the text that ran here, whatever it holds now."""
        if isinstance(thing, ModuleType) and (source := source_of(thing.__name__)):
            return _run_source, source
        if isinstance(thing, type | FunctionType) and source_of(thing.__module__):
            module, names = sys.modules[thing.__module__], thing.__qualname__.split(".")
            if _attribute(module, names) is thing:
                return _attribute, (module, names)
        return super().reducer_override(thing)


def _run_source(path: Path, source: bytes) -> ModuleType:
    return run_source(path, source, mirrored(path) if _is_mirrored[0] else path)


def _attribute(module: ModuleType, names: list[str]) -> Any:
    return functools.reduce(lambda found, name: getattr(found, name, None), names, module)  # type: ignore[arg-type, return-value]


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, shared: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._shared = shared

    def persistent_load(self, number: int) -> Any:
        return self._shared[number]
