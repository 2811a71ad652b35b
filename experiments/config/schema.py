"""Every key of a config."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from folkzoo.agents.learning.settings import TrainSettings
from folkzoo.envs import InputError, make_game
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import SettingError, Settings, Whole

from ..arena.settings import ArenaSettings, Deals
from ..workers import ComputeSettings

FORMAT_VERSION = 1


class GameSettings(Settings):
    name: str
    """A name from `folkzoo list`."""
    version: Whole | None = None
    """The version of the game's rules and observation. A run folder records it."""
    options: Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )
    """The options on the game's page."""

    def make(self) -> AnyGame:
        return make_game(self.name, **self.options)


class EvaluationSettings(Settings):
    opponents: tuple[str, ...] = ("random", "heuristic")
    """Agent specs. The trained agent plays alone against a table of each, in every seat."""
    deals: Deals = 10_000
    """Deals for the final results."""
    curve_points: Annotated[Whole, Field(ge=1, le=1000)] = 10
    """How often the agent is measured during training, for the learning curve."""
    curve_deals: Deals = 1000
    """Deals for each of those points. Training, the curve and the results share no deals."""


class Config(Settings):
    version: Whole = FORMAT_VERSION
    """The version of the config format."""
    game: GameSettings
    seed: Annotated[Whole, Field(ge=0)] = 0
    """Fixes every deal, throw, weight and random choice."""
    train: TrainSettings | None = None
    evaluation: EvaluationSettings = EvaluationSettings()
    arena: ArenaSettings | None = None
    compute: ComputeSettings = ComputeSettings()

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if not 1 <= version <= FORMAT_VERSION:
            raise ValueError(f"this folkzoo reads config versions up to {FORMAT_VERSION}")
        return version

    @field_validator("game", mode="before")
    @classmethod
    def _from_spec(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("game")
    @classmethod
    def _with_every_option(cls, given: GameSettings) -> GameSettings:
        try:
            game = given.make()
        except SettingError as error:
            raise SettingError(error.cause, ("options", *error.path)) from None
        except InputError as error:
            raise SettingError(str(error), ("name",)) from None
        if given.version not in (None, game.version):
            raise SettingError(f"{game.name} has no version {given.version}", ("version",))
        return GameSettings(**game.identity)

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if (self.train is None) == (self.arena is None):
            raise SettingError("a config needs either a `train` section or an `arena` section")
        return self

    def resolved(self) -> dict[str, Any]:
        """Every key with its value, less the sections that this experiment does not use."""
        unused = {name for name, value in self if value is None}
        unused |= {"evaluation"} if self.train is None else set()
        return self.model_dump(mode="json", exclude=unused)
