"""What a game may register to get a `heuristic` agent and better rollouts."""

from folkzoo.envs.compiling import generic, lowest
from folkzoo.envs.contract import GameState


@generic
def heuristic_action(view: GameState, legal: int) -> int:
    """A sensible move. It reads only what the mover knows, even when given a whole state."""
    return lowest(legal)
