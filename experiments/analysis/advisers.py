"""Who judges moves, unless the user says."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent
from folkzoo.agents.registry import AgentLike, load_agent
from folkzoo.agents.search.defaults import default_adviser, luck_judge
from folkzoo.agents.solvers.solutions import usual_table
from folkzoo.envs import View
from folkzoo.envs.contract import at_stake
from folkzoo.envs.game import AnyGame
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.specs import Spec

_NAMES = {"champion": "the champion", "heuristic": "the heuristic", "perfect": "the solved table"}
_NAMES |= {"random": "random play", "oracle": "an oracle that sees all cards"}


def in_words(agent: Agent) -> str:
    """One of our agents as a player would name it. Any other keeps its spec."""
    spec = Spec.of(agent.spec_text)
    name, settings = spec.name, spec.settings
    if name not in ("pimc", "ismcts", "mcts", "expectimax"):
        return _NAMES.get(name, agent.spec_text)
    network = Spec.of(settings.get("network", "")).name
    search = f"{_NAMES.get(network, network)} with search" if network else "a search"
    return f"a solved table and {search}" if "table" in settings else search


def stake_of(view: View, values: NDArray[np.float64]) -> float:
    """What rides on a decision. If the game does not say, the largest of the moves' values."""
    if at_stake.supports(view.game.dtype):
        return float(view.game.stakes(view.states)[0])
    return float(np.nanmax(np.abs(values), initial=1.0))


class Advisers:
    """`agent` values the moves. `luck` measures throws, in a game that has such a judge."""

    def __init__(
        self,
        game: AnyGame,
        agent: AgentLike | None = None,
        table: str | Path | None = None,
        *,
        worlds: int,
        beliefs: bool = True,
    ) -> None:
        loader = Loader()
        table = usual_table(game) if table is None else table
        path = None if table is None else str(table)
        luck = luck_judge(game, path)
        self.luck: Agent | None = None if luck is None else load_agent(luck, game, loader)
        spec = default_adviser(game, path, worlds, beliefs) if agent is None else agent
        self.agent = load_agent(spec, game, loader)
        if self.agent.sees_all:
            raise InputError(f"{self.agent.spec_text} sees all cards, which no seat can")
