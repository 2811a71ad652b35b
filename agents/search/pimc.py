"""Perfect-information Monte Carlo search (PIMC).

For each decision it chooses the *candidate* moves, *determinizes* (samples worlds, which are whole
deals that fit what the mover knows), *evaluates* each candidate in each world, and *aggregates*
the results. See `_search`.

Ginsberg, "GIB: Imperfect information in a computationally challenging game" (2001); Long,
Sturtevant, Buro and Furtak, "Understanding the success of perfect information Monte Carlo
sampling in game tree search" (2010). GIB solves its worlds exactly; here most are played out.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.compiling import (
    Rows,
    bit,
    copy_of,
    count,
    dtype_of,
    has,
    highest,
    kernel,
    lowest,
    overwrite,
    rule,
    scratch,
)
from folkzoo.envs.contract import (
    MAX_ACTIONS,
    MAX_SEATS,
    GameState,
    apply_action,
    at_stake,
    legal_actions,
    reach_move,
    redundant_actions,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import Stream, child_key
from folkzoo.envs.validation import Real, Settings, Whole
from folkzoo.errors import InputError
from folkzoo.loader import Loader

from ..networks.inference import OUTPUTS, best_of, score_actions
from ..solvers.open_cards.pruning import UNBOUNDED, cards_to_play, lone_seat
from ..solvers.open_cards.solver import make_memo, solve
from .base import ERROR, SCORE, VALUE, VISITS, DeterminizingSearch, MoveTable, write_estimate
from .beliefs import draw_worlds
from .playouts import (
    SearchPolicy,
    SearchPolicySettings,
    has_action_values,
    play_out,
    playout_action,
    write_prior,
)
from .shrinkage import MoveTotals, add_result, clear, shrunk_lead, still_racing

_LEAST_PRIOR = 0.005  # a move with a lower prior is no candidate
_MOST_BEHIND = 0.4  # nor is a move that the network values this share of the stake below the best
_WORLDS = 200
_WORLDS_IN_ROUND = 16
_WORLDS_WITH_BELIEFS = 96  # each costs about twice as much as a uniform one
_PLAYOUT_SHARE = 0.01  # beside an exact value, a playout only breaks ties


class PimcSettings(SearchPolicySettings):
    """The settings of `pimc`."""

    worlds: Annotated[Whole, Field(ge=1, le=1_000_000)] | None = None
    """How many worlds each move is played out in. Defaults to 200, or to 96 with beliefs."""
    exact_cards: Annotated[Whole, Field(ge=0, le=8)] = 0
    """With this many cards in hand or fewer, worlds are solved exactly rather than played out."""
    prior_weight: Annotated[Real, Field(ge=0)] | None = None
    """A move's bonus for each unit of log prior, in standard deviations. Defaults to 3/`worlds`."""


class OracleSettings(Settings):
    """The settings of `oracle`."""

    exact_cards: Annotated[Whole, Field(ge=0, le=8)] = 3
    """Outside contracts, it solves by max^n with this many cards in hand or fewer."""


class _Plan(NamedTuple):
    """An agent's settings, in a form that compiled code takes."""

    exact_cards: int
    exact_cards_in_contracts: int
    prior_weight: float
    uses_shrinkage: bool
    """Whether to shrink playout results towards the network's values, with no log-prior bonus."""
    sees_all: bool = False
    best_only: bool = False


class _Pimc(DeterminizingSearch):
    plan: _Plan
    worlds: int

    def search(self, view: View, *, best_only: bool) -> MoveTable:
        table, plan = self.empty_table(len(view)), self.plan._replace(best_only=best_only)
        streams = view.streams()

        def search_rows(policy: SearchPolicy, rows: slice) -> None:
            solves = plan.exact_cards_in_contracts and cards_to_play.supports(self.game.dtype)
            memo = make_memo() if solves else None
            worlds = np.empty(self.worlds, self.game.dtype)
            totals = np.empty(MAX_ACTIONS, dtype_of(MoveTotals))
            _search(
                policy, plan, view.states[rows], streams[rows], worlds, totals, memo, table[rows]
            )

        self.over_rows(search_rows, len(view))
        return table


