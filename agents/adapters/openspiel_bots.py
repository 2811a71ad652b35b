"""OpenSpiel's Python search bots as agents: opponents that we did not write."""

import importlib.util
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Real, Settings, Whole

from ..base import Decision, SimpleAgent


class BotSettings(Settings):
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

    def choose(self, decision: Decision) -> int:
        from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator

        rng = np.random.RandomState(decision.rng.integers(2**32))
        # The bot starts from a determinization, never from the true cards.
        world = decision.view[decision.row : decision.row + 1].sample_worlds(1)[0]
        state = self.spiel_game.state_for_search(world)
        return int(self.make_bot(RandomRolloutEvaluator(1, rng), rng).step(state))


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


class OpenSpielIsmcts(_OpenSpielBot):
    """OpenSpiel's Python IS-MCTS."""

    def make_bot(self, evaluator: Any, rng: np.random.RandomState) -> Any:
        from open_spiel.python.algorithms.ismcts import ISMCTSBot

        budget = self.settings.exploration, self.settings.iterations
        bot = ISMCTSBot(self.spiel_game, evaluator, *budget, random_state=rng)
        bot.set_resampler(
            lambda state, seat: state.resample_from_infostate(seat, rng.random_sample)
        )
        return bot
