"""The decisions in game records, as arrays for offline learning."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import InputError
from folkzoo.envs.drivers.view import view_of
from folkzoo.envs.system.memory import require_memory

from .reading import RecordedGame


def decision_arrays(
    records: Iterable[RecordedGame], *, drop_repeats: bool = False
) -> dict[str, NDArray[Any]]:
    """One row for each real choice, as its mover saw it. Forced moves are left out.

    Split the rows by `deal`, since the games of one deal are alike. `drop_repeats` leaves out each
    game with the luck and the moves of an earlier one, and adds their count as `repeats_dropped`.
    """
    columns = defaultdict(list)
    names: dict[str, int] = {}
    rules: dict[str, dict[str, Any]] = {}
    size, repeats, seen = 0, 0, set[bytes]()
    for number, record in enumerate(records):
        if drop_repeats:
            if (digest := hashlib.sha256(record.states.tobytes()).digest()) in seen:
                repeats += 1
                continue
            seen.add(digest)
        game, moves = record.game, np.arange(len(record.actions))
        if difference := game.difference_from(rules.setdefault("first", game.identity)):
            raise InputError(
                f"an export is of one game, and the first record is of {difference}; "
                "choose one with --only GAME"
            )
        view = view_of(game, record.states, moves, moves)
        scores = record.states["score"]
        seated = np.array([names.setdefault(name, len(names)) for name in record.agents])
        to_come = scores[-1, view.player] - scores[moves, view.player]
        is_choice = view.action_mask.sum(axis=1) > 1
        for name, column in {
            "observation": view.observation,
            "action_mask": view.action_mask,
            "action": np.array(record.actions, np.int8),
            "player": view.player.astype(np.int8),
            "agent": seated[view.player].astype(np.int32),
            "game": np.full(len(moves), number, np.int64),
            "deal": np.full(len(moves), number if record.deal is None else record.deal, np.int64),
            "finished": np.full(len(moves), record.is_finished),
            "hinted": np.isin(moves + 1, record.hints),
            "redone": np.isin(moves + 1, record.undos),
            "reward_to_go": (to_come / game.score_per_unit).astype(np.float32),
        }.items():
            columns[name].append(column[is_choice])
            size += columns[name][-1].nbytes
        if (number - repeats) % 1000 == 0:
            require_memory(3 * size, f"exporting more than {number:,} of these games")
    if not columns:
        raise InputError("there are no games to export")
    arrays = {name: np.concatenate(parts) for name, parts in columns.items()}
    counted = {"repeats_dropped": np.array(repeats)} if drop_repeats else {}
    return {**arrays, "agent_names": np.array(list(names)), **counted}
