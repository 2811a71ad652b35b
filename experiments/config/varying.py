"""The sections of a config that vary its other keys: `sweep` and `tune`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from folkzoo.agents import Agent
from folkzoo.agents.learning.search_space import Range
from folkzoo.envs.validation import Count, Real, Settings, Whole, validated
from folkzoo.errors import SettingError
from folkzoo.specs import Spec

from .overrides import KeyPath, key_path

MAX_RUNS = 10_000
_SECTIONS = {("train",), ("evaluation",), ("arena",), ("game",), ("game", "options")}

Seed = Annotated[Whole, Field(ge=0)]


def objects_as_specs(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [objects_as_specs(item) for item in value]
    if isinstance(value, Mapping):
        return {objects_as_specs(key): objects_as_specs(item) for key, item in value.items()}
    return Spec.of(value) if callable(value) or isinstance(value, Agent) else value


def as_json(value: Any) -> Any:
    """With each section as a dict, and each spec as its text."""
    if isinstance(value, Settings):
        return {key: as_json(item) for key, item in value}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, Mapping):
        return {as_json(key): as_json(item) for key, item in value.items()}
    if isinstance(value, Spec):
        return str(value)
    return float(value) if isinstance(value, float) else value


GridValue = Annotated[
    Any, BeforeValidator(objects_as_specs), PlainSerializer(as_json, when_used="json")
]


def by_dotted_key(given: Any, above: str = "") -> Any:
    """`{train: {games: 8}}` is `{train.games: 8}`, and leaves the rest of `train` alone."""
    if not isinstance(given, Mapping):
        return given
    found: dict[str, Any] = {}
    for key, value in given.items():
        is_section = isinstance(value, Mapping) and key_path(f"{above}{key}") in _SECTIONS
        found |= by_dotted_key(value, f"{above}{key}.") if is_section else {f"{above}{key}": value}
    return found


ByDottedKey = Annotated[dict[str, GridValue], BeforeValidator(by_dotted_key)]


class SweepSettings(Settings):
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] | None = None
    """A run for each. Defaults to the config's `seed`."""
    grid: dict[str, Annotated[list[GridValue], Field(min_length=1)]] = Field(default_factory=dict)
    """Lists of values by dotted key. Every combination is run, up to 10,000 runs in all."""
    settings: list[ByDottedKey] = Field(default_factory=list)
    """Whole settings, each with values by dotted key. Each is run at every point of the grid."""

    @property
    def varied(self) -> list[KeyPath]:
        return [key_path(key) for keys in (self.grid, *self.settings) for key in keys]

    @model_validator(mode="after")
    def _is_sensible(self) -> Self:
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise SettingError("a seed is listed twice", ("seeds",))
        for setting in self.settings or [{}]:
            places = [("settings", key) for key in setting] + [("grid", key) for key in self.grid]
            paths = [key_path(key) for _, key in places]
            for place, path in zip(places, paths):
                if paths.count(path) > 1:
                    raise SettingError(
                        "this key is given twice, under two names or in two places", place
                    )
                if (path[:2] if path[0] == "game" else path[:1]) not in _SECTIONS - {("game",)}:
                    cause = "a sweep varies keys under game.options, train, evaluation or arena"
                    raise SettingError(cause, place)
        points = math.prod(map(len, self.grid.values())) * max(len(self.settings), 1)
        if (runs := len(self.seeds or [0]) * points) > MAX_RUNS:
            raise ValueError(f"{runs:,} runs are over the limit of {MAX_RUNS:,}")
        return self


class TuneSettings(Settings):
    trials: Annotated[Whole, Field(ge=1, le=MAX_RUNS)] = 20
    """How many settings to try. The first trial has the config's own."""
    space: ByDottedKey = Field(default_factory=dict)
    """Changes to the algorithm's search space, by dotted key under `train`.

    Each is a range such as `{low: 0.01, high: 1, log: true}`, a list of choices, or `null` to keep
    the config's value.
    """
    measure: str | None = None
    """What to improve: `margin`, `exact_loss`, `nash_conv` or an opponent.

    Defaults to the first of those three that is measured, or else to the last opponent.
    """
    seconds: Annotated[Real, Field(gt=0)] | None = None
    """Compare settings at equal time: each gets the `train.steps` that take about this long."""
    trial_share: Annotated[Real, Field(gt=0, le=1)] = 1.0
    """A trial trains for this share of the steps, or of the seconds. Finalists train for all."""
    prune: bool = True
    """From half way on, stop a trial whose curve is behind the median of the finished ones."""
    finalists: Count = 3
    """How many of the best trials are run again."""
    seeds: Annotated[Whole, Field(ge=1, le=100)] = 3
    """On how many fresh seeds each finalist is run."""

    @field_validator("space")
    @classmethod
    def _has_ranges_and_choices(cls, space: dict[str, Any]) -> dict[str, Any]:
        return checked_space(space)


def checked_space(space: Mapping[str, Any]) -> dict[str, Any]:
    """With each key under its usual name, and each value a `Range`, a list or `None`."""
    checked = {}
    for key, values in space.items():
        path = key_path(key)
        if path[0] != "train" or path[1:] in ((), ("steps",)):
            raise SettingError("only keys under train are tuned, and not its steps", (key,))
        if path == ("train", "algorithm"):
            raise SettingError("each algorithm has its own space, so tune one at a time", (key,))
        if (name := ".".join(path)) in checked:
            raise SettingError("this key is given twice", (key,))
        checked[name] = _range_or_choices(values, key)
    return checked


def _range_or_choices(values: Any, key: str) -> Any:
    if values is None or (isinstance(values, list) and values):
        return values
    if not isinstance(values, Mapping | Range):
        cause = "should be a range such as {low: 1, high: 8}, a list of choices, or null"
        raise SettingError(f"{cause}, not {values!r:.80}", (key,))
    try:
        return validated(Range, values)
    except SettingError as error:
        raise SettingError(error.cause, (key, *error.path)) from None
