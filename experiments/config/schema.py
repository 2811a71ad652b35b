"""Every key of a config."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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

from folkzoo.agents.heuristics import heuristic_action
from folkzoo.agents.learning.settings import TrainSettings, train_settings
from folkzoo.agents.networks.model_file import CHAMPION, champion_knows
from folkzoo.envs import Game, game_names
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import is_known_by_name, load_game, named_if_openspiel
from folkzoo.envs.validation import Settings, SpecField, Whole, loader_in, validated
from folkzoo.errors import InputError, NoEffectError, SettingError
from folkzoo.loader import Loader
from folkzoo.specs import Spec, normal_name, spec_value
from folkzoo.user_code import is_ours

from ..arena.schedule import labels_for
from ..arena.settings import ArenaSettings, Deals
from ..compute.settings import ComputeSettings
from .overrides import KeyPath, key_path, with_value, without_key
from .varying import Seed, SweepSettings, TuneSettings, as_json, objects_as_specs

FORMAT_VERSION = 3


TrainSection = Annotated[
    TrainSettings,
    PlainValidator(lambda given, info: train_settings(given, loader_in(info))),
    PlainSerializer(lambda train, info: train.model_dump(mode=info.mode)),
]


class _NoSuchVersionError(InputError):
    pass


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
        game, spec = self.make(loader), self.name
        if self.version not in (None, game.version):
            raise _NoSuchVersionError(f"{game.name} has no version {self.version}")
        is_code = spec.given is not None or ":" in spec.name
        if is_known_by_name(game) and (is_ours(type(game).__module__) or not is_code):
            return GameSettings(**game.identity)
        return GameSettings.model_validate(
            game.identity | {"name": Spec(spec.name, spec.name, {}, spec.given)}
        )


class EvaluationSettings(Settings):
    opponents: tuple[SpecField, ...] = (Spec.of("random"), Spec.of("heuristic"))
    """Agent specs. The trained agent plays alone against a table of each, in every seat.

    The default has `heuristic` only if the game has one. In a card game it also has `champion`, if
    one ships for the rules.
    """
    margin_over: SpecField | None = None
    """Measure the margin over this agent too, at each point of the curve and at the end."""
    deals: Deals = 10_000
    """Deals for the final results."""
    curve_points: Annotated[Whole, Field(ge=0, le=1000)] = 10
    """How often the agent is measured during training, for the learning curve. 0 draws none."""
    curve_deals: Deals = 1000
    """Deals for each of those points. Training, the curve and the results share no deals."""
    adjust: bool | None = None
    """Senet: also report luck-adjusted results. On by default with a table or up to 2,000 deals."""
    table: str | None = None
    """A solved table, to measure the luck for `adjust` and to draw positions for `grade`."""
    grade: bool = False
    """Senet: measure the exact loss per decision too, at each point of the curve and at the end."""
    exploitability: bool = False
    """Measure NashConv too, at each point of the curve and at the end. Exact in small games."""
    exploit_deals: Deals | None = None
    """Sample this many deals for NashConv. Defaults to none in a small game, and else to 100."""
    exploit_cards: Annotated[Whole, Field(ge=1)] | None = None
    """Bound NashConv from this many cards in hand. Defaults to 3, unless the game is small."""
    snapshot_deals: Annotated[Whole, Field(ge=0)] = 200
    """Deals for each pairing of up to 8 snapshots, which rates the run over time. 0 skips it."""

    @model_validator(mode="after")
    def _measures_what_it_sets(self) -> Self:
        for key in () if self.exploitability else ("exploit_deals", "exploit_cards"):
            self.refuse_if_changed(key, "exploitability is not measured")
        if not self.curve_points:
            self.refuse_if_changed("curve_deals", "there is no curve")
        return self

    def _with_opponents_for(self, game: AnyGame, *, rules_vary: bool) -> "EvaluationSettings":
        """With the default `opponents` of this game, unless they were given."""
        if "opponents" in self.model_fields_set:
            return self
        names = ["random", *["heuristic"] * heuristic_action.supports(game.dtype)]
        names += [CHAMPION] * (game.hides_information and not rules_vary and champion_knows(game))
        # They stay a default, which follows a later change of the game, unless a sweep shares them.
        given = self.model_fields_set | ({"opponents"} if rules_vary else set())
        return self.model_construct(given, **dict(self) | {"opponents": tuple(map(Spec.of, names))})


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
        try:
            return given._in_full(loader_in(info))
        except _NoSuchVersionError as error:
            raise SettingError(str(error), ("version",)) from None
        except SettingError as error:
            raise SettingError(error.cause, ("options", *error.path)) from None
        except InputError as error:
            raise SettingError(str(error), ("name",)) from None

    @model_validator(mode="after")
    def _is_consistent(self, info: ValidationInfo) -> Self:
        if self.tune is not None and (self.sweep is not None or self.train is None):
            raise SettingError("only a single training run is tuned: no sweep or arena", ("tune",))
        if self.train is None:
            for key in self.evaluation.model_fields_set:
                with _within("evaluation"):
                    self.evaluation.refuse_if_changed(key, "only training is evaluated")
        elif self.arena is not None:
            raise SettingError("a config has a `train` section or an `arena`, not both", ("arena",))
        else:
            with _within("train"):
                self.train._check_for(game := self.game.make(loader_in(info)))
            varied = self.sweep.varied if self.sweep else []
            rules_vary = any(path[0] == "game" for path in varied)
            evaluation = self.evaluation._with_opponents_for(game, rules_vary=rules_vary)
            train = self.train
            if evaluation.exploitability and game.hides_information:
                train = train._playing_mixed()
            may_differ = (rules_vary and evaluation.exploitability) or (
                "evaluation",
                "exploitability",
            ) in varied
            if may_differ and ("train", "algorithm") not in varied:  # as config.yaml has one value
                train = train.model_copy(update={"play_temperature": train.play_temperature})
            return self.model_copy(update={"evaluation": evaluation, "train": train})
        return self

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


def checked_config(
    data: dict[str, Any],
    loader: Loader,
    is_optional: Callable[[KeyPath], bool] = lambda keys: False,
    *,
    is_stored: bool = False,
) -> Config:
    """A key that would have no effect is refused, or left out if it `is_optional`.

    In a sweep, a key of `train` needs to have an effect at only one point of the grid. A grid
    that `is_stored` stays as it was accepted, since the numbers of its runs follow from it.
    """
    is_sweep = any(normal_name(key) == "sweep" and data[key] for key in data)
    config, idle = without_idle_keys(
        data, loader, lambda keys: is_optional(keys) or (is_sweep and keys[0] == "train")
    )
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


class _IdleKey(NamedTuple):
    """One that would have no effect."""

    value: Any
    error: NoEffectError


class _Point(NamedTuple):
    name: str
    config: Config
    idle: dict[KeyPath, _IdleKey]


def without_idle_keys(
    data: dict[str, Any], loader: Loader, may_leave_out: Callable[[KeyPath], bool]
) -> tuple[Config, dict[KeyPath, _IdleKey]]:
    idle: dict[KeyPath, _IdleKey] = {}
    while True:
        try:
            return validated(Config, data, loader), idle
        except NoEffectError as error:
            if not may_leave_out(keys := tuple(map(normal_name, error.path))):
                raise
            data, value = without_key(data, keys)
            idle[keys] = _IdleKey(value, error)


def _grid_points(config: Config, loader: Loader) -> Iterator[_Point]:
    assert config.sweep is not None
    base = {key: value for key, value in config.as_given().items() if key != "sweep"}
    base["compute"] = {"workers": 1, "threads": config.compute.threads or 1}  # they share the cores
    for setting, *values in product(config.sweep.settings or [{}], *config.sweep.grid.values()):
        data, chosen = base, setting | dict(zip(config.sweep.grid, values))
        for key, value in chosen.items():
            data = with_value(data, key_path(key), value)
        try:
            point, idle = without_idle_keys(data, loader, lambda keys: True)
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
