"""A breach of the contract, and the invariants that every position must keep."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError
from folkzoo.user_code import FAILURES, describe_failure

from ..compiling import Rows
from ..compiling.errors import CompileError
from ..compiling.uncompiled import FieldOverflowError
from ..contract import CUT_OFF, FINISHED
from ..game import AnyGame

MAX_CHANCE_EVENTS = 10_000
"""In a row. No game needs as many, so more count as endless."""

CHECKS = {
    "compile": "every rule is there, compiles, and gives the same results in plain Python",
    "crash": "no rule or method raises an exception",
    "bounds": "indices, seats, actions and observations stay within their ranges",
    "overflow": "every number fits the field that it is stored in",
    "endless": "every rule returns, and every game ends within `max_length` moves",
    "no legal action": "a seat that is to move has an action",
    "chance": "a chance event has from 1 to 63 outcomes, with weights that can be drawn from",
    "returns": "results stay within `max_return`, and sum to zero if `is_zero_sum`",
    "leak": "observations, legal actions and text depend on nothing that `conceal` erases",
    "sampling": (
        "sampled worlds fit the view, could have come about, and have the deal's odds; "
        "`list_worlds`, if there is one, gives each of them once"
    ),
    "names": "each action has a name of its own",
    "history": "`retrace`, if there is one, leads to the state that it was given",
}


class ContractError(InputError):
    """A game breaks its contract. `check` names the kind of fault, and `rule` the code at fault."""

    def __init__(self, check: str, rule: str, cause: str) -> None:
        super().__init__(check, rule, cause)
        self.check, self.rule, self.cause = check, rule, cause

    def __str__(self) -> str:
        return f"{self.check}, in {self.rule}: {self.cause}"


class EndlessRuleError(Exception):
    """A rule does not return."""


_KINDS = {
    CompileError: "compile",
    EndlessRuleError: "endless",
    FieldOverflowError: "overflow",
    OverflowError: "overflow",
    IndexError: "bounds",
}


@contextmanager
def blaming(rule: str) -> Iterator[None]:
    try:
        yield
    except ContractError:
        raise
    except FAILURES as error:
        check = next((name for kind, name in _KINDS.items() if isinstance(error, kind)), "crash")
        raise ContractError(check, rule, describe_failure(error)) from error


def shown(state: Any) -> str:
    """A state's fields, since a faulty game's own text cannot be relied on."""
    fields = ", ".join(f"{name}={state[name].tolist()}" for name in state.dtype.names[:-1])
    return f"\n    The state: {fields}"


def require(holds: Any, states: Rows, check: str, rule: str, cause: str) -> None:
    """`holds` has an entry for each state."""
    if not np.all(holds):
        raise ContractError(check, rule, cause + shown(states[np.argmin(holds)]))


def check_players(game: AnyGame, states: Rows, rule: str) -> None:
    is_seat = (states["player"] >= CUT_OFF) & (states["player"] < game.players)
    cause = f"player must be a seat below {game.players}, CHANCE, FINISHED or CUT_OFF"
    require(is_seat & (states["seats"] == game.players), states, "bounds", rule, cause)


def check_legal_actions(game: AnyGame, states: Rows, legal: NDArray[np.int64]) -> None:
    cause = "a seat is to move, and has no legal action; give it a pass, or end the game"
    require(legal != 0, states, "no legal action", "legal_actions", cause)
    cause = f"it offers an action beyond num_actions, which is {game.num_actions}"
    require(legal >> game.num_actions == 0, states, "bounds", "legal_actions", cause)


def check_observations(game: AnyGame, states: Rows, observations: NDArray[np.int8]) -> None:
    low, high = game.layout.bounds()
    outside = (observations < low) | (observations > high)
    if outside.any():
        row, entry = np.argwhere(outside)[0]
        field = next(field for field in game.layout.fields if entry < field.start + field.size)
        cause = (
            f"it writes {observations[row, entry]} into {field.name}, which the layout holds to "
            f"{field.low} to {field.high}; add() takes low= and high="
        )
        raise ContractError("bounds", "observe", cause + shown(states[row]))


def check_returns(game: AnyGame, ended: Rows) -> None:
    scores = ended["score"].astype(np.int64)
    is_within = (np.abs(scores) <= game.max_return * game.score_per_unit + 1e-9).all(axis=1)
    cause = f"a seat wins or loses more than max_return, which is {game.max_return:g}"
    require(is_within, ended, "returns", "apply_action", cause)
    if game.is_zero_sum:
        is_even = (scores[:, : game.players].sum(axis=1) == 0) | (ended["player"] != FINISHED)
        cause = "the scores do not sum to zero; if they need not, set is_zero_sum = False"
        require(is_even, ended, "returns", "apply_action", cause)


def endless_game(game: AnyGame, state: Any) -> ContractError:
    cause = (
        f"a game has not ended after max_length, {game.max_length:,} moves; set player to FINISHED "
        "or CUT_OFF by then, or raise max_length"
    )
    return ContractError("endless", "apply_action", cause + shown(state))


def endless_chance(state: Any) -> ContractError:
    cause = f"{MAX_CHANCE_EVENTS:,} chance events follow one another, and none sets player"
    return ContractError("endless", "apply_chance", cause + shown(state))
