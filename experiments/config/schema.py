"""Every key of a config."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from itertools import product
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from folkzoo.agents.learning.settings import TrainSettings
from folkzoo.envs import Game, game_names
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import is_known_by_name, load_game, named_if_openspiel
from folkzoo.envs.validation import (
    IdleKeys,
    Settings,
    SpecField,
    Whole,
    idle_keys_in,
    loader_in,
    validated,
)
from folkzoo.errors import InputError, SettingError
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name, spec_value
from folkzoo.user_code import is_ours

from ..arena.schedule import labels_for
from ..arena.settings import ArenaSettings
from ..compute.settings import ComputeSettings
from ..measures import EvaluationSettings
from .overrides import KeyPath, key_path, overlap, with_value
from .varying import Seed, SweepSettings, TuneSettings, as_json, objects_as_specs

FORMAT_VERSION = 3


def _checked_train_section(given: Any, info: ValidationInfo) -> TrainSettings:
    from folkzoo.agents.learning.algorithms import train_settings  # it imports torch

    return train_settings(given, loader_in(info), idle_keys_in(info))


TrainSection = Annotated[
    TrainSettings,
    PlainValidator(_checked_train_section),
    PlainSerializer(lambda train, info: train.model_dump(mode=info.mode)),
]


class GameSettings(Settings):
    name: SpecField
    """A name from `folkzoo list`, or the spec of your own game."""
    version: Whole | None = None
    """The version of the game's rules and observation. A run folder records it."""
    options: Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )
    """The options on the game's page."""

    def make(self, loader: Loader | None = None) -> AnyGame:
        """The game that this section describes."""
        spec, versioned = self.name, f"{self.name.keyword}_v{self.version}"
        if versioned in game_names():
            spec = Spec.of(versioned).with_settings(spec.settings)
        return load_game(spec, loader or Loader(), self.options)

    def _in_full(self, loader: Loader) -> "GameSettings":
        """With every option, and under a name by which another process finds the game."""
        try:
            game, spec = self.make(loader), self.name
        except SettingError as error:
            raise SettingError(error.cause, ("options", *error.path)) from None
        except InputError as error:
            raise SettingError(str(error), ("name",)) from None
        if self.version not in (None, game.version):
            raise SettingError(f"{game.name} has no version {self.version}", ("version",))
        is_code = spec.given is not None or ":" in spec.name
        if is_known_by_name(game) and (is_ours(type(game).__module__) or not is_code):
            return GameSettings(**game.identity)
        return GameSettings.model_validate(
            game.identity | {"name": Spec(spec.name, spec.name, {}, spec.given)}
        )


