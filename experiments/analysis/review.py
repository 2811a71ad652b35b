"""Judging each decision of a recorded game, from what its seat knew."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent, Analysis
from folkzoo.agents.referee import MoveError
from folkzoo.agents.registry import AgentLike
from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError

from ..progress import Report, silent
from ..records.files import RecordedGame
from ..results import Result
from .advice import move_values
from .advisers import Advisers, in_words, stake_of

WORLDS = 200
_LEAST_MISTAKE = 0.005  # a smaller loss would be shown as 0.00
_CLEAR = 2.0  # standard errors


class JudgedDecision(Result):
    step: int
    """The move's number, from 1."""
    player: int
    played: str
    best: str
    loss: float
    error: float
    """The standard error of the loss, from the judge's sampling."""
    is_mistake: bool
    """Whether the loss is large enough to show, and clear of its own error and of a table's."""
    labels: dict[str, str]
    values: dict[str, float]


class SeatReview(Result):
    player: int
    agent: str
    result: float
    decisions: int
    loss: float
    loss_error: float | None = None


class SeatReviewWithLuck(SeatReview):
    skill: float
    """What the other side's decisions lost, less what this seat's did."""
    luck: float | None
    """The rest of the result, if the game was finished."""


class Review(Result):
    game: str
    judge: str
    judge_in_words: str
    transferred_from: str | None = None
    table_error: float | None = None
    unit: str
    seats: list[SeatReview]
    decisions: list[JudgedDecision]
    """Worst first."""


def default_hinter(game: AnyGame) -> Agent:
    """The judge of a review, so that hints and reviews agree."""
    return Advisers(game, worlds=WORLDS).agent


def review_game(
    record: RecordedGame,
    *,
    seat: int | None = None,
    agent: AgentLike | None = None,
    table: str | Path | None = None,
    seed: int = 0,
    report: Report = silent,
) -> dict[str, Any]:
    """What each decision of a game from `read_records` lost against the best move, worst first.

    With `seat`, only its decisions are judged. `agent` is the judge, and `table` a solved one. It
    returns what `folkzoo review --json` prints.
    """
    return review_of(record, seat, agent, table, seed, report).to_dict()


def review_of(
    record: RecordedGame,
    seat: int | None,
    agent: AgentLike | None = None,
    table: str | Path | None = None,
    seed: int = 0,
    report: Report = silent,
) -> Review:
    game = record.game
    if seat is not None and not 0 <= seat < game.players:
        raise InputError(f"this game has the seats 0 to {game.players - 1}, not {seat}")
    advisers = Advisers(game, agent, table, worlds=WORLDS)
    judge, splits_luck = advisers.agent, advisers.luck is not None
    steps = np.arange(len(record.actions))
    view = view_of(game, record.states, steps, spawn_keys(root_key(seed, "review"), steps))
    is_wanted = (view.player == seat) | (seat is None or splits_luck)  # skill needs both sides
    judged = steps[(view.action_mask.sum(axis=1) > 1) & is_wanted].tolist()
    decisions = []
    for step in judged:
        decisions.append(_judged(advisers, view[step : step + 1], step + 1, record.actions[step]))
        report(len(decisions) / len(judged), "")
    seats = range(game.players) if seat is None else [seat]
    return Review(
        game=str(game),
        judge=judge.spec_text,
        judge_in_words=in_words(judge),
        transferred_from=judge.transferred_from,
        table_error=judge.table_error or None,
        unit=game.unit,
        seats=[_seat_review(record, each, decisions, judge, splits_luck) for each in seats],
        decisions=sorted((d for d in decisions if d.player in seats), key=lambda d: -d.loss),
    )


def _judged(advisers: Advisers, view: View, step: int, played: int) -> JudgedDecision:
    judge = advisers.agent
    try:
        found = move_values(view, advisers)
    except MoveError as error:
        raise InputError(f"agent {judge.spec_text} failed: {error}") from None
    if np.isnan(found.values[0, played]):
        raise InputError(f"{judge.spec_text} gives no value for move {step}; try a search")
    game, values, best = view.game, found.values, int(np.nanargmax(found.values[0]))
    loss = float(values[0, best] - values[0, played])
    noise = float(np.hypot(*_errors(found, view)[[best, played]])) if loss else 0.0
    name_of = partial(game.name_in, view.states[0])
    valued = {name_of(a): a for a in np.flatnonzero(~np.isnan(values[0])).tolist()}
    return JudgedDecision(
        step=step,
        player=int(view.player[0]),
        played=name_of(played),
        best=name_of(best if loss else played),
        loss=loss,
        error=noise,
        is_mistake=loss >= _LEAST_MISTAKE and loss > _CLEAR * noise + 2 * judge.table_error,
        labels={name: game.move_label(view.states[0], action) for name, action in valued.items()},
        values={name: float(values[0, action]) for name, action in valued.items()},
    )


def _errors(found: Analysis, view: View) -> NDArray[np.float64]:
    """[actions]: where a search tried a move and knows no error, its results vary by a stake."""
    visits, stake = found.visits[0], stake_of(view, found.values)
    guessed = np.where(visits > 0, stake / np.sqrt(visits.clip(1)), 0.0)
    return np.where(np.isnan(found.errors[0]), guessed, found.errors[0])


def _seat_review(
    record: RecordedGame,
    seat: int,
    decisions: list[JudgedDecision],
    judge: Agent,
    splits_luck: bool,
) -> SeatReview:
    own = [each.loss for each in decisions if each.player == seat]
    review = SeatReview(
        player=seat,
        agent=record.agents[seat],
        result=record.returns[seat],
        decisions=len(own),
        loss=sum(own),
        loss_error=2 * judge.table_error * len(own) if judge.table_error else None,
    )
    if not splits_luck:
        return review
    skill = sum(each.loss for each in decisions if each.player != seat) - review.loss
    luck = review.result - skill if record.is_finished else None
    return SeatReviewWithLuck(**dict(review), skill=skill, luck=luck)
