"""Our games as OpenSpiel games, with explicit chance. Rewards come at the end, for its MCTS."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray

from folkzoo.errors import InputError

from ..compiling import Rows, kernel, members
from ..contract import CHANCE, MAX_ACTIONS, apply_event, possible_events
from ..drivers.game_tree import successors
from ..game import AnyGame
from ..registry import GameLike, make_game
from ..rows import concealed, observations, sampled_worlds

__all__ = ["load_game"]

_Type = pyspiel.GameType
_GAMES: dict[str, AnyGame] = {}

Memory = tuple[str, ...]
"""For each seat, a digest of what it saw before its present view."""


def load_game(game: GameLike, /, **options: Any) -> Any:
    """Register the game with OpenSpiel, and load it. With its defaults it is `folkzoo_NAME`."""
    game = make_game(game, **options)
    name = f"folkzoo_{game.name}"
    if str(game) != game.name:
        name += "_" + hashlib.sha256(str(game).encode()).hexdigest()[:8]
    if name in _GAMES and _GAMES[name].dtype != game.dtype:  # another edit of a user's game
        name += "_" + hashlib.sha256(str(game.dtype).encode()).hexdigest()[:8]
    if name not in _GAMES:
        _GAMES[name] = game
        # OpenSpiel keeps the factory until after Python has shut down, which only a class survives.
        pyspiel.register_game(_game_type(name), type(name, (SpielGame,), {"short_name": name}))
    return pyspiel.load_game(name)


def _game_type(name: str) -> Any:
    game, information = _GAMES[name], _Type.Information
    return _Type(
        short_name=name,
        long_name=f"folkzoo {game}",
        dynamics=_Type.Dynamics.SEQUENTIAL,
        chance_mode=_Type.ChanceMode.EXPLICIT_STOCHASTIC,
        information=information.IMPERFECT_INFORMATION
        if game.hides_information
        else information.PERFECT_INFORMATION,
        utility=_Type.Utility.ZERO_SUM if game.is_zero_sum else _Type.Utility.GENERAL_SUM,
        reward_model=_Type.RewardModel.TERMINAL,
        max_num_players=game.players,
        min_num_players=game.players,
        provides_information_state_string=True,
        # No tensor of a fixed size recalls all the moves of a race.
        provides_information_state_tensor=game.hides_information,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={},
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    short_name: str

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.game = game = _GAMES[self.short_name]
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=MAX_ACTIONS,
            num_players=game.players,
            min_utility=-game.max_return,
            max_utility=game.max_return,
            utility_sum=0.0 if game.is_zero_sum else None,
            max_game_length=game.max_length,
        )
        super().__init__(_game_type(self.short_name), info, params or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.game,)

    def max_chance_nodes_in_history(self) -> int:
        """Each card that is played was dealt; a deal or an opening takes a few events more."""
        return 2 * self.game.max_length + MAX_ACTIONS

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self.game.initial_state())

    def state_for_search(self, states: Rows) -> "SpielState":
        """A state that ends with its current deal, as our own searches do."""
        return SpielState(self, states, last_deal=int(states["deals_done"][0]))

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        """A seat's view, public and private parts together. `None` says that we have no other."""
        if params:
            raise InputError("an observation takes no parameters")
        if iig_obs_type is None:
            return _Observer(self.game, recalls=False)
        is_one_seats = iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if not iig_obs_type.public_info or (self.game.hides_information and not is_one_seats):
            return None
        return _Observer(self.game, recalls=iig_obs_type.perfect_recall)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """It holds plain data alone, since OpenSpiel clones it by copying its attributes."""

    def __init__(
        self, game: SpielGame, states: Rows, last_deal: int = 1 << 15, earlier: Memory = ()
    ) -> None:
        super().__init__(game)
        self._name, self._last_deal = game.short_name, last_deal
        self._earlier_at_start = self._earlier = earlier or ("",) * game.game.players
        self._deals_done = int(states["deals_done"][0])
        self._start = states.tobytes()
        self._row = bytearray(self._start)
        self._advance(-1)

    def __reduce__(self) -> tuple[Any, ...]:
        start = self._start, self._last_deal, self._earlier_at_start
        return _restored, (self.get_game(), *start, self.history())

    @property
    def states(self) -> Rows:
        return np.frombuffer(self._row, _GAMES[self._name].dtype)

    def current_player(self) -> int:
        return int(self._player)

    def is_terminal(self) -> bool:
        return self._player == int(pyspiel.PlayerId.TERMINAL)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        found = successors(self.states)
        return list(zip(found.moves.tolist(), found.chances.tolist()))

    def returns(self) -> list[float]:
        game = _GAMES[self._name]
        scores = self.states["score"][0, : game.players] * self.is_terminal()
        return [score / game.score_per_unit for score in scores.tolist()]

    def resample_from_infostate(self, seat: int, sampler: Callable[[], float]) -> "SpielState":
        """Another state that the seat cannot tell from this one. It has no `history()`."""
        world = sampled_worlds(self.states, seat, [int(sampler() * 2**53)], 1)[0]
        return SpielState(self.get_game(), world, self._last_deal, self._earlier)

    def seen_by(self, seat: int) -> str:
        return f"{seat}:{concealed(self.states, seat).tobytes().hex()}"

    def recalled_by(self, seat: int) -> str:
        """All that the seat has seen: its view, and a digest of what has left that view."""
        return f"{self.seen_by(seat)}:{self._earlier[seat]}"

    def _legal_actions(self, player: int) -> list[int]:
        return members(self._legal)

    def _apply_action(self, action: int) -> None:
        if not (0 <= action < MAX_ACTIONS and self._legal >> action & 1):
            raise _GAMES[self._name].illegal(
                action, self._player, self._legal, state=self.states[0]
            )
        self._advance(action)

    def _advance(self, move: int) -> None:
        player, self._legal, deals_done = _apply(self.states, move)
        game = _GAMES[self._name]
        # A view of cards holds its whole deal. One of an open game may hold only the position.
        if move >= 0 and not game.hides_information:
            self._earlier = (_digest(f"{self._earlier[0]}:{move}"),) * game.players
        elif deals_done != self._deals_done and player >= CHANCE:
            self._earlier = tuple(_digest(self.recalled_by(seat)) for seat in range(game.players))
        self._deals_done = deals_done
        if player < CHANCE or deals_done > self._last_deal:
            self._player, self._legal = int(pyspiel.PlayerId.TERMINAL), 0
        else:
            self._player = int(pyspiel.PlayerId.CHANCE) if player == CHANCE else player

    def _action_to_string(self, player: int, action: int) -> str:
        if player < 0:
            return f"outcome {action}"
        return _GAMES[self._name].name_in(self.states[0], action)

    def __str__(self) -> str:
        if self._player == int(pyspiel.PlayerId.CHANCE):
            return f"before a chance event: {self._row.hex()}"
        return _GAMES[self._name].describe(self.states[0], None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _restored(
    game: SpielGame, start: bytes, last_deal: int, earlier: Memory, history: list[int]
) -> SpielState:
    state = SpielState(game, np.frombuffer(start, game.game.dtype), last_deal, earlier)
    for action in history:
        state.apply_action(action)
    return state


class _Observer:
    def __init__(self, game: AnyGame, *, recalls: bool) -> None:
        self.game, self.recalls = game, recalls
        self.tensor: NDArray[np.float32] = np.zeros(game.observation_size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        is_waiting = state.states["player"][0] == CHANCE  # the rules show nothing between moves
        self.tensor[:] = (
            0 if is_waiting else observations(self.game, state.states, np.array([player]))
        )

    def string_from(self, state: SpielState, player: int) -> str:
        return state.recalled_by(player) if self.recalls else state.seen_by(player)


@kernel
def _apply(states: Rows, move: int) -> tuple[int, int, int]:
    state = states[0]
    if move >= 0:
        apply_event(state, move)
    return state.player, possible_events(state), state.deals_done
