"""Checkpoints of an arena, so that a stopped or killed run can resume where it was."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from folkzoo.errors import InputError
from folkzoo.files import retried
from folkzoo.formats import Tensors, header, load_tensors, save_tensors

from ..records import files as records
from .contest import Shard
from .totals import Totals

FORMAT_VERSION = 1
_SECONDS_BETWEEN_SAVES = 10


class ArenaCheckpoint:
    """Saves an arena's totals and game records in a folder, and restores any that are there."""

    def __init__(self, folder: Path, totals: Totals) -> None:
        self.totals = totals
        self.path = folder / "totals.safetensors"
        self.records = folder / records.FILE_NAME
        self._record_bytes, self._saved_at = 0, time.monotonic()
        if self.path.exists():
            self._restore()
        contest = totals.contest
        if contest.records and self._record_bytes == 0:
            self.records.write_bytes(b"")
            self._append([records.header_line(contest.game, seed=contest.seed)])
        elif contest.records:
            if not self.records.exists() or self.records.stat().st_size < self._record_bytes:
                raise InputError(f"{self.records} has been cut short, so this run cannot carry on")
            os.truncate(self.records, self._record_bytes)

    def add(self, shard: Shard, *, must_save: bool) -> None:
        """Append the shard's game records, and save the totals if a save is due."""
        if shard.records:
            self._append(shard.records)
        if must_save or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if self._record_bytes:
            with self._opened_records() as file:
                os.fsync(file.fileno())
        counts = {"deals": self.totals.deals, "truncated": self.totals.truncated}
        counts |= {"wanted": self.totals.next_check, "record_bytes": self._record_bytes}
        about = {**counts, "judge": self.totals.contest.judge}
        save_tensors(self.path, self._arrays(), header("totals", FORMAT_VERSION, **about))
        self._saved_at = time.monotonic()

    def _append(self, lines: list[str]) -> None:
        try:
            with self._opened_records() as file:
                self._record_bytes += file.write("".join(f"{line}\n" for line in lines).encode())
        except OSError:
            with suppress(OSError):
                os.truncate(self.records, self._record_bytes)  # leave no partial line
            raise

    def _opened_records(self) -> BinaryIO:
        return retried(lambda: self.records.open("ab"))

    def _arrays(self) -> Tensors:
        return {k: v for k, v in vars(self.totals).items() if isinstance(v, np.ndarray)}

    def _restore(self) -> None:
        arrays, about = load_tensors(self.path, "totals", FORMAT_VERSION)
        for name in ("answers", "group_luck"):  # absent from checkpoints of version 0.1.0
            arrays.setdefault(name, getattr(self.totals, name))
        if about.get("deals") and not about.get("judge"):  # adjust all deals for luck, or none
            self.totals.contest = replace(self.totals.contest, judge=None)
        try:
            for name, array in self._arrays().items():
                array[...] = arrays[name].reshape(array.shape)
            self.totals.deals, self.totals.truncated = about["deals"], about["truncated"]
            self.totals.next_check = about["wanted"]
            self._record_bytes = about["record_bytes"]
        except (KeyError, ValueError) as error:
            raise InputError(f"{self.path} is damaged: {error!r}") from None
