"""Running every check on a game."""

from collections.abc import Iterator
from inspect import isfunction
from typing import Any
from weakref import WeakSet

import numpy as np

from folkzoo import __version__
from folkzoo.user_code import is_ours

from ..compiling import Rows
from ..compiling.cache import has_mark, leave_mark
from ..compiling.fingerprint import fingerprint
from ..compiling.records import users_rules_digest
from ..contract import MAX_DEAL_EVENTS, list_worlds, retrace
from ..game import AnyGame
from ..rows import concealed, observations, sampled_worlds, take_rows
from ..streams import make_streams, root_key
from ..world_history import past_of_deal
from . import hidden_cards
from .compiled_play import Positions, advance, positions
from .faults import ContractError, blaming, shown
from .uncompiled_play import UncompiledPlay, preferences

_DECISIONS_FOR_ODDS = 4  # later, the weights vary so much that the test is blind
_MORE_FOR_RARE_PAIRS = 6  # a seat that has shown out of a suit is rare among all positions
_WATCHED_GAMES = 300
_TEXTS = 100
_QUICK_GAMES, _QUICK_MOVES = 300, 300
_DECLARED = (
    "identity",
    "num_actions",
    "hides_information",
    "is_zero_sum",
    "max_length",
    "max_return",
    "observation_size",
)
_passed: set[str] = set()  # for a process whose cache cannot be written
_sound: WeakSet[AnyGame] = WeakSet()


