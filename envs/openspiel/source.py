"""Loading an OpenSpiel game by its name, and refusing at once what cannot become one of ours."""

import random
from typing import Any

from folkzoo.errors import InputError, unknown

from ..contract import MAX_ACTIONS, MAX_DEAL_EVENTS, MAX_SEATS

MAX_NODES = 1_000_000
TOO_LARGE = f"its tree has over {MAX_NODES:,} nodes"
TOO_LONG = f"a game can have over {MAX_DEAL_EVENTS} moves and chance events"

_PATHS = 1000
_MARGIN = 1.5  # for the error of the estimated size; the walk then counts exactly


class UnfitError(InputError):
    """Why an OpenSpiel game cannot be loaded."""


def load_source(name: str) -> Any:
    """The `pyspiel.Game` for a string such as `kuhn_poker(players=3)`."""
    pyspiel = _pyspiel()
    short_name = name.partition("(")[0]
    if short_name not in pyspiel.registered_names():
        raise InputError(unknown("OpenSpiel game", short_name, pyspiel.registered_names()))
    try:
        return pyspiel.load_game(name)
    except (pyspiel.SpielError, IndexError, ValueError) as error:
        raise InputError(f"OpenSpiel cannot load {name}: {str(error).splitlines()[0]}") from None


def shortest_name(source: Any) -> str:
    """The game's string without the parameters that are at their defaults."""
    return str(_pyspiel().game_parameters_to_string(_chosen_parameters(source))).removesuffix("()")


def _chosen_parameters(source: Any) -> dict[str, Any]:
    kind, chosen = source.get_type(), {}
    for key, value in source.get_parameters().items():
        if isinstance(value, dict):  # a game that this one wraps
            inner = load_source(_pyspiel().game_parameters_to_string(value))
            chosen[key] = _chosen_parameters(inner)
        elif kind.parameter_specification.get(key, value) != value:
            chosen[key] = value
    return {**chosen, "name": kind.short_name}


def hides_information(source: Any) -> bool:
    kind = source.get_type()
    return bool(kind.information != kind.Information.PERFECT_INFORMATION)


def require_fit(source: Any) -> None:
    """Raise an `UnfitError` for all that can be seen without walking the tree."""
    kind = source.get_type()
    if kind.dynamics == kind.Dynamics.SIMULTANEOUS:
        wrapped = f"turn_based_simultaneous_game(game={source})"
        raise UnfitError(f"its seats move at the same time; try {wrapped}")
    if kind.dynamics != kind.Dynamics.SEQUENTIAL:
        raise UnfitError("it is not played in turns")
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise UnfitError("it does not state the odds of its chance events")
    if hides_information(source) and not kind.provides_information_state_string:
        raise UnfitError("it hides information, and does not say what a seat knows")
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise UnfitError("it has no tensor for a network to read")
    for what, number, most in (
        ("seats", source.num_players(), MAX_SEATS),
        ("actions", source.num_distinct_actions(), MAX_ACTIONS),
        ("chance outcomes", source.max_chance_outcomes(), MAX_ACTIONS),
    ):
        if number > most:
            raise UnfitError(f"it has {number:,} {what}, and the limit is {most}")
    _require_small(source)


def _require_small(source: Any) -> None:
    """Estimate the tree's size from random paths, by Knuth's method."""
    rng, estimate = random.Random(0), 0.0
    for _ in range(_PATHS):
        state, width, depth = source.new_initial_state(), 1, 0
        while events := state.legal_actions():
            width, depth = width * len(events), depth + 1
            estimate += width / _PATHS
            if estimate > _MARGIN * MAX_NODES or depth > MAX_DEAL_EVENTS:
                raise UnfitError(TOO_LONG if depth > MAX_DEAL_EVENTS else TOO_LARGE)
            state.apply_action(rng.choice(events))


def _pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel's games need OpenSpiel: pip install open_spiel") from None
    return pyspiel
