"""What a run uses beside its config: files, users' code, and objects that were given in Python.

`run.json` records them, so that a resumed run finds the same ones.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os.path import commonpath
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from folkzoo.envs.validation import Settings
from folkzoo.files import relative_path, write_atomically
from folkzoo.loader import File, Loader
from folkzoo.specs import Spec
from folkzoo.user_code import import_root, sources_digest

from ..config.overrides import key_path, with_value
from ..config.varying import as_json

CODE_FOLDER = "code"


class RecordedFile(BaseModel):
    sha256: str
    path: str
    nearby: str | None = None
    """From the run's folder, so that the two can move together."""
    inner: str = ""
    kept: str | None = None
    """For a source file: the run's own copy, from the run's folder."""

    @property
    def is_source(self) -> bool:
        """Such a file counts through the digest of its code, which covers what it imports."""
        return self.path.endswith(".py")


def recorded_files(loader: Loader, folder: Path) -> dict[str, RecordedFile]:
    copies = {next(iter(each.values())): next(iter(each)) for each in _copies(loader)}
    return {
        name: RecordedFile(
            sha256=file.sha256,
            path=str(file.path),
            nearby=relative_path(file.path, folder),
            inner=file.inner,
            kept=copies.get(file.path.resolve()),
        )
        for name, file in loader.files.items()
    }


def write_copies(loader: Loader, folder: Path) -> None:
    """Copy the user's source files into the run's folder."""
    for sources, places in zip(loader.sources.values(), _copies(loader)):
        for place, original in places.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / place, sources[original])


def _copies(loader: Loader) -> Iterator[dict[str, Path]]:
    """For each module: its files by their places in a run's folder. Edited ones get new places."""
    for name, sources in loader.sources.items():
        root = Path(commonpath([import_root(name, next(iter(sources))), *sources]))
        folder = Path(CODE_FOLDER, sources_digest(sources)[:8])
        yield {(folder / path.relative_to(root)).as_posix(): path for path in sources}


def find_files(records: Mapping[str, RecordedFile], folder: Path, loader: Loader) -> None:
    """Give the loader each file with its recorded digest, or else one that is in its place.

    A source file that is gone is taken from the run's copy.
    """
    for name, record in records.items():
        nearby = [folder / record.nearby] if record.nearby else []
        found = list(_files_at([name, *nearby, record.path], record))
        if not found and record.kept:
            found = list(_files_at([folder / record.kept], record))
        if found:
            loader.files[name] = min(found, key=lambda file: file.sha256 != record.sha256)


def with_first_names(
    before: Any, after: Any, records: Mapping[str, RecordedFile], loader: Loader
) -> Any:
    """A config's value `after`, with each file that was only renamed under the name it had.

    Names decide an arena's random choices and label its results, so a run keeps its first ones.
    """
    if isinstance(before, dict) and isinstance(after, dict) and len(before) == len(after):
        keys = with_first_names(list(before), list(after), records, loader)
        values = zip(keys, after.values())
        return {k: with_first_names(before.get(k), value, records, loader) for k, value in values}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [with_first_names(old, new, records, loader) for old, new in zip(before, after)]
    if not (isinstance(before, str) and isinstance(after, str)) or before == after:
        return after
    for name, record in records.items():
        head, found, tail = before.partition(name)
        if found and after.startswith(head) and after.endswith(tail):
            for file in _files_at([after.removeprefix(head).removesuffix(tail)], record):
                if file.sha256 == record.sha256:
                    loader.files[name] = file
                    return before
    return after


def _files_at(places: Iterable[str | Path], record: RecordedFile) -> Iterator[File]:
    for place in places:
        with suppress(OSError, ValueError):
            yield File.read(place, record.inner)


def values_by_key(section: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A config's values by dotted key, such as `train.network` or `sweep.grid.train.network`."""
    for name, value in section:
        key = prefix + name
        if isinstance(value, Settings):
            yield from values_by_key(value, f"{key}.")
        elif key in ("sweep.grid", "tune.space"):
            yield from ((f"{key}.{inner}", each) for inner, each in value.items())
        else:
            yield key, value


def given_objects(config: Settings) -> dict[str, Any]:
    """By dotted key, the config's values that hold a class, a function or an object."""
    return {key: value for key, value in values_by_key(config) if any(_objects_in(value))}


def opaque_objects(config: Settings, loader: Loader) -> dict[str, list[str]]:
    """By dotted key, the names of the objects that no file or package describes."""
    found: dict[str, list[str]] = {}
    for key, value in values_by_key(config):
        for spec in _objects_in(value):
            if loader.load(spec).digest is None:
                found.setdefault(key, []).append(spec.name)
    return found


def _objects_in(value: Any) -> Iterator[Spec]:
    """What was passed in Python, or named in the running script or notebook."""
    if isinstance(value, list | tuple | Mapping):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _objects_in(item)
    elif isinstance(value, Spec):
        yield from value.objects or ([value] if value.name.startswith("__main__:") else [])


def with_objects(data: dict[str, Any], objects: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config's data, with these objects back wherever it still has their names."""
    for key, value in objects.items():
        keys, stored = key_path(key), data
        for name in keys:
            stored = stored.get(name, {}) if isinstance(stored, dict) else {}
        if stored == as_json(value):
            data = with_value(data, keys, value)
    return data
