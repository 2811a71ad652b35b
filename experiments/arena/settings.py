"""The `arena` section of a config."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from folkzoo.envs.validation import AnyCase, Real, Reasons, Settings, SpecField, Whole
from folkzoo.errors import SettingError
from folkzoo.specs import normal_name

MAX_ENTRANTS = 24
_MOST_DEALS_TO_ADJUST = 2000
_MAX_DEALS = 10_000_000
_FLAG = TypeAdapter(bool)

Deals = Annotated[Whole, Field(ge=2, le=10**10)]
Seating = Literal["auto", "alone", "teams", "pairs", "mixed"]


class ArenaSettings(Settings):
    """The keys of `arena`: who plays, how they are seated, and when to stop."""

    agents: Annotated[tuple[SpecField, ...], Field(min_length=2, max_length=MAX_ENTRANTS)]
    """From 2 to 24 agent specs."""
    deals: Deals = 1000
    """How many deals to play: a minimum with `precision`, and a maximum with `until_decided`."""
    seating: Annotated[Seating, AnyCase] = "auto"
    """alone, teams, pairs or mixed.

    auto is teams if the game has any, mixed if three or more agents fill the table, and else alone.
    """
    precision: Annotated[Real, Field(gt=0)] | None = None
    """Play on until every agent's 95% interval is within this of its mean."""
    until_decided: bool = False
    """Stop once, for every two agents, one is known to lead or they are within `tolerance`."""
    tolerance: Annotated[Real, Field(ge=0)] = 0.01
    """With `until_decided`, a difference that is too small to matter, in the game's unit."""
    max_deals: Deals | None = None
    """Stop here whatever the intervals are. By default `precision` stops at 10 million."""
    adjust: bool | None = None
    """Senet: also report results with the luck taken out. On by default for up to 2,000 deals."""
    table: str | None = None
    """A solved table, which `adjust` uses to measure luck in the positions that it covers."""
    records: bool = False
    """Keep every game in games.jsonl."""

    @model_validator(mode="before")
    @classmethod
    def _plays_until_decided(cls, given: Any) -> Any:
        keys = {normal_name(k): v for k, v in given.items()} if isinstance(given, Mapping) else {}
        with suppress(ValidationError):  # the field itself will say what is wrong
            if "deals" not in keys and _FLAG.validate_python(keys.get("until_decided", False)):
                return {**given, "deals": keys.get("max_deals") or _MAX_DEALS}
        return given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.until_decided and self.precision is not None:
            raise SettingError("choose this or until_decided, not both", ("precision",))
        if self.table is not None and self.adjust is False:
            raise SettingError("a table is only for adjusting, which is off", ("table",))
        return self

    _section: ClassVar = ("arena",)

    def idle_keys(self) -> Reasons:
        if not self.until_decided:
            yield "tolerance", "until_decided is off"

    @property
    def most_deals(self) -> int:
        """The number of deals at which the arena stops at the latest."""
        if self.precision is not None:
            return self.max_deals or max(self.deals, _MAX_DEALS)
        return min(self.deals, self.max_deals or self.deals)

    @property
    def wants_adjusting(self) -> bool:
        # With `until_decided`, the narrower intervals save more deals than they cost.
        return adjusts(self.adjust, self.table, 0 if self.until_decided else self.most_deals)


def adjusts(choice: bool | None, table: str | None, deals: int) -> bool:
    """Whether to adjust for luck: as `choice` says, or else only for few deals or with a table.

    Measuring a game's luck costs far more than playing it with fast agents.
    """
    return (deals <= _MOST_DEALS_TO_ADJUST or table is not None) if choice is None else choice