class Config(Settings):
    """A checked experiment, with a field for each section. `load_config` makes one."""

    version: Whole = FORMAT_VERSION
    """The version of the config format."""
    game: GameSettings
    seed: Seed = 0
    """Fixes every deal, throw, weight and random choice."""
    train: TrainSection | None = None
    evaluation: EvaluationSettings = EvaluationSettings()
    arena: ArenaSettings | None = None
    sweep: SweepSettings | None = None
    tune: TuneSettings | None = None
    compute: ComputeSettings = ComputeSettings()

    _points: list[tuple[str, list["Config"]]] | None = PrivateAttr(None)
    _for_other_points: dict[KeyPath, Any] = PrivateAttr(default_factory=dict)
    """In a sweep: keys of `train` that only some points of the grid take."""

    @model_validator(mode="before")
    @classmethod
    def _trains_by_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # A section with nothing under it reads as None.
        sections = ("train", "evaluation", "arena", "sweep", "tune", "compute")
        given = {k: v for k, v in given.items() if v is not None or normal_name(k) not in sections}
        has_job = any(normal_name(key) in ("train", "arena") for key in given)
        return given if has_job else {**given, "train": {}}

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this folkzoo reads config versions up to {FORMAT_VERSION}")
        return version

    @field_validator("game", mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        if isinstance(given, Game):
            return given.identity | {"name": type(given)}
        given = named_if_openspiel(given)
        return {"name": given} if isinstance(given, str | type | Spec) else given

    @field_validator("game")
    @classmethod
    def _with_every_option(cls, given: GameSettings, info: ValidationInfo) -> GameSettings:
        return given._in_full(loader_in(info))

    @model_validator(mode="after")
    def _is_consistent(self, info: ValidationInfo) -> Self:
        if self.tune is not None and (self.sweep is not None or self.train is None):
            raise SettingError("only a single training run is tuned: no sweep or arena", ("tune",))
        if self.train is None:
            reasons = [(key, "only training is evaluated") for key, _ in self.evaluation]
            with _within("evaluation"):
                evaluation = self.evaluation.without(lambda _: iter(reasons), idle_keys_in(info))
            return self.model_copy(update={"evaluation": evaluation})
        if self.arena is not None:
            raise SettingError("a config has a `train` section or an `arena`, not both", ("arena",))
        with _within("train"):
            game = self.game.make(loader_in(info))
            train = self.train.checked_for(game, idle_keys_in(info))
        varied = self.sweep.varied if self.sweep else []
        rules_vary = any(path[0] == "game" for path in varied)
        evaluation = self.evaluation.with_opponents_for(game, rules_vary=rules_vary)
        if evaluation.exploitability and game.hides_information:
            train = train.playing_mixed()
        may_mix = ("evaluation", "exploitability") in varied or (
            rules_vary and evaluation.exploitability
        )
        if may_mix and ("train", "algorithm") not in varied:  # as config.yaml has one value
            train = train.model_copy(update={"play_temperature": train.play_temperature})
        return self.model_copy(update={"evaluation": evaluation, "train": train})

    def sweep_points(self) -> list[tuple[str, list["Config"]]]:
        """For each point of the grid, its name and a config for each seed."""
        return self._points or checked_config(self.as_given(), Loader()).sweep_points()

    def as_given(self) -> dict[str, Any]:
        """Data from which an equal config is made, with its objects and without its defaults."""
        data = {key: value for key, value in self if key not in self._unused}
        for keys, value in self._for_other_points.items():
            data = with_value(data, keys, value)
        return data

    def resolved(self) -> dict[str, Any]:
        """Every key with its value, less the sections that this experiment does not use."""
        data = self.model_dump(mode="json", exclude=self._unused)
        if self.train and self.sweep and ("train", "algorithm") in self.sweep.varied:
            # Each algorithm has its own defaults, so only the runs themselves have them filled in.
            kept = {"algorithm", "steps", *self.train.model_fields_set}
            data["train"] = {key: value for key, value in data["train"].items() if key in kept}
        for keys, value in self._for_other_points.items():
            data = with_value(data, keys, as_json(objects_as_specs(value)))
        return data

    @property
    def _unused(self) -> set[str]:
        unused = {name for name, value in self if value is None}
        return unused | ({"evaluation"} if self.train is None else set())


@contextmanager
def _within(section: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise type(error)(error.cause, (section, *error.path)) from None


class Origin(Enum):
    """Where a config comes from, which decides what becomes of keys that have no effect."""

    WRITTEN = auto()
    """By the user, who can mend it. They are refused."""
    ACCEPTED = auto()
    """It ships, or has been loaded before. They are left out, unless an override set them."""
    STORED = auto()
    """By a run. Its grid also stays as it is, since the numbers of its runs follow from that."""


def checked_config(
    data: dict[str, Any],
    loader: Loader,
    origin: Origin = Origin.WRITTEN,
    overridden: Collection[KeyPath] = (),
) -> Config:
    """The config for this data. In a sweep, a key of `train` needs an effect at only one point."""

    def is_optional(keys: KeyPath) -> bool:
        return origin != Origin.WRITTEN and not any(overlap(keys, each) for each in overridden)

    config, idle = without_idle_keys(data, loader)
    for keys, each in idle.items():
        if not (is_optional(keys) or (config.sweep and keys[0] == "train")):
            raise each.error
    is_stored = origin == Origin.STORED
    if config.sweep is None:
        return config
    config._for_other_points = {
        keys: each.value for keys, each in idle.items() if keys[0] == "train"
    }
    points = list(_grid_points(config, loader))
    idle_everywhere = set.intersection(*(set(point.idle) for point in points))
    for keys in sorted(idle_everywhere):
        is_varied = keys in config.sweep.varied
        if not (is_stored if is_varied else is_optional(keys)):
            error = points[0].idle[keys].error
            raise SettingError(str(error), ("sweep", "grid")) if is_varied else error
        config._for_other_points.pop(keys, None)
    if not is_stored:
        _require_effect(config.sweep, points)
        _require_distinct(points)
    seeds = config.sweep.seeds or [config.seed]
    runs = [[point.config.model_copy(update={"seed": seed}) for seed in seeds] for point in points]
    # Two objects of one class have the same name.
    config._points = list(zip(labels_for([point.name for point in points]), runs))
    return config


class _Point(NamedTuple):
    name: str
    config: Config
    idle: IdleKeys


def without_idle_keys(data: dict[str, Any], loader: Loader) -> tuple[Config, IdleKeys]:
    """The config, and the keys that were left out of it since they have no effect."""
    idle: IdleKeys = {}
    return validated(Config, data, loader, idle), idle


def _grid_points(config: Config, loader: Loader) -> Iterator[_Point]:
    assert config.sweep is not None
    base = {key: value for key, value in config.as_given().items() if key != "sweep"}
    base["compute"] = {"workers": 1, "threads": config.compute.threads or 1}  # they share the cores
    for setting, *values in product(config.sweep.settings or [{}], *config.sweep.grid.values()):
        data, chosen = base, setting | dict(zip(config.sweep.grid, values))
        for key, value in chosen.items():
            data = with_value(data, key_path(key), value)
        try:
            point, idle = without_idle_keys(data, loader)
        except SettingError as error:
            raise SettingError(str(error), ("sweep", "settings" if setting else "grid")) from None
        name = ", ".join(f"{key}={spec_value(value)}" for key, value in chosen.items())
        yield _Point(name or "as configured", point, idle)


def _require_effect(sweep: SweepSettings, points: list[_Point]) -> None:
    """Each key of a whole setting must have an effect at some point of the grid."""
    for number, setting in enumerate(sweep.settings):
        each = len(points) // len(sweep.settings)
        own = points[number * each : (number + 1) * each]
        for keys in map(key_path, setting):
            if all(keys in point.idle for point in own):
                raise SettingError(str(own[0].idle[keys].error), ("sweep", "settings"))


def _require_distinct(points: list[_Point]) -> None:
    """Two points are the same if they differ only in keys that have no effect there."""
    firsts: dict[str, _Point] = {}
    for point in points:
        first = firsts.setdefault(json.dumps(point.config.resolved()), point)
        if first.name != point.name and (idle := first.idle | point.idle):
            cause = f"{first.name} and {point.name} would be the same run"
            raise SettingError(f"{cause}: {next(iter(idle.values())).error}", ("sweep", "grid"))
