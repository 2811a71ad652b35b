"""The files that a run uses: recording them, and finding the same ones when it is resumed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from folkzoo.envs.specs.used_files import UsedFile, file_at, use_file, used_files


class RecordedFile(BaseModel):
    sha256: str
    path: str
    nearby: str | None = None
    """From the run's folder, so that the two can move together."""
    inner: str = ""


def recorded_files(folder: Path) -> dict[str, dict[str, Any]]:
    """Those of the current job."""
    records = {}
    for name, file in used_files().items():
        record = RecordedFile(sha256=file.sha256, path=str(file.path), inner=file.inner)
        with suppress(ValueError):  # it is on another drive
            record.nearby = Path(os.path.relpath(file.path.resolve(), folder.resolve())).as_posix()
        records[name] = record.model_dump()
    return records


def find_again(records: Mapping[str, RecordedFile], folder: Path) -> None:
    """Give the job each file with its recorded digest, or else one that is in its place."""
    for name, record in records.items():
        places: list[str | Path] = [
            name,
            *([folder / record.nearby] if record.nearby else []),
            record.path,
        ]
        found = list(_files_at(places, record))
        for file in sorted(found, key=lambda file: file.sha256 != record.sha256)[:1]:
            use_file(name, file)


def with_first_names(before: Any, after: Any, records: Mapping[str, RecordedFile]) -> Any:
    """A config's value `after`, with each file that was only renamed under the name it had.

    Names decide an arena's random choices and label its results, so a run keeps its first ones.
    """
    if isinstance(before, dict) and isinstance(after, dict) and len(before) == len(after):
        keys = with_first_names(list(before), list(after), records)
        values = zip(keys, after.values())
        return {key: with_first_names(before.get(key), value, records) for key, value in values}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [with_first_names(old, new, records) for old, new in zip(before, after)]
    if not (isinstance(before, str) and isinstance(after, str)) or before == after:
        return after
    for name, record in records.items():
        head, found, tail = before.partition(name)
        if found and after.startswith(head) and after.endswith(tail):
            for file in _files_at([after.removeprefix(head).removesuffix(tail)], record):
                if file.sha256 == record.sha256:
                    use_file(name, file)
                    return before
    return after


def replaced_files(records: Mapping[str, RecordedFile]) -> list[str]:
    """Of models and tables. Source files have finer digests, which pass over a new comment."""
    return [
        name
        for name, file in used_files().items()
        if name in records and file.path.suffix != ".py" and file.sha256 != records[name].sha256
    ]


def _files_at(places: Iterable[str | Path], record: RecordedFile) -> Iterator[UsedFile]:
    for place in places:
        with suppress(OSError, ValueError):
            yield file_at(place, record.inner)
