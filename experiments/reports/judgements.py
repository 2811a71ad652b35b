"""Advice, reviews, grades and exploitability as tables."""

from folkzoo.files import printable

from ..analysis.advice import Advice
from ..analysis.opinions import Opinion
from ..analysis.review import JudgedDecision, Review, SeatReview, SeatReviewWithLuck
from ..exploit.results import BestResponse, Exploitability, LosingMove, LowerBound, SampledHands
from ..results import Grade, Loss
from .printing import print_table
from .wording import interval_text, nash_conv_text

_WORST_SHOWN = 10
_POSITIONS_SHOWN = 3
Rows = tuple[list[str], list[list[str]]]
"""The columns' names, and the cells."""


def holder_rows(advice: Advice | Opinion) -> Rows:
    seats = len(next(iter(advice.holders.values()), []))
    others = [seat for seat in range(seats) if seat != advice.seat]
    rows = [
        [card, *(percent_text(chances[seat]) for seat in others)]
        for card, chances in advice.holders.items()
    ]
    return ["card", *(f"player_{seat}" for seat in others)], rows


def percent_text(chance: float) -> str:
    """Rounding never turns a chance into a certainty."""
    if 0 < chance < 0.01 or 0.99 < chance < 1:
        return "<1%" if chance < 0.5 else ">99%"
    return f"{chance:.0%}"


def print_advice(advice: Advice) -> None:
    print(advice.position, end="\n\n")
    rows = [[move.name, interval_text(move)] for move in advice.moves]
    print_table(f"By {advice.agent}; ± is a 95% interval", ["move", advice.unit], rows)
    if advice.holders:
        print_table("Who probably holds each unseen card", *holder_rows(advice))
    for note in advice.notes:
        print(note)
    _print_transfer(advice.transferred_from)


def _print_transfer(trained_for: str | None) -> None:
    if trained_for is not None:
        print(printable(f"Its network is transferred from {trained_for}"))


def seat_rows(review: Review) -> Rows:
    has_luck = isinstance(review.seats[0], SeatReviewWithLuck)
    rows = [
        [f"player_{seat.player}", seat.agent, str(seat.decisions), _total_loss(seat), *_gains(seat)]
        for seat in review.seats
    ]
    return [
        "seat",
        "agent",
        "decisions",
        "total loss",
        "result",
        *["luck", "skill"] * has_luck,
    ], rows


def _total_loss(seat: SeatReview) -> str:
    error = round(seat.loss_error or 0, 3)
    return f"{seat.loss:.3f}" + f" ± {error:.3f}" * bool(error)


def _gains(seat: SeatReview) -> list[str]:
    more = [seat.luck, seat.skill] if isinstance(seat, SeatReviewWithLuck) else []
    return ["-" if gain is None else f"{gain:+.3f}" for gain in (seat.result, *more)]


def worst_mistakes(review: Review) -> list[JudgedDecision]:
    return [each for each in review.decisions if each.is_mistake][:_WORST_SHOWN]


def print_review(review: Review) -> None:
    title = f"{review.game}, in {review.unit}, as {review.judge_in_words} estimates it"
    print_table(title, *seat_rows(review))
    rows = [
        [
            str(row.step),
            f"player_{row.player}",
            row.labels[row.played],
            row.labels[row.best],
            f"{row.loss:.3f}",
        ]
        for row in worst_mistakes(review)
    ]
    if rows:
        print_table("The worst mistakes", ["move", "seat", "played", "better", "loss"], rows)
    else:
        print("No move is known to have lost anything.")
    if review.transferred_from:
        print(printable(f"The judge's network is transferred from {review.transferred_from}"))


def print_grade(grade: Grade) -> None:
    rows: list[tuple[str, Loss]] = [*((row.phase, row) for row in grade.phases), ("all", grade)]
    print_table(
        f"{grade.agent} in {grade.game}; ± is a 95% interval",
        ["phase", f"{grade.unit} lost per decision", "positions"],
        ([name, interval_text(row, signed=False), f"{row.positions:,}"] for name, row in rows),
    )
    print(f"The error of the solved values can move the loss by at most {grade.table_error:.2g}.")
    _print_transfer(grade.transferred_from)


def print_exploitability(measured: Exploitability) -> None:
    found, unit = measured.found, measured.unit
    print(printable(f"{measured.agent} in {measured.game}"))
    print(nash_conv_text(found, unit))
    print(printable(f"Method: {found.method}"))
    for note in measured.notes:
        print(printable(note))
    _print_transfer(measured.transferred_from)
    if measured.why_not_exact:
        print(printable(f"It is not exact because {measured.why_not_exact}."))
    if isinstance(found, BestResponse | SampledHands) and found.samples_per_state:
        print(f"Its policy is estimated from {found.samples_per_state} moves in each state.")
    if isinstance(found, LowerBound):
        _print_response(found, unit)
    if isinstance(found, LowerBound | SampledHands) and found.gains:
        rows = ([f"player_{seat}", interval_text(gain)] for seat, gain in enumerate(found.gains))
        print()
        print_table("Gain in each seat", ["seat", unit], rows)
    if isinstance(found, LowerBound) and found.worst_moves:
        _print_worst_moves(found.worst_moves, unit)


def _print_response(found: LowerBound, unit: str) -> None:
    if found.gain_per_seat:
        print(f"The responder gains {interval_text(found.gain_per_seat)} {unit} in a seat.")
    if found.cards:
        print(f"To repeat this exactly, pass --cards {found.cards} --deals {found.deals}.")
    if found.loss_per_decision:
        print(
            f"Win chance lost per decision: {interval_text(found.loss_per_decision, signed=False)}"
        )
        print(f"This allows for the table's values being wrong by {found.table_error:.2g}.")


def _print_worst_moves(moves: list[LosingMove], unit: str) -> None:
    if fields := moves[0].position:
        rows = (
            [f"{m.loss:.4f}", *map(str, (m.position or {}).values()), m.played, m.best]
            for m in moves
        )
        print()
        print_table("Worst moves", ["loss", *fields, "played", "best"], rows)
        return
    print("The decisions that give away most")
    for move in moves[:_POSITIONS_SHOWN]:
        cost = f"{move.loss:.3g} {unit}"
        print()
        print(printable(f"player_{move.seat} played {move.played}; {move.best} gains {cost} more"))
        print(*(f"  {printable(line)}" for line in str(move.text).splitlines()), sep="\n")
