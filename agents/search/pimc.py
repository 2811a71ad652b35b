"""Perfect-information Monte Carlo: try every move in the same sampled worlds, and average."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from folkzoo.envs import InputError, View
from folkzoo.envs.compiling import (
    Rows,
    copy_of,
    count,
    has,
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
    legal_actions,
    sample_worlds,
    settle_chance,
)
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import Stream, child_key
from folkzoo.envs.validation import Real, Settings, Whole

from ..base import Agent, best_actions
from ..solvers.open_cards.pruning import UNBOUNDED, cards_to_play, lone_seat
from ..solvers.open_cards.solver import MEMO_SIZE, make_memo, solve
from .rollout_policy import (
    SearchPolicy,
    SearchPolicySettings,
    deal_is_over,
    guiding_model,
    make_search_policy,
    roll_out,
    rollout_action,
    write_prior,
)

_UNLIKELY = 0.005  # a network's moves below this chance are not tried
_ROLLOUT_SHARE = 0.01  # beside an exact value, a rollout only breaks ties


class _Exactness(NamedTuple):
    """Up to how many cards in hand the open-card solver takes over."""

    in_contracts: int
    otherwise: int


class PimcSettings(SearchPolicySettings):
    worlds: Annotated[Whole, Field(ge=1, le=1_000_000)] = 200
    """How many deals of the hidden cards each move is tried in."""
    exact_cards: Annotated[Whole, Field(ge=0, le=8)] = 0
    """With this many cards in hand or fewer, worlds are solved exactly rather than played out."""
    prior_weight: Annotated[Real, Field(ge=0)] | None = None
    """A move's bonus for each unit of log prior, in standard deviations. If unset, 3 / worlds."""


class OracleSettings(Settings):
    exact_cards: Annotated[Whole, Field(ge=0, le=8)] = 3
    """Where each is for himself, the cards in hand from which it plays by max^n."""


class _WorldSearch(Agent):
    policy: SearchPolicy
    worlds: int
    exactness: _Exactness
    prior_weight: float

    def act(self, view: View) -> NDArray[np.int64]:
        means, bonuses = self._search(view, _UNLIKELY)
        return best_actions(means + self.prior_weight * bonuses, view)

    def values(self, view: View) -> NDArray[np.float64]:
        return np.asarray(self._search(view, 0.0)[0])

    def _search(self, view: View, least_prior: float) -> NDArray[np.float64]:
        """Each move's mean reward, and its log prior times the spread of the results."""
        self.require_own_game(view)
        found = np.full((2, *view.action_mask.shape), np.nan)
        memo = make_memo(MEMO_SIZE if any(self.exactness) else 1)
        worlds = np.empty(self.worlds, self.game.dtype)
        how = self.policy, self.exactness, self.sees_all, least_prior
        _search_all(*how, view.states, view.streams(), worlds, memo, found[0], found[1])
        return np.asarray(found / self.game.score_per_unit)


class PimcAgent(_WorldSearch):
    """Tries every move in many determinizations of the hidden cards."""

    settings_class = PimcSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        model = guiding_model(self.settings, game)
        self.transferred_from = model.transferred_from if model else None
        chosen = self.settings
        self.policy, self.worlds = make_search_policy(chosen, game, model), chosen.worlds
        self.exactness = _Exactness(chosen.exact_cards, chosen.exact_cards)
        # The fewer the worlds, the noisier the means, and the more the prior should count.
        self.prior_weight = 3 / self.worlds if chosen.prior_weight is None else chosen.prior_weight


class OracleAgent(_WorldSearch):
    """Sees all cards, and solves or plays out the true deal. A yardstick, not a fair player."""

    sees_all = True
    settings_class = OracleSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if not game.hides_information:
            raise InputError(f"{game.name} hides nothing from its players, so it has no oracle")
        self.policy, self.worlds, self.prior_weight = (
            make_search_policy(SearchPolicySettings(), game, None),
            1,
            1e-6,
        )
        self.exactness = _Exactness(UNBOUNDED - 1, self.settings.exact_cards)


@kernel
def _search_all(
    policy: SearchPolicy,
    exactness: _Exactness,
    is_true_world: bool,
    least_prior: float,
    views: Rows,
    streams: Rows,
    worlds: Rows,
    memo: Rows,
    means: NDArray[np.float64],
    bonuses: NDArray[np.float64],
) -> None:
    prior = scratch(MAX_ACTIONS, np.float64)
    for row in range(len(views)):
        view, stream = views[row], streams[row]
        write_prior(policy, view, legal_actions(view), prior)
        moves = 0
        for action in range(means.shape[1]):
            moves |= (has(legal_actions(view), action) and prior[action] >= least_prior) << action
        tried = count(moves)
        if tried == 1 and least_prior > 0:
            means[row, lowest(moves)] = bonuses[row, lowest(moves)] = 0
            continue
        if is_true_world:
            overwrite(worlds[0], view)
        else:
            sample_worlds(view, view.player, stream, worlds)
        variance = 0.0
        while moves:
            action = lowest(moves)
            moves &= moves - 1
            total = squares = 0.0
            for index in range(len(worlds)):
                # Every move meets the same luck in a world, which sharpens the comparison.
                luck = copy_of(stream)
                luck.key = child_key(stream.key, index)
                gain = _gain(policy, exactness, worlds[index], action, luck, memo)
                total, squares = total + gain, squares + gain * gain
            means[row, action] = total / len(worlds)
            variance += squares / len(worlds) - means[row, action] ** 2
        spread = max(np.sqrt(max(variance, 0.0) / tried), 0.01)
        for action in range(means.shape[1]):
            bonuses[row, action] = spread * np.log(max(prior[action], _UNLIKELY))


@rule
def _gain(
    policy: SearchPolicy,
    exactness: _Exactness,
    world: GameState,
    action: int,
    luck: Stream,
    memo: Rows,
) -> float:
    """What the mover gains in this deal by this action in this world."""
    mover, scores = world.player, scratch(MAX_SEATS, np.float64)
    after = copy_of(world)
    apply_action(after, action)
    played = copy_of(after)
    roll_out(policy, played, world.deals_done, luck, scores)
    result = scores[mover]
    if exactness.in_contracts and _reach_solver(policy, exactness, world, after, luck):
        gains = scratch(MAX_SEATS, np.int64)
        solve(after, memo, gains)
        result += (1 - _ROLLOUT_SHARE) * (after.score[mover] + gains[mover] - result)
    return float(result - world.score[mover])


@rule
def _reach_solver(
    policy: SearchPolicy, exactness: _Exactness, world: GameState, after: GameState, luck: Stream
) -> bool:
    """Play `after` through any bidding, and say whether the solver is to value it."""
    while not deal_is_over(after, world.deals_done):
        settle_chance(after, luck)
        if cards_to_play(after) != UNBOUNDED:
            # By the mover's hand before the move, so that all his moves are judged alike.
            cards = cards_to_play(world if cards_to_play(world) != UNBOUNDED else after)
            return cards <= (
                exactness.otherwise if lone_seat(after) < 0 else exactness.in_contracts
            )
        apply_action(after, rollout_action(policy, after, legal_actions(after), luck))
    return False
