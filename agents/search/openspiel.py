"""OpenSpiel's Python search bots, wrapped as agents to serve as independent baselines."""

import importlib.util
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Real, Settings, Whole
from folkzoo.errors import InputError

from ..base import Analysis, Decision, SimpleAgent


class BotSettings(Settings):
    """The settings of `openspiel_mcts` and `openspiel_ismcts`."""

    iterations: Annotated[Whole, Field(ge=2, le=1_000_000)] = 100
    """Simulations for each move, each with one random rollout."""
    exploration: Annotated[Real, Field(ge=0)] = 2.0
    """The UCT constant, in the game's own units."""


class _OpenSpielBot(SimpleAgent):
    settings_class = BotSettings

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        super().__init__(game, **settings)
        if importlib.util.find_spec("pyspiel") is None:
            raise InputError("OpenSpiel's bots need folkzoo's `openspiel` extra")
        from folkzoo.envs.adapters.openspiel import load_game

        self.spiel_game = load_game(game)

    @abstractmethod
    def make_bot(self, evaluator: Any, rng: np.random.RandomState) -> Any: ...

    @abstractmethod
    def root_moves(self, bot: Any, state: Any) -> dict[int, tuple[int, float]]:
        """Run a search, and return each root move's visit count and total return."""

    def choose(self, decision: Decision) -> int:
        bot, state = self._seated(decision)
        return int(bot.step(state))

    def analyse(self, view: View) -> Analysis:
        """Each move's value and visits. Errors are NaN, since the bots keep no variances."""
        visits, totals = np.zeros((2, *view.action_mask.shape))
        for row in range(len(view)):
            bot, state = self._seated(Decision(view, row))
            so_far = view.states["score"][row, view.player[row]] / self.game.score_per_unit
            for action, (tries, total) in self.root_moves(bot, state).items():
                visits[row, action], totals[row, action] = tries, total - tries * so_far
        values = totals / np.where(visits > 0, visits, np.nan)
        return Analysis(values, visits.astype(np.int64), np.full(values.shape, np.nan))

    def _seated(self, decision: Decision) -> tuple[Any, Any]:
        from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator

        rng = np.random.RandomState(decision.rng.integers(2**32))
        # The bot starts from a determinization, never from the true cards.
        world = decision.view[decision.row : decision.row + 1].sample_worlds(1)[0]
        bot = self.make_bot(RandomRolloutEvaluator(1, rng), rng)
        return bot, self.spiel_game.state_for_search(world)


class OpenSpielMcts(_OpenSpielBot):
    """OpenSpiel's Python MCTS, for games that hide nothing."""

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        if game.hides_information:
            raise InputError(f"{game.name} has hidden cards, so use openspiel_ismcts")
        super().__init__(game, **settings)

    def make_bot(self, evaluator: Any, rng: np.random.RandomState) -> Any:
        from open_spiel.python.algorithms.mcts import MCTSBot

        budget = self.settings.exploration, self.settings.iterations
        return MCTSBot(self.spiel_game, *budget, evaluator, solve=False, random_state=rng)

    def root_moves(self, bot: Any, state: Any) -> dict[int, tuple[int, float]]:
        children = bot.mcts_search(state).children
        return {child.action: (child.explore_count, child.total_reward) for child in children}


class OpenSpielIsmcts(_OpenSpielBot):
    """OpenSpiel's Python IS-MCTS, for games with hidden cards."""

    def __init__(self, game: AnyGame, /, **settings: Any) -> None:
        if not game.hides_information:
            raise InputError(f"{game.name} hides nothing, so use openspiel_mcts")
        super().__init__(game, **settings)

    def make_bot(self, evaluator: Any, rng: np.random.RandomState) -> Any:
        from open_spiel.python.algorithms.ismcts import ISMCTSBot

        budget = self.settings.exploration, self.settings.iterations
        bot = ISMCTSBot(self.spiel_game, evaluator, *budget, random_state=rng)
        bot.set_resampler(
            lambda state, seat: state.resample_from_infostate(seat, rng.random_sample)
        )
        return bot

    def root_moves(self, bot: Any, state: Any) -> dict[int, tuple[int, float]]:
        bot.run_search(state)
        children = {} if len(state.legal_actions()) == 1 else bot.lookup_node(state).child_info
        return {action: (child.visits, child.return_sum) for action, child in children.items()}
