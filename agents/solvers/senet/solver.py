"""Solving Senet by value iteration, layer by layer, in a memory-mapped table."""

import math
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from folkzoo.envs import InputError, make_game
from folkzoo.envs.contract import CHANCE
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.envs.drivers.view import view_of
from folkzoo.envs.game import GameIdentity
from folkzoo.envs.registry import GameLike
from folkzoo.envs.senet import Senet
from folkzoo.envs.system.atomic_files import atomic_path, is_empty_folder, locked
from folkzoo.envs.system.cores import usable_cores
from folkzoo.envs.system.memory import require_memory, size_text

from .index import PLACES, Values
from .perfect import exact_action_values
from .table_folder import ABOUT_FILE, VALUES_FILE, About, TableFolder, index_for
from .value_iteration import blocks_by_level, sweep

FINEST_RESIDUAL = 1e-7  # about what a float32 can tell apart
_BYTES_TO_SORT_A_BLOCK = 24

Report = Callable[[float, str], None]


def solve(
    game: GameLike,
    out: str | Path,
    residual: float = 1e-6,
    threads: int | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Solve into `out`, or carry on there. `residual` bounds the last sweep's change in win chance.

    Iteration converges from any values, so a solve that was killed just sweeps on.
    """
    game = solvable(game)
    if not FINEST_RESIDUAL <= residual < 1:
        raise InputError(f"the residual must be from {FINEST_RESIDUAL} up to 1, not {residual}")
    out = Path(out)
    require_room(game, out)
    if not (out / ABOUT_FILE).exists() and not is_empty_folder(out):
        raise InputError(f"{out} holds something other than a table; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        folder = _open_or_create(game, out)
        values, memory = folder.mapped("r+")
        about = folder.about
        for layer, on_board in enumerate(range(2, 2 * game.options.pieces + 1)):
            if layer < len(about.residuals) and about.residuals[layer] <= residual:
                continue
            # The layers above rest on this one, so they are unfinished again too.
            del about.residuals[layer:]
            change = _solve_layer(folder, values, on_board, residual, threads, report)
            memory.flush()
            about.residuals.append(change)
            folder.save_about()
    return {
        "game": str(game),
        "starter_wins": starter_wins(game, folder.mapped("r")[0]),
        "residual": max(about.residuals),
        "positions": len(values.results),
        "sweeps": about.sweeps,
        "seconds": about.seconds,
        "table": str(out),
    }


def solvable(game: GameLike) -> Senet:
    game = make_game(game)
    if not isinstance(game, Senet) or game.state_class is not Senet.state_class:
        raise InputError(f"only senet can be solved, not {game.name}; try `folkzoo exploit`")
    return game


def require_room(game: Senet, out: Path) -> None:
    starts, pieces = index_for(game).layer_starts, game.options.pieces
    what = f"solving {game} ({starts[-1]:,} positions, a table of {size_text(4 * starts[-1])})"
    # A sweep reads its own layer and the one below it.
    in_use = 4 * int(max(starts[2:] - starts[:-2]))
    require_memory(in_use + _BYTES_TO_SORT_A_BLOCK * math.comb(PLACES, 2 * pieces), what)
    existing = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if not (out / VALUES_FILE).exists() and free < 4 * starts[-1]:
        raise InputError(f"{what} needs more disk than the {size_text(free)} that is free")


def starter_wins(game: Senet, values: Values) -> float:
    states, chances = game.initial_state(), np.ones(1)
    while states[0].player == CHANCE:
        found = successors(states)
        states, chances = found.states, chances[found.parents] * found.chances
    rows = np.arange(len(states))
    results = np.nanmax(exact_action_values(values, view_of(game, states, rows, rows)), axis=1)
    return float(1 + chances @ results) / 2


def _open_or_create(game: Senet, out: Path) -> TableFolder:
    if (out / ABOUT_FILE).exists():
        folder = TableFolder.open(out)
        if difference := game.difference_from(folder.about.game.model_dump()):
            raise InputError(f"{out} holds a table for {difference}; choose another folder")
    else:
        folder = TableFolder(out, game, About(game=GameIdentity(**game.identity)))
        folder.save_about()
    if not (out / VALUES_FILE).exists():
        folder.about.residuals.clear()
        with atomic_path(out / VALUES_FILE) as draft:
            shape = (int(index_for(game).layer_starts[-1]),)
            np.lib.format.open_memmap(draft, "w+", np.float32, shape)
            if hasattr(os, "posix_fallocate"):
                # A disk that fills under a sparse mapping would kill the process without a word.
                with draft.open("r+b") as file:
                    os.posix_fallocate(file.fileno(), 0, draft.stat().st_size)
    return folder


def _solve_layer(
    folder: TableFolder,
    values: Values,
    on_board: int,
    residual: float,
    threads: int | None,
    report: Report | None,
) -> float:
    levels, template = blocks_by_level(on_board), folder.game.initial_state()
    before, after = values.layer_starts[on_board : on_board + 2] / values.layer_starts[-1]
    # The small layers are cheap, and every error in them is passed upwards.
    wanted = residual if after > 0.01 and len(values.results) > 10**6 else FINEST_RESIDUAL
    change = 1.0
    while change > wanted:
        started = time.perf_counter()
        # Early sweeps are far out anyway, so their blocks need not settle finely.
        settled = max(change / 100, wanted / 10)
        changes = sweep(values, template, levels, settled, threads or usable_cores())
        done = math.log(change) / math.log(wanted)
        note = f"{on_board} pieces on the board, residual {change:.1e}"
        largest = 0.0
        for level_change in changes:
            largest = max(largest, level_change)
            if report is not None:
                report(before + done * (after - before), note)
        change = min(largest / 2, 1.0)  # results run from -1 to 1, and chances from 0 to 1
        folder.about.seconds += time.perf_counter() - started
        folder.about.sweeps += 1
        folder.save_about()
    return change
