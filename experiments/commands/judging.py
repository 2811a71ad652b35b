"""Commands that judge moves."""

from pathlib import Path
from typing import Annotated

import typer

from .shared import (
    AsJson,
    GameNumber,
    GameSpec,
    Records,
    Seed,
    SolvedTable,
    Trust,
    show,
)

Judge = Annotated[str | None, typer.Option(help="Who judges. Default: the champion with search.")]


def advise(
    game: GameSpec,
    seat: Annotated[int | None, typer.Option(help="Your seat. Default: 0.")] = None,
    dealer: Annotated[int | None, typer.Option(help="Default: the seat before yours.")] = None,
    hand: Annotated[str | None, typer.Option(help="As it was dealt, or as it is now.")] = None,
    history: Annotated[
        str | None, typer.Option(help="Every move from the cut on; ? for a card given unseen.")
    ] = None,
    deal: Annotated[int | None, typer.Option(help="Which deal of the match, from 1.")] = None,
    turned: Annotated[str | None, typer.Option(help="The card that was turned up.")] = None,
    passing: Annotated[str | None, typer.Option(help="none, left, across or right.")] = None,
    passed: Annotated[str | None, typer.Option(help="What you passed on or laid away.")] = None,
    received: Annotated[str | None, typer.Option(help="What you got, or a shown kitty.")] = None,
    holder: Annotated[int | None, typer.Option(help="Who had the card that a Mord called.")] = None,
    open_hand: Annotated[str | None, typer.Option(help="What a Herrenbettel shows.")] = None,
    mine: Annotated[str | None, typer.Option(help="Senet: the squares of your pieces.")] = None,
    theirs: Annotated[str | None, typer.Option(help="Senet: those of the other side.")] = None,
    throw: Annotated[int | None, typer.Option(help="Senet: your throw.")] = None,
    other_misses_turn: Annotated[
        bool, typer.Option("--other-misses-turn", help="Senet: the other side owes a turn.")
    ] = False,
    agent: Judge = None,
    table: SolvedTable = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Value each move of a position, from what you can see of it."""
    from ..analysis import advice
    from ..progress import progress_bar
    from ..reports.judgements import print_advice

    told = {"seat": seat, "dealer": dealer, "hand": hand, "history": history, "deal": deal}
    told |= {"holder": holder, "open_hand": open_hand, "mine": mine, "theirs": theirs}
    told |= {"passing": passing, "passed": passed, "received": received}
    told |= {"turned": turned, "throw": throw, "other_misses_turn": other_misses_turn or None}
    given = {key: value for key, value in told.items() if value is not None}
    with progress_bar("Thinking"):
        found = advice.advice_for(game, given, agent, table, seed)
    show(found, as_json, print_advice)


def review(
    records: Records,
    game: GameNumber = 1,
    seat: Annotated[int | None, typer.Option(min=0, help="Judge only this seat.")] = None,
    agent: Judge = None,
    table: SolvedTable = None,
    seed: Seed = 0,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Judge each decision of a recorded game, worst mistakes first."""
    from ..analysis.review import review_of
    from ..progress import progress_bar
    from ..records.files import game_numbered
    from ..reports.judgements import print_review

    record = game_numbered(records, game, trust=trust)[0]
    with progress_bar("Reviewing") as report:
        found = review_of(record, seat, agent, table, seed, report)
    show(found, as_json, print_review)


def grade(
    game: GameSpec,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    table: Annotated[Path | None, typer.Option(help="Draw positions from this table.")] = None,
    positions: Annotated[
        int | None, typer.Option(min=1, help="The most positions to grade.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Give an agent's exact loss per decision in Senet, on solved positions."""
    from ..analysis.grading import grade_spec
    from ..progress import progress_bar
    from ..reports.judgements import print_grade

    with progress_bar("Grading") as report:
        found = grade_spec(game, agent, table, positions, seed, report)
    show(found, as_json, print_grade)
