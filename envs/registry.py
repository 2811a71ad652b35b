"""Games by name."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from . import contract
from .adapters.registries import register_everywhere
from .compiling import dtype_of
from .game import AnyGame
from .specs.grammar import parse_spec
from .validation import InputError, SettingError, normal_name, unknown

_REQUIRED = (
    "legal_actions",
    "apply_action",
    "chance_outcomes",
    "chance_weight",
    "apply_chance",
    "conceal",
    "observe",
)


@dataclass(frozen=True)
class _Entry:
    game: type[AnyGame]
    defaults: dict[str, Any]


_entries: dict[str, _Entry] = {}


def register_game(game: type[AnyGame], name: str | None = None, **defaults: Any) -> None:
    """Make a game known under its own name, or a variant of it under another."""
    name = name or game.name
    if name in _entries and _entries[name] != _Entry(game, defaults):
        raise ValueError(f"a game named {name!r} is already registered")
    required = _REQUIRED + (("sample_worlds",) if game.hides_information else ())
    dtype = dtype_of(game.state_class)
    missing = [rule for rule in required if not getattr(contract, rule).supports(dtype)]
    if missing:
        raise ValueError(f"{name} registers no rule for: {', '.join(missing)}")
    if game.num_actions > contract.MAX_ACTIONS:
        raise ValueError(f"{name} has more than {contract.MAX_ACTIONS} actions")
    if name not in _entries:
        _entries[name] = _Entry(game, defaults)
        register_everywhere(name, game.version)


def game_names() -> list[str]:
    """The built-in games, those registered so far, and those of installed packages."""
    return sorted({*_entries, *entry_points(group="folkzoo.games").names})


def make_game(name: str | AnyGame, /, **options: Any) -> AnyGame:
    """The game for a name, or for a spec such as `senet:pieces=3`."""
    if not isinstance(name, str):
        if options:
            raise InputError("a Game object already has its options; pass its name to set others")
        return name
    name, inline = parse_spec(name)
    key, options = normal_name(name), inline | options
    if key not in _entries:
        for entry_point in entry_points(group="folkzoo.games", name=key):
            register_game(entry_point.load(), key)
    if key not in _entries:
        raise InputError(unknown("game", name, game_names()))
    entry, given = _entries[key], {normal_name(option) for option in options}
    game = entry.game(**{k: v for k, v in entry.defaults.items() if k not in given}, **options)
    for option, value in entry.defaults.items():
        if getattr(game.options, option) != value:
            raise SettingError(f"in {key} this is always {value}", (option,))
    return game
