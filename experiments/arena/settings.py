"""The `arena` section of a config."""

from typing import Annotated, Literal

from pydantic import Field

from folkzoo.envs.specs.objects import SpecField
from folkzoo.envs.validation import AnyCase, Real, Settings, Whole

MAX_ENTRANTS = 24

Deals = Annotated[Whole, Field(ge=2, le=10**10)]
Seating = Literal["auto", "alone", "pairs", "mixed"]


class ArenaSettings(Settings):
    agents: Annotated[tuple[SpecField, ...], Field(min_length=2, max_length=MAX_ENTRANTS)]
    """From 2 to 24 agent specs."""
    deals: Deals = 1000
    """How many deals to play; with `precision`, the fewest."""
    seating: Annotated[Seating, AnyCase] = "auto"
    """alone, pairs or mixed. auto is mixed if the agents just fill the table, and else alone."""
    precision: Annotated[Real, Field(gt=0)] | None = None
    """Play on until every agent's 95% interval is within this of its mean."""
    max_deals: Deals = 10_000_000
    """With `precision`, stop here whatever the intervals are."""
    records: bool = False
    """Keep every game in games.jsonl."""
