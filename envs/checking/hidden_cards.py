"""Checks of hidden information: that nothing leaks, and that sampled worlds fit the view.

A sampler is right if the true state could pass for one of its samples. The statistical tests are
set so that a right one fails less than once in a million runs.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import Rows, members
from ..devices.arrays import joined
from ..game import AnyGame
from ..rows import concealed, observations, sampled_worlds, take_rows
from ..view import count_worlds, listed_worlds
from . import faults
from .compiled_play import Positions, legal_actions_in
from .faults import ContractError, blaming, require, shown


def check_observations(game: AnyGame, pending: Positions, seat: int) -> bool:
    """Returns whether anything is hidden from the seat in any of these positions."""
    states, seats = pending.states, np.full(len(pending.states), seat)
    views = concealed(states, seat)
    for field in ("player", "seats", "deals_done"):
        cause = f"it changes {field}, which every seat knows"
        require(views[field] == states[field], states, "leak", "conceal", cause)
    whole, hidden = observations(game, states, seats), observations(game, views, seats)
    faults.check_observations(game, states, whole)
    for name, differs in game.layout.split(whole != hidden).items():
        cause = f"what it writes into {name} for player_{seat} depends on what conceal erases"
        require(~differs.any(axis=1), states, "leak", "observe", cause)
    moving = np.flatnonzero(states["player"] == seat)
    is_same = legal_actions_in(take_rows(views, moving)) == pending.legal[moving]
    cause = "the mover's actions depend on what conceal erases from its view"
    require(is_same, take_rows(states, moving), "leak", "legal_actions", cause)
    return views.tobytes() != states.tobytes()


def check_texts(game: AnyGame, state: Rows, world: Rows, seat: int) -> None:
    """The methods that are given a whole state must say the same of any world that fits it."""
    with blaming("describe"):
        game.describe(state[0], None)
        game.describe(concealed(state, seat)[0], seat)
    legal, in_world = (int(legal_actions_in(each)[0]) for each in (state, world))
    for action in members(legal & in_world):
        with blaming("announce"):
            words = {game.announce(each[0], action, seat) for each in (state, world)}
        if len(words) > 1:
            cause = f"what player_{seat} is told depends on hidden cards: {sorted(words)}"
            raise ContractError("leak", "announce", cause + shown(state[0]))
    for action in members(~legal & (1 << game.num_actions) - 1) if state[0].player == seat else []:
        with blaming("why_illegal"):
            reasons = {game.why_illegal(each[0], action) for each in (state, world)}
        if len(reasons) > 1:
            cause = f"the reason depends on hidden cards: {reasons}"
            raise ContractError("leak", "why_illegal", cause + shown(state[0]))


_MAX_Z = 6.5
_TOO_OFTEN = 60
_MAX_BITS = 4096
_MOST_LISTED = 20_000


def fitting_worlds(game: AnyGame, states: Rows, seat: int, rng: np.random.Generator) -> list[Rows]:
    """Two worlds for each state. Each must look to the seat just as the state does."""
    views = concealed(states, seat)
    with faults.blaming("sample_worlds"):
        pairs = sampled_worlds(views, seat, rng.integers(2**63, size=len(states)), 2).reshape(-1)
    worlds = [take_rows(pairs, slice(first, None, 2)) for first in range(2)]
    for each in worlds:
        is_filled = (each["seats"] == game.players) & (each["player"] == states["player"])
        cause = "every world must begin as a copy of the view: use overwrite(worlds[index], view)"
        require(is_filled, views, "sampling", "sample_worlds", cause)
        differs = _bytes(concealed(each, seat)) != _bytes(views)
        if differs.any():
            row, offset = np.argwhere(differs)[0]
            cause = (
                f"player_{seat} can tell a sampled world from the true one by "
                f"{_field_at(game, offset)}: either conceal has a leak there, or sample_worlds "
                "changes what the seat knows"
            )
            raise ContractError("sampling", "sample_worlds", cause + shown(states[row]))
    return worlds


def check_listed(game: AnyGame, state: Rows, sampled: Rows, seat: int) -> None:
    """The listed worlds must all fit the view, differ, and include the true and a sampled one."""
    view = concealed(state, seat)
    with blaming("list_worlds"):
        total = count_worlds(view, seat)
        if total > _MOST_LISTED or total == 0:
            return
        half = max(total // 2, 0)
        worlds = joined(
            [listed_worlds(view, seat, 0, half), listed_worlds(view, seat, half, total)]
        )
    known = {world.tobytes() for world in worlds}
    for is_sound, cause in (
        ({state.tobytes(), sampled.tobytes()} <= known, "it leaves out a world that fits the view"),
        (len(known) == total, "it lists a world twice; they must be those from `first` on"),
        ((_bytes(concealed(worlds, seat)) == _bytes(view)).all(), "a world does not fit the view"),
    ):
        if not is_sound:
            raise ContractError("sampling", "list_worlds", cause + shown(state[0]))


def check_odds(
    game: AnyGame, states: Rows, worlds: list[Rows], weights: NDArray[np.float64]
) -> None:
    """`weights` undo what random moves tell of the cards, so that the deal's own odds remain."""
    true, first, second = map(_bytes, (states, *worlds))
    varying = np.flatnonzero(((true != first) | (first != second)).any(axis=0))
    true, first, second = (each[:, varying] for each in (true, first, second))
    surplus = np.unpackbits(first, axis=1).astype(np.int8) - np.unpackbits(true, axis=1)
    likeness = (first == second).astype(np.int8) - (first == true)
    for differences, per_byte, fault in (
        (surplus, 8, "some values of {} come up more often than the deal gives them"),
        (likeness, 1, "two sampled worlds agree in {} more or less often than with the true one"),
    ):
        z = weights @ differences / np.sqrt(weights**2 @ differences**2 + 1e-300)
        if z.size and np.abs(z).max() > _MAX_Z:
            field = _field_at(game, varying[np.abs(z).argmax() // per_byte])
            raise ContractError("sampling", "sample_worlds", fault.format(field))


def check_possible(game: AnyGame, states: Rows, worlds: Rows) -> None:
    """Looks for two bits that often go together in sampled worlds, and never in real games.

    That is how it shows if a card is in two hands, or in the hand of a seat that showed out.
    Each state must come from another game.
    """
    true, sampled = (np.unpackbits(_bytes(each), axis=1) for each in (states, worlds))
    hidden = np.flatnonzero((true != sampled).any(axis=0))[:_MAX_BITS]
    varying = np.union1d(hidden, np.flatnonzero((true != true[0]).any(axis=0))[:_MAX_BITS])
    for values in product((0, 1), repeat=2):
        in_true, in_sampled = (
            (bits[:, hidden] == values[0]).T.astype(np.float32)
            @ (bits[:, varying] == values[1]).astype(np.float32)
            for bits in (true, sampled)
        )
        impossible = np.where(in_true == 0, in_sampled, 0)
        if impossible.size and impossible.max() >= _TOO_OFTEN:
            one, other = np.unravel_index(impossible.argmax(), impossible.shape)
            pair = [hidden[one], varying[other]]
            fields = " and ".join(dict.fromkeys(_field_at(game, bit // 8) for bit in pair))
            cause = (
                f"{impossible.max():.0f} of {len(states):,} sampled worlds have values of {fields} "
                "that no real game had together; it may ignore something that the play has shown"
            )
            example = worlds[np.argmax((sampled[:, pair] == values).all(axis=1))]
            raise ContractError("sampling", "sample_worlds", cause + shown(example))


def _bytes(states: Rows) -> NDArray[np.uint8]:
    return states.view(np.uint8).reshape(len(states), states.itemsize)


def _field_at(game: AnyGame, offset: int) -> str:
    fields: Any = game.dtype.fields
    return str(max((about[1], name) for name, about in fields.items() if about[1] <= offset)[1])
