"""What a game may register to get a `heuristic` agent and depth-limited search."""

from folkzoo.envs.compiling import generic, lowest
from folkzoo.envs.contract import GameState


@generic
def heuristic_action(view: GameState, legal: int) -> int:
    """A sensible move. It reads only what the mover knows, even when given a whole state."""
    return lowest(legal)


@generic
def estimate(state: GameState, seat: int) -> float:
    """A guess at the seat's final score in a two-player race, between -1 and 1."""
    return 0.0
