"""Solving one group after another.

Each starts with bounds of 0 and 1 on every chance, and sweeps draw them together. What is left
between them bounds the group's own error. A backup never magnifies an error, so the error that a
group inherits is at most the largest among those that it leads to.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs.compiling.pairs import RUN
from folkzoo.envs.compiling.status import working_clock
from folkzoo.envs.senet.rules import REJUVENATION
from folkzoo.files import discard

from .block_update import Work, best_move
from .bounds import CERTAIN, ROUNDING, UNKNOWN, exactly, middle, to_stored, width
from .checkpoints import checkpoint_file, load_bounds, save_bounds
from .index import Group
from .lookup import openings
from .sweeps import Sweeper
from .table_folder import FinishedGroup, TableFolder

Report = Callable[[float, str], None]

# So many positions at the table's start stay in memory unrounded. They are most of the groups.
_UNROUNDED = 150 * 10**6
_SMALL = 10**6
_SECONDS_BETWEEN_CHECKPOINTS = 30.0
_CHECKPOINT_BYTES_A_SECOND = 15e6  # spaces large ones out, to a few hundredths of the time
_PART = 1 << 16


def unrounded_end(groups: list[Group]) -> int:
    return max(group.end for group in groups if group.end <= _UNROUNDED)


def bounds_needed(groups: list[Group]) -> int:
    kept = unrounded_end(groups)
    return max(min(group.begin, kept) + group.size for group in groups) + RUN


def shares_of_time(groups: list[Group]) -> NDArray[np.float64]:
    """The share of a solve that is done before each group, and 1 after the last.

    A fit to measured times: a block costs as much as 100 positions, and uneven sides more sweeps.
    """
    efforts = [
        (group.size + 100 * math.comb(REJUVENATION - 1, group.on_track))
        * (2 + group.counts[0] - group.counts[1])
        for group in groups
    ]
    return np.cumsum(np.array([0, *efforts]), dtype=np.float64) / np.float64(sum(efforts))


class GroupSolver:
    def __init__(self, folder: TableFolder, residual: float, threads: int, report: Report) -> None:
        self.folder, self.residual, self.threads, self.report = folder, residual, threads, report
        self.kept = unrounded_end(folder.groups)
        self.bounds = np.empty(bounds_needed(folder.groups), np.int64)
        self.places = np.where(folder.index.starts < self.kept, folder.index.starts, -1)
        self.shares = shares_of_time(folder.groups)
        self.clock = working_clock()

    def run(self) -> None:
        finished = self.folder.about.groups
        for number, group in enumerate(self.folder.groups):
            file = checkpoint_file(self.folder.path, number)
            if number < len(finished):
                is_needed = group.end <= self.kept
                if not is_needed or load_bounds(file, self.bounds[group.begin : group.end]):
                    continue
                del finished[number:]
                self._save_about()
            finished.append(self._solve(number, group))
            self._save_about()
            if group.end > self.kept:
                discard(file)

    def _solve(self, number: int, group: Group) -> FinishedGroup:
        folder, first = self.folder, min(group.begin, self.kept)
        file, bounds = checkpoint_file(folder.path, number), self.bounds[first : first + group.size]
        if not load_bounds(file, bounds):
            bounds[:] = UNKNOWN
        places, sheets = self.places.copy(), np.array(list(group.sheets))
        places[sheets] = first + np.cumsum([0, *group.sheets.values()])[:-1]
        # The table is mapped anew, so that only the groups which this one reads stay in memory.
        work = Work(folder.index, folder.chances(), self.bounds, places, sheets)
        # Small groups are cheap, and every error in them is passed on.
        is_small = group.size < max(_SMALL, folder.groups[-1].size / 100)
        residual = self.residual / 10 if is_small else self.residual
        self._sweep(work, group, residual, lambda: save_bounds(file, bounds))

        if group is folder.groups[-1]:
            states, chances = openings(folder.game)
            best = [middle(best_move(work, state)) / CERTAIN for state in states]
            folder.about.starter_wins = float(chances @ best)
        stored = bounds[: group.end - group.begin]
        error = _close_up(stored) / CERTAIN + self._inherited_error(group)
        if group.end <= self.kept:
            save_bounds(file, stored)
        crc32 = folder.write_chances(group, _rounded(stored))
        return FinishedGroup(crc32=crc32, residual=self.residual, error=error)

    def _sweep(self, work: Work, group: Group, residual: float, save: Callable[[], None]) -> None:
        sweeper = Sweeper(work, group, self.folder.game.initial_state(), self.threads)
        pause = max(_SECONDS_BETWEEN_CHECKPOINTS, 8 * group.size / _CHECKPOINT_BYTES_A_SECOND)
        # Settled blocks are passed over, so the last sweeps cost little and are worth making.
        wanted, change, saved_at = residual / 4, 1.0, time.perf_counter()
        before, after = self.shares[len(self.folder.about.groups) :][:2].tolist()
        while change > wanted:
            done = before + (after - before) * math.log(change) / math.log(wanted)
            note, narrowed = f"{group}; residual {change:.1e}", 0
            try:
                for in_level in sweeper.sweep(enough=int(2 * residual * CERTAIN)):
                    narrowed = max(narrowed, in_level)
                    self.report(done, note)
            except KeyboardInterrupt:
                save()  # bounds hold at every moment
                self._save_about()
                raise
            change = min(narrowed / 2 / CERTAIN, 1.0)
            self.folder.about.sweeps += 1
            if change > wanted and time.perf_counter() - saved_at >= pause:
                save()
                self._save_about()
                saved_at = time.perf_counter()

    def _inherited_error(self, group: Group) -> float:
        errors = [
            about.error + (ROUNDING if earlier.end > self.kept else 0)
            for earlier, about in zip(self.folder.groups, self.folder.about.groups)
            if group.leads_to(earlier)
        ]
        return max(errors, default=0.0)

    def _save_about(self) -> None:
        before, self.clock = self.clock, working_clock()
        self.folder.about.seconds += self.clock - before
        self.folder.save_about()


def _rounded(bounds: NDArray[np.int64]) -> Iterator[NDArray[np.uint16]]:
    for first in range(0, len(bounds), _PART):
        part: Any = bounds[first : first + _PART]  # called from Python, a rule takes arrays too
        yield np.asarray(to_stored(part), np.uint16)


def _close_up(bounds: NDArray[np.int64]) -> int:
    """Move each pair of bounds to its middle. Returns the furthest that any moved."""
    widest = 0
    for first in range(0, len(bounds), _PART):
        part: Any = bounds[first : first + _PART]
        widest = max(widest, int(np.max(width(part))))
        part[:] = exactly(middle(part))
    return (widest + 1) // 2
