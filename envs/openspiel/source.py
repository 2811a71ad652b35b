"""Loading an OpenSpiel game by its name, and refusing at once what cannot become one of ours."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from folkzoo.errors import InputError, unknown

from ..contract import MAX_ACTIONS, MAX_DEAL_EVENTS, MAX_SEATS

MAX_NODES = 1_000_000

_TOO_LARGE = f"its tree has over {MAX_NODES:,} nodes"
_TOO_LONG = f"a game can have over {MAX_DEAL_EVENTS} moves and chance events"
_TENSORS = "information_state_tensor", "observation_tensor"
_PATHS, _COMPARED_PATHS = 1000, 200
_MARGIN = 1.5  # for the error of the estimated size


class UnfitError(Exception):
    """Why an OpenSpiel game cannot be loaded."""


@contextmanager
def refusing_unfit(name: str) -> Iterator[None]:
    """Turn an `UnfitError`, or an error of OpenSpiel's, into a refusal that names the game."""
    try:
        yield
    except (UnfitError, _pyspiel().SpielError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"OpenSpiel's {name} cannot be used: {cause}") from None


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
    kind, to_string = source.get_type(), _pyspiel().game_parameters_to_string
    chosen = source.get_parameters() | {"name": kind.short_name}
    for key, value in chosen.items():
        if isinstance(value, dict):  # a game that this one wraps
            chosen[key] = _chosen_parameters(load_source(to_string(value)))
    defaults = kind.parameter_specification
    short = {key: value for key, value in chosen.items() if defaults.get(key) != value}
    # A listed default need not be the real one: Hex's number of rows defaults to its board size.
    loaded = load_source(to_string(short)).get_parameters()
    return {key: v for key, v in chosen.items() if key in short or loaded.get(key, v) != v}


def name_of_object(given: Any) -> str:
    """The name that loads this `pyspiel.Game`. It raises if the name gives another game."""
    with refusing_unfit(str(given)):
        sample = _sample_of_play(given)
    try:
        named = load_source(str(given))
        with refusing_unfit(str(given)):
            if type(named) is type(given) and _sample_of_play(named) == sample:
                return str(given)
        cause = "that name loads another game"
    except InputError as error:
        cause = str(error)
    raise InputError(
        f"workers and stored files know a pyspiel.Game only by its name, {given}, and {cause}. "
        "Give it a name of its own with pyspiel.register_game, or save it as an .efg file and "
        "load efg_game(filename=PATH)"
    )


def _sample_of_play(source: Any) -> list[Any]:
    """All that our tables would hold of the nodes along some fixed random paths."""
    require_fit(source)
    kind, seen = source.get_type(), []
    for state in _random_paths(source, _COMPARED_PATHS):
        seen.append((state.current_player(), state.legal_actions(), state.returns()))
        if state.is_chance_node():
            seen.append(state.chance_outcomes())
        elif not state.is_terminal():
            for part in ("information_state_string", *_TENSORS):
                if getattr(kind, f"provides_{part}"):
                    seen.append(getattr(state, part)())
    return seen


def is_built_in(source: Any) -> bool:
    """Whether OpenSpiel's C++ has all of its rules: no Python class, file or wrapped game does."""
    parameters = source.get_parameters()
    is_wrapper = any(isinstance(each, dict) for each in parameters.values())
    reads_a_file = any("file" in name for name in parameters)
    return type(source).__module__.startswith("pyspiel") and not (is_wrapper or reads_a_file)


def pyspiel_stamp() -> tuple[int, int]:
    """What tells one build of OpenSpiel from another, even under one version number."""
    library = Path(_pyspiel().__file__).stat()
    return library.st_size, library.st_mtime_ns


def hides_information(source: Any) -> bool:
    kind = source.get_type()
    return bool(kind.information != kind.Information.PERFECT_INFORMATION)


def describes_only_movers(source: Any) -> bool:
    """Whether it comes from an `.efg` file, which says what a seat knows only when that moves.

    Asked about another seat, OpenSpiel gives the mover's information state, which is a secret.
    """
    return "efg_game(" in str(source)


def require_fit(source: Any) -> None:
    """Raise an `UnfitError` for all that its type and its sizes show."""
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


def require_small(source: Any) -> None:
    """Raise an `UnfitError` if the tree is too large or too deep, before any of it is stored."""
    # Knuth's estimate from random paths settles most cases at once.
    estimate, width = 0.0, 1
    for state in _random_paths(source, _PATHS):
        width = 1 if state.is_terminal() else width * len(state.legal_actions())
        estimate += width / _PATHS
        if estimate > _MARGIN * MAX_NODES:
            raise UnfitError(_TOO_LARGE)
    nodes, waiting = 1, [(source.new_initial_state(), 0)]
    while waiting:
        state, depth = waiting.pop()
        for event in state.legal_actions():
            nodes += 1
            if nodes > MAX_NODES or depth == MAX_DEAL_EVENTS:
                raise UnfitError(_TOO_LARGE if nodes > MAX_NODES else _TOO_LONG)
            waiting.append((state.child(event), depth + 1))


def _random_paths(source: Any, paths: int) -> Iterator[Any]:
    """Each state along so many paths, the same in every call. All events are equally likely."""
    rng = random.Random(0)
    for _ in range(paths):
        state = source.new_initial_state()
        for _ in range(MAX_DEAL_EVENTS + 1):
            yield state
            if state.is_terminal():
                break
            if not (events := state.legal_actions()):
                raise UnfitError("a game can come to a stop without being over")
            state.apply_action(rng.choice(events))
        else:
            raise UnfitError(_TOO_LONG)


def _pyspiel() -> Any:
    try:
        import pyspiel
    except ImportError:
        raise InputError("OpenSpiel's games need OpenSpiel: pip install open_spiel") from None
    return pyspiel
