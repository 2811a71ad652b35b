"""What every driver shares: a stream for each episode, and scripted starts."""

import numpy as np
from numpy.typing import NDArray

from ..compiling import Flag, Int64, Rows, dtype_of, overwrite, rule
from ..contract import CHANCE, GameState, apply_chance, draw_outcome
from ..game import DRAWN
from ..streams import Stream, child_key, root_key, spawn_keys

MAX_GAMES_WITHOUT_A_TURN = 1000


class Slot(Stream):
    """A place where games are played one after another, and the current game's stream."""

    slot_key: Int64
    episodes: Int64
    is_scripted: Flag
    has_moved: Flag


def make_slots(seed: int | None, size: int) -> Rows:
    slots = np.zeros(size, dtype_of(Slot))
    slots["slot_key"] = spawn_keys(root_key(seed, "games"), np.arange(size))
    return slots


@rule
def begin_episode(state: GameState, start: GameState, slot: Slot, is_scripted: bool) -> None:
    # A stream for each episode, so that no game depends on how long the one before it took.
    slot.key, slot.position = child_key(slot.slot_key, slot.episodes), 0
    slot.episodes += 1
    slot.is_scripted, slot.has_moved = is_scripted, False
    overwrite(state, start)


@rule
def follow_script(state: GameState, slot: Slot, script: NDArray[np.int64]) -> None:
    """Settle chance events: from the script while it lasts, and then from the stream."""
    while state.player == CHANCE:
        event = slot.position
        outcome = draw_outcome(state, slot)
        if slot.is_scripted and event < len(script) and script[event] != DRAWN:
            outcome = script[event]
        apply_chance(state, outcome)
