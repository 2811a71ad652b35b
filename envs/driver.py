"""The rules that every driver shares: episodes, scripted starts and action checks."""

import numpy as np
from numpy.typing import NDArray

from .compiling import Flag, Int64, Rows, dtype_of, has, kernel, overwrite, rule
from .contract import CHANCE, MAX_ACTIONS, GameState, apply_chance, draw_outcome, legal_actions
from .game import DRAWN, AnyGame
from .streams import Stream, child_key, draw_member, root_key, spawn_keys
from .validation import IllegalActionError


class Slot(Stream):
    """A place where games are played one after another, and the current game's stream."""

    slot_key: Int64
    episodes: Int64
    is_scripted: Flag


def make_slots(seed: int | None, size: int) -> Rows:
    slots = np.zeros(size, dtype_of(Slot))
    slots["slot_key"] = spawn_keys(root_key(seed, "games"), np.arange(size))
    return slots


@rule
def begin_episode(state: GameState, start: GameState, slot: Slot, is_scripted: bool) -> None:
    # A stream for each episode, so that no game depends on how long the one before it took.
    slot.key, slot.position = child_key(slot.slot_key, slot.episodes), 0
    slot.episodes += 1
    slot.is_scripted = is_scripted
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


@rule
def mover_actions(state: GameState) -> int:
    return legal_actions(state) if state.player >= 0 else 0


@kernel
def _first_illegal(legal: NDArray[np.int64], actions: NDArray[np.int64]) -> int:
    """The first row whose action is not in its bit set, or -1."""
    for row in range(len(legal)):
        if not (0 <= actions[row] < MAX_ACTIONS and has(legal[row], actions[row])):
            return row
    return -1


def as_actions(actions: object, size: int) -> NDArray[np.int64]:
    """One whole number for each game, in the form that kernels take."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise IllegalActionError(f"actions must be an array of integers: {error}") from None
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be integers, not {array.dtype}")
    if array.shape != (size,):
        raise IllegalActionError(f"actions must have the shape ({size},), not {array.shape}")
    return array.astype(np.int64)


def checked_actions(
    game: AnyGame,
    actions: object,
    legal: NDArray[np.int64],
    movers: NDArray[np.integer],
    *,
    names_row: bool = False,
) -> NDArray[np.int64]:
    """`as_actions`, if each is legal in its row. Otherwise the error for the first that is not."""
    checked = as_actions(actions, len(legal))
    row = _first_illegal(legal, checked)
    if row >= 0:
        where = f"game {row}: " if names_row else ""
        raise game.illegal(int(checked[row]), movers[row], legal[row], where)
    return checked


def draw_actions(legal: NDArray[np.int64], streams: Rows) -> NDArray[np.int64]:
    """A uniformly random member of each bit set."""
    actions = np.empty(len(legal), np.int64)
    _random_actions(legal, streams, actions)
    return actions


@kernel
def _random_actions(legal: NDArray[np.int64], streams: Rows, actions: NDArray[np.int64]) -> None:
    for row in range(len(legal)):
        actions[row] = draw_member(streams[row], legal[row])
