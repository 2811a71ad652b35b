"""Games by name, by version and by spec."""

import re
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from . import contract
from .adapters.registries import register_everywhere
from .compiling import dtype_of
from .game import AnyGame, Game
from .specs.grammar import parse_spec
from .specs.job import pinned
from .specs.objects import Spec, as_spec, code_of, target_of
from .specs.source_files import FAILURES, describe_failure
from .specs.user_code import name_of, split_code_name
from .validation import InputError, SettingError, normal_name, unknown

GameLike = str | AnyGame | type[AnyGame]
"""A name or a spec, a game, or its class."""

_REQUIRED_RULES = (
    "legal_actions",
    "apply_action",
    "chance_outcomes",
    "chance_weight",
    "apply_chance",
    "conceal",
    "observe",
)
_REQUIRED_ATTRIBUTES = ("name", "options_class", "state_class", "num_actions", "hides_information")


class MissingRuleError(InputError):
    """A game lacks a part of the contract."""


@dataclass(frozen=True)
class _Entry:
    game_class: type[AnyGame]
    defaults: dict[str, Any]


_entries: dict[str, dict[int, _Entry]] = {}
_made_from_code: dict[str, type[AnyGame]] = {}


def register_game(game: type[AnyGame], name: str | None = None, **defaults: Any) -> None:
    """Make a game known under its own name, or under another with some options fixed.

    Each `version` stands beside the others, as `NAME_v1` and so on. A class that is defined again,
    as when a notebook's cell is run twice, takes the place of the old one.
    """
    name = normal_name(name or game.name)
    old = _entries.get(name, {}).get(game.version)
    if old and (name_of(old.game_class), old.defaults) != (name_of(game), defaults):
        raise InputError(
            f"a game named {name!r} is already registered; give this one another name or version"
        )
    _require_whole(game)
    _entries.setdefault(name, {})[game.version] = _Entry(game, defaults)
    if old is None:
        register_everywhere(name, game.version)


def game_names() -> list[str]:
    """The built-in games, those registered so far, and those of installed packages.

    A plain name means a game's lowest version. Later ones are listed as `NAME_v1` and so on.
    """
    later = (f"{name}_v{v}" for name, versions in _entries.items() for v in sorted(versions)[1:])
    return sorted({*_entries, *later, *entry_points(group="folkzoo.games").names})


def make_game(name: GameLike, /, **options: Any) -> AnyGame:
    """The game for a name, a spec such as `senet:pieces=3` or `whist.py:Whist`, or a class.

    The keywords are its options. A game that is passed in is returned as it is.
    """
    if isinstance(name, Game):
        if options:
            raise InputError("a Game object already has its options; pass its name to set others")
        target_of(as_spec(type(name)))  # so that the job sends its class to workers
        return name
    spec = as_spec(name)
    key, inline = parse_spec(spec)
    options, given = inline | options, {normal_name(option) for option in inline | options}
    entry = None if isinstance(spec, Spec) else _registered(key)
    entry = entry or _Entry(_users_class(spec), {})
    try:
        game = entry.game_class(
            **{k: v for k, v in entry.defaults.items() if k not in given}, **options
        )
        players = game.players
    except InputError:
        raise
    except FAILURES as error:
        raise InputError(f"game {key} could not be built: {describe_failure(error)}") from error
    if not 1 <= players <= contract.MAX_SEATS:
        raise InputError(f"a game has from 1 to {contract.MAX_SEATS} seats; {key} has {players}")
    for option, value in entry.defaults.items():
        if getattr(game.options, option) != value:
            raise SettingError(f"in {key} this is always {value}", (option,))
    return game


def is_known_by_name(game: AnyGame) -> bool:
    """Whether its own name and version lead to its class, so that a file needs no more."""
    entry = _registered(f"{game.name}_v{game.version}")
    return entry is not None and entry.game_class is type(game)


def stored_game(identity: dict[str, Any], source: str | None, *, trust: bool) -> AnyGame:
    """The game that a file names. Its `source` is imported only with `trust`."""
    name, options = f"{identity['name']}_v{identity['version']}", identity["options"]
    entry = _registered(name)
    if entry is not None and source in (None, name_of(entry.game_class)):
        return make_game(name, **options)
    if source is not None and (trust or source in _made_from_code):
        return make_game(source if trust else _made_from_code[source], **options)
    if source is None:
        raise InputError(unknown("game", name, game_names()))
    raise InputError(
        f"its game needs the code in {source!r}; to run that, pass --trust or trust=True"
    )


def _registered(name: str) -> _Entry | None:
    def find() -> _Entry | None:
        key = normal_name(name)
        versioned = re.fullmatch(r"(.+)_v(\d+)", key)
        if key not in _entries:
            for entry_point in entry_points(group="folkzoo.games", name=key):
                register_game(entry_point.load(), key)
        if key in _entries:
            return _entries[key][min(_entries[key])]
        if versioned and _registered(versioned[1]):
            return _entries.get(versioned[1], {}).get(int(versioned[2]))
        return None

    return pinned(("game", normal_name(name)), find)


def _users_class(spec: str) -> type[AnyGame]:
    name = parse_spec(spec)[0]
    if not isinstance(spec, Spec) and (":" not in name or split_code_name(name) is None):
        raise InputError(f"{unknown('game', name, game_names())}, or file.py:Class")
    found = code_of(spec)
    if not (isinstance(found, type) and issubclass(found, Game)):
        raise InputError(f"{name} is not a subclass of Game")
    _require_whole(found)
    _made_from_code[name_of(found)] = found
    return found


def _require_whole(game: type[AnyGame]) -> None:
    lacking = [name for name in _REQUIRED_ATTRIBUTES if not hasattr(game, name)]
    if lacking := [*lacking, *sorted(game.__abstractmethods__)]:
        raise MissingRuleError(f"{game.__name__} must define {', '.join(lacking)}")
    required = _REQUIRED_RULES + (("sample_worlds",) if game.hides_information else ())
    dtype = dtype_of(game.state_class)
    if missing := [rule for rule in required if not getattr(contract, rule).supports(dtype)]:
        raise MissingRuleError(f"{game.name} registers no rule for: {', '.join(missing)}")
    if game.num_actions > contract.MAX_ACTIONS:
        raise InputError(f"{game.name} has more than {contract.MAX_ACTIONS} actions")
