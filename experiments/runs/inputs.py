"""What a run uses beside its config: files, and objects that were given in Python.

`run.json` records a digest of each, so that a resumed run finds the same ones.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from folkzoo.digests import digest_of, find_object
from folkzoo.envs.validation import Settings
from folkzoo.errors import InputError
from folkzoo.files import relative_path
from folkzoo.loader import File, Loader
from folkzoo.specs import Spec

from ..config.overrides import with_value
from ..config.varying import as_json


class RecordedFile(BaseModel):
    sha256: str
    path: str
    nearby: str | None = None
    """From the run's folder, so that the two can move together."""
    inner: str = ""

    @property
    def is_source(self) -> bool:
        """Such a file counts through the digest of its code, which covers what it imports."""
        return self.path.endswith(".py")


def recorded_files(loader: Loader, folder: Path) -> dict[str, RecordedFile]:
    return {
        name: RecordedFile(
            sha256=file.sha256,
            path=str(file.path),
            nearby=relative_path(file.path, folder),
            inner=file.inner,
        )
        for name, file in loader.files.items()
    }


def find_files(records: Mapping[str, RecordedFile], folder: Path, loader: Loader) -> None:
    """Give the loader each file with its recorded digest, or else one that is in its place."""
    for name, record in records.items():
        nearby = [folder / record.nearby] if record.nearby else []
        found = list(_files_at([name, *nearby, record.path], record))
        for file in sorted(found, key=lambda file: file.sha256 != record.sha256)[:1]:
            loader.files[name] = file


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


def given_objects(section: Settings, prefix: str = "") -> dict[str, Any]:
    """By dotted key, the config's values that hold a class, a function or an object."""
    found: dict[str, Any] = {}
    for name, value in section:
        if isinstance(value, Settings):
            found |= given_objects(value, f"{prefix}{name}.")
        elif _holds_object(value):
            found[prefix + name] = value
    return found


def _holds_object(value: Any) -> bool:
    if isinstance(value, list | tuple | Mapping):
        return any(map(_holds_object, value.items() if isinstance(value, Mapping) else value))
    return isinstance(value, Spec) and value.given is not None


def recorded_objects(config: Settings, loader: Loader) -> dict[str, Any]:
    """`given_objects` as JSON. Each object is a dict of its `spec` and its `sha256`.

    It is `nameless` if its spec does not lead to it. A built network has a `shape` too: a digest
    without its first weights, which each seed may draw anew. A dict becomes its `items`.
    """

    def recorded(value: Any, key: str) -> Any:
        if isinstance(value, Mapping | Settings):
            return {"items": [recorded(item, key) for item in dict(value).items()]}
        if isinstance(value, list | tuple):
            return [recorded(item, key) for item in value]
        if not _holds_object(value):
            return as_json(value)
        code = loader.load(value)
        record = {"spec": code.text, "sha256": code.contents, "nameless": not code.has_own_name}
        if code.is_built and key == "train.network":
            record["shape"] = digest_of(code.target, with_weights=False)
        return record

    return {key: recorded(value, key) for key, value in given_objects(config).items()}


def identities(recorded: Any, unknown: str | None = None) -> Any:
    """A value of `recorded_objects`, less the first weights of a built network."""
    if isinstance(recorded, list):
        return [identities(item, unknown) for item in recorded]
    if isinstance(recorded, dict) and "items" in recorded:
        return identities(recorded["items"], unknown)
    if isinstance(recorded, dict):
        return {
            "spec": recorded["spec"],
            "is": recorded.get("shape") or recorded["sha256"] or unknown,
        }
    return recorded


def find_objects(recorded: Any, loader: Loader) -> Any:
    """A value of `recorded_objects` with its objects back. A lost one is a `LookupError`."""
    if isinstance(recorded, list):
        return [find_objects(item, loader) for item in recorded]
    if isinstance(recorded, dict) and "items" in recorded:
        return dict(find_objects(recorded["items"], loader))
    if not isinstance(recorded, dict):
        return recorded
    spec, known = Spec.of(recorded["spec"]), find_object(recorded["sha256"])
    if not recorded["nameless"]:
        try:  # by its name first, so that an edit is noticed
            return replace(spec, given=loader.find(spec.name))
        except InputError:
            if known is None:
                raise
    if known is None:
        raise LookupError(spec.text)
    return replace(spec, given=known)


def with_objects(data: dict[str, Any], objects: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config's data, with these objects back wherever it still has their names."""
    for key, value in objects.items():
        keys, stored = key.split("."), data
        for name in keys:
            stored = stored.get(name, {}) if isinstance(stored, dict) else {}
        if stored == as_json(value):
            data = with_value(data, keys, value)
    return data