class PimcAgent(_Pimc):
    """PIMC: tries every move in many determinizations of the hidden cards."""

    settings_class = PimcSettings
    reads_files = True

    def __init__(self, game: AnyGame, loader: Loader, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        chosen = self.settings
        _check_exact_cards(chosen, self.game)
        self.worlds = chosen.worlds or (_WORLDS_WITH_BELIEFS if chosen.beliefs else _WORLDS)
        self.set_policy(chosen, loader, self.worlds)
        # The fewer the worlds, the noisier the means, and the more the prior should count.
        weight = 3 / self.worlds if chosen.prior_weight is None else chosen.prior_weight
        uses_shrinkage = has_action_values(self.policy) and chosen.prior_weight is None
        self.plan = _Plan(
            exact_cards=chosen.exact_cards,
            exact_cards_in_contracts=chosen.exact_cards,
            prior_weight=float(weight),
            uses_shrinkage=uses_shrinkage,
        )


class OracleAgent(_Pimc):
    """Sees all cards, and solves or plays out the true deal. A yardstick, not a fair player."""

    sees_all = True
    settings_class = OracleSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not self.game.hides_information:
            raise InputError(
                f"{self.game.name} hides nothing from its players, so it has no oracle"
            )
        _check_exact_cards(self.settings, self.game)
        self.set_policy(SearchPolicySettings(), Loader(), _WORLDS)
        self.worlds = _WORLDS
        self.plan = _Plan(
            exact_cards=self.settings.exact_cards,
            exact_cards_in_contracts=UNBOUNDED - 1,
            prior_weight=1e-6,  # it only breaks ties
            uses_shrinkage=False,
            sees_all=True,
        )


def _check_exact_cards(settings: Settings, game: AnyGame) -> None:
    if not cards_to_play.supports(game.dtype):
        settings.refuse_if_changed("exact_cards", f"the open-card solver does not know {game.name}")


@kernel
def _search(
    policy: SearchPolicy,
    plan: _Plan,
    views: Rows,
    streams: Rows,
    worlds: Rows,
    totals: Rows,
    memo: Rows | None,
    table: MoveTable,
) -> None:
    prior = scratch(MAX_ACTIONS, np.float64)
    is_race = plan.uses_shrinkage and plan.best_only
    round_size = 1 if plan.sees_all else _WORLDS_IN_ROUND if is_race else len(worlds)
    for row in range(len(views)):
        view, stream, bound = views[row], streams[row], 1.0
        candidates, favourite = _candidates(policy, plan, view, prior, totals)
        if count(candidates) == 1 and plan.best_only:
            table[row, favourite, SCORE] = 0
            continue
        rivals, has_luck = candidates & ~bit(favourite), False
        for first in range(0, len(worlds), round_size):
            sample = worlds[first : first + round_size]
            bound = _determinize(policy, plan, view, stream, bound, sample)
            for index in range(len(sample)):
                # Common random numbers for all moves in a world reduce the comparison's variance.
                luck = copy_of(stream)
                luck.key = child_key(stream.key, first + index)
                world = sample[index]
                has_luck |= _evaluate(policy, plan, world, favourite, rivals, luck, totals, memo)
            if plan.sees_all and not has_luck:  # another playout would only repeat this one
                break
            if is_race:
                rivals = still_racing(rivals, policy.bids, totals, _stake(policy, view))
                if rivals == 0:
                    break
        _aggregate(policy, plan, view, candidates, favourite, prior, totals, table[row])


@rule
def _candidates(
    policy: SearchPolicy, plan: _Plan, view: GameState, prior: NDArray[np.float64], totals: Rows
) -> tuple[int, int]:
    """The moves to try, as a bit set, and the prior's favourite. It fills `prior`."""
    legal, values = legal_actions(view), scratch(OUTPUTS, np.float32)
    if plan.uses_shrinkage:
        score_actions(policy.network, view, legal, values)
    if plan.uses_shrinkage or not plan.best_only:  # a prior alone may favour any of equal cards
        legal &= ~redundant_actions(view, legal)
    write_prior(policy, view, legal, prior)
    candidates, favourite = 0, best_of(legal, prior)
    for action in range(MAX_ACTIONS):
        lead = values[action] - values[favourite]
        if plan.uses_shrinkage:
            is_plausible = lead > -_MOST_BEHIND * at_stake(view)
        else:
            is_plausible = prior[action] >= _LEAST_PRIOR
        if has(legal, action) and (is_plausible or has(policy.bids, action) or not plan.best_only):
            candidates |= bit(action)
            clear(totals[action], lead * policy.network.score_per_unit)
    return candidates, favourite


@rule
def _determinize(
    policy: SearchPolicy, plan: _Plan, view: GameState, stream: Stream, bound: float, worlds: Rows
) -> float:
    """Fill `worlds`. `bound` is passed from call to call, as `draw_worlds` describes."""
    if plan.sees_all:
        overwrite(worlds[0], view)
        return bound
    return draw_worlds(policy, view, stream, bound, worlds)


@rule
def _evaluate(
    policy: SearchPolicy,
    plan: _Plan,
    world: GameState,
    favourite: int,
    rivals: int,
    luck: Stream,
    totals: Rows,
    memo: Rows | None,
) -> bool:
    """Add each move's result in this world to its totals. Returns whether any drew on its luck."""
    results, moves = scratch(MAX_ACTIONS, np.float64), rivals | bit(favourite)
    rest, has_luck = moves, False
    while rest:
        own_luck = copy_of(luck)
        results[lowest(rest)] = _result(policy, plan, world, lowest(rest), own_luck, memo)
        has_luck |= own_luck.position != luck.position
        rest &= rest - 1
    while moves:
        result = results[lowest(moves)]
        add_result(totals[lowest(moves)], result, result - results[favourite])
        moves &= moves - 1
    return has_luck


@rule
def _aggregate(
    policy: SearchPolicy,
    plan: _Plan,
    view: GameState,
    candidates: int,
    favourite: int,
    prior: NDArray[np.float64],
    totals: Rows,
    table: MoveTable,
) -> None:
    """Turn the totals into each move's value, and into the score by which one is chosen."""
    legal, variance = legal_actions(view), 0.0
    for action in range(len(table)):
        if has(candidates, action):
            move = totals[action]
            variance += move.squares / move.worlds - (move.total / move.worlds) ** 2
    deviation = max(np.sqrt(max(variance, 0.0) / count(candidates)), 0.01)
    favourites_mean = totals[favourite].total / totals[favourite].worlds
    for action in range(len(table)):
        move = totals[action]
        if has(candidates, action):
            value, log_prior = move.total / move.worlds, np.log(max(prior[action], _LEAST_PRIOR))
            table[action, SCORE] = value + plan.prior_weight * deviation * log_prior
            if plan.uses_shrinkage:
                value = favourites_mean + shrunk_lead(move, _stake(policy, view))[0]
                table[action, SCORE] = value
            write_estimate(table[action], value, move.worlds, move.total, move.squares)
            if plan.sees_all and move.worlds == 1:
                table[action, ERROR] = 0
        elif has(legal, action) and not plan.best_only:
            # It was left out as redundant, so it is worth the same as the next lower legal action.
            equal = table[highest(legal & (bit(action) - 1))]
            for column in (VALUE, VISITS, ERROR):
                table[action, column] = equal[column]


@rule
def _stake(policy: SearchPolicy, view: GameState) -> float:
    return at_stake(view) * policy.network.score_per_unit


@rule
def _result(
    policy: SearchPolicy,
    plan: _Plan,
    world: GameState,
    action: int,
    luck: Stream,
    memo: Rows | None,
) -> float:
    """What the mover gains in the rest of the deal: by a playout, or exactly in an endgame."""
    mover, scores = world.player, scratch(MAX_SEATS, np.float64)
    after = copy_of(world)
    apply_action(after, action)
    play_out(policy, copy_of(after), world.deals_done, luck, scores)
    result = scores[mover]
    # Without a memo, the solver is not even compiled.
    if memo is not None and _reaches_endgame(policy, plan, world, after, luck):
        gains = scratch(MAX_SEATS, np.int64)
        solve(after, memo, gains)
        result += (1 - _PLAYOUT_SHARE) * (after.score[mover] + gains[mover] - result)
    return float(result - world.score[mover])


@rule
def _reaches_endgame(
    policy: SearchPolicy, plan: _Plan, world: GameState, after: GameState, luck: Stream
) -> bool:
    """Play `after` through any bidding, and say whether few enough cards are left to solve it."""
    while reach_move(after, world.deals_done, luck):
        if cards_to_play(after) != UNBOUNDED:
            # Counted before the move, so that all moves of one decision are judged alike.
            cards = cards_to_play(world if cards_to_play(world) != UNBOUNDED else after)
            is_contract = lone_seat(after) >= 0
            return cards <= (plan.exact_cards_in_contracts if is_contract else plan.exact_cards)
        apply_action(after, playout_action(policy, after, legal_actions(after), luck))
    return False