def run_checks(game: AnyGame, games: int, moves: int, seed: int, *, is_quick: bool) -> None:
    """Raise a `ContractError` for the first fault. A quick run leaves out what takes many games."""
    rng = np.random.default_rng(root_key(seed, "check") % 2**64)
    _check_names(game)
    _compile(game)
    # Plain Python comes first: a fault that raises there could crash or hang compiled code.
    for events, last in UncompiledPlay(game, rng).play(moves):
        _check_same_when_compiled(game, events, last)
    hides_anything = _check_leaks(game, games if is_quick else max(games // 10, 3), rng)
    if hides_anything != game.hides_information and (hides_anything or not is_quick):
        does = "erases something" if hides_anything else "never erases anything"
        cause = f"it {does}, though hides_information is {game.hides_information}"
        raise ContractError("leak", "conceal", cause)
    _check_worlds(game, games, 0 if is_quick else _DECISIONS_FOR_ODDS, rng)
    _sound.add(game)


def require_sound(game: AnyGame) -> None:
    """Run the checks briefly on a user's game, unless it has passed them since its last edit."""
    if game not in _sound and game.has_users_rules:
        try:
            _check_once_per_edit(game)
        except ContractError as fault:
            cause = f"{fault.cause}\n{game} is refused until it passes `folkzoo check-game`"
            raise ContractError(fault.check, fault.rule, cause) from fault.__cause__
    _sound.add(game)


def _check_once_per_edit(game: AnyGame) -> None:
    rules = users_rules_digest(game.state_class)
    classes = [each for each in type(game).__mro__ if not is_ours(each.__module__)]
    methods = tuple(each for kind in classes for each in vars(kind).values() if isfunction(each))
    with blaming("set_up"):
        start = game.initial_state().tobytes()
    declared = [getattr(game, name) for name in _DECLARED]
    name = (
        f"checked-{fingerprint(methods, [game.state_class], __version__, rules, start, declared)}"
    )
    if name not in _passed and not has_mark(name):
        run_checks(game, _QUICK_GAMES, _QUICK_MOVES, seed=0, is_quick=True)
        leave_mark(name)
    _passed.add(name)


def _check_names(game: AnyGame) -> None:
    with blaming("action_name"):
        names = [game.action_name(action) for action in range(game.num_actions)]
    for name in names:
        if not isinstance(name, str) or names.count(name) > 1:
            raise ContractError(
                "names", "action_name", f"{name!r} is not text, or names two actions"
            )


def _compile(game: AnyGame) -> None:
    none, nothing = np.zeros(0, game.dtype), np.zeros(0, np.int64)
    with blaming("set_up"):
        game.initial_state()
    with blaming("its rules"):
        advance(none, make_streams(nothing), nothing)
        observations(game, none, nothing)
        sampled_worlds(none, 0, nothing, 1)
        concealed(none, 0)


def _check_same_when_compiled(game: AnyGame, events: list[int], last: Rows) -> None:
    state = game.new_state()
    for event in events:
        if event not in (state.legal_actions or dict(state.chance_outcomes)):
            break
        state.apply(event)
    if state.record.tobytes() != last.tobytes():
        cause = (
            f"the events {events} lead elsewhere when compiled; a rule must depend on its "
            "arguments alone, and keep its numbers within 64 bits"
        )
        raise ContractError("compile", "apply_action", cause + shown(last[0]))


def _check_leaks(game: AnyGame, games: int, rng: np.random.Generator) -> bool:
    """Returns whether anything was hidden."""
    hides_anything = False
    for pending in positions(game, preferences(game, games, rng), rng):
        for seat in range(game.players):
            hides_anything |= hidden_cards.check_observations(game, pending, seat)
    return hides_anything


def _check_worlds(game: AnyGame, games: int, for_odds: int, rng: np.random.Generator) -> None:
    """In games of uniformly random moves, whose odds are known. `for_odds` decisions test those."""
    weights = np.ones(games)
    for length, pending in enumerate(_uniform_play(game, games * game.hides_information, rng)):
        _check_sampling(game, pending, weights if length < for_odds else None, rng)
        if length < for_odds:
            weights[pending.games] *= np.bitwise_count(pending.legal)
    kept = _one_from_each(
        game, games * (_MORE_FOR_RARE_PAIRS if game.hides_information else 1), rng
    )
    for seat in range(game.players if len(kept) else 0):
        worlds = hidden_cards.fitting_worlds(game, kept, seat, rng)[0]
        hidden_cards.check_possible(game, kept, worlds)
        for row in range(seat, min(len(kept), _TEXTS), game.players):
            state, world = kept[row : row + 1], worlds[row : row + 1]
            hidden_cards.check_texts(game, state, world, seat)
            if list_worlds.supports(game.dtype):
                hidden_cards.check_listed(game, state, world, seat)
            _check_history(game, state, "history", "retrace")
            _check_history(game, world, "sampling", "sample_worlds")


def _uniform_play(game: AnyGame, games: int, rng: np.random.Generator) -> Iterator[Positions]:
    return positions(game, np.zeros((games, game.num_actions)), rng)


def _one_from_each(game: AnyGame, games: int, rng: np.random.Generator) -> Rows:
    kept = np.zeros(games, game.dtype)
    for length, pending in enumerate(_uniform_play(game, games, rng)):
        is_kept = rng.integers(length + 1, size=len(pending.games)) == 0
        kept[pending.games[is_kept]] = pending.states[is_kept]
    return take_rows(kept, np.flatnonzero(kept["seats"]))


def _check_sampling(
    game: AnyGame, pending: Positions, weights: Any, rng: np.random.Generator
) -> None:
    states = pending.states if weights is not None else pending.states[:_WATCHED_GAMES]
    for seat in range(game.players):
        worlds = hidden_cards.fitting_worlds(game, states, seat, rng)
        if weights is not None:
            hidden_cards.check_odds(game, states, worlds, weights[pending.games])


def _check_history(game: AnyGame, state: Rows, check: str, rule: str) -> None:
    with blaming("retrace"):
        events = np.zeros(MAX_DEAL_EVENTS, np.int8)
        size = retrace(state[0], events)  # in plain Python, which checks its bounds
        if size == 0 or past_of_deal(game, state) is not None:
            return
    cause = f"retrace gives {events[:size].tolist()}, which do not lead to this state"
    raise ContractError(check, rule, cause + shown(state[0]))
