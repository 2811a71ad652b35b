"""An agent's exact loss per decision, on positions whose values are known."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.base import GreedyAgent
from folkzoo.agents.referee import MoveError, ask_policy, turns
from folkzoo.agents.registry import AgentLike, load_agent
from folkzoo.agents.solvers.solutions import (
    Benchmark,
    loss_bounds,
    perfect_player,
    phases_of,
    shipped_benchmark,
)
from folkzoo.envs import Matches
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike, load_game
from folkzoo.envs.rows import take_rows
from folkzoo.envs.streams import root_key, spawn_keys, uniforms
from folkzoo.envs.validation import require_whole
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError
from folkzoo.loader import Loader

from ..metrics import EXACT_LOSS
from ..progress import Report, silent
from ..results import Grade, Loss, PhaseLoss
from ..statistics import bounded_ratio

_POINTS = 50  # in a reward of 1: a win and a loss are 2 apart
_PLAYERS = ("champion:version=0,transfer=true", "heuristic", "random")  # beside perfect play
_GAMES, _FROM_EACH_GAME = 5600, 10
_AT_ONCE = 1024


def grade_agent(
    game: GameLike,
    agent: AgentLike,
    *,
    table: str | Path | None = None,
    positions: int | None = None,
    seed: int = 0,
    report: Report = silent,
) -> dict[str, Any]:
    """The win chance that an agent gives away per decision, in percentage points.

    It is judged on `exact_positions`, or for other rules on positions drawn from a solved `table`;
    with `positions`, on only the first so many. `seed` fixes the agent's random choices. It returns
    what `folkzoo grade --json` prints.
    """
    return grade_spec(game, agent, table, positions, seed, report).to_dict()


def grade_spec(
    game: GameLike,
    agent: AgentLike,
    table: str | Path | None,
    positions: int | None,
    seed: int,
    report: Report,
) -> Grade:
    if positions is not None:
        require_whole("positions", positions, 1)
    loader = Loader()
    game = load_game(game, loader)
    benchmark = benchmark_for(game, table, loader)
    return grade(load_agent(agent, game, loader), benchmark, positions, seed, report)


def grade(
    agent: Agent,
    benchmark: Benchmark,
    positions: int | None = None,
    seed: int = 0,
    report: Report = silent,
) -> Grade:
    states, games = benchmark.states[:positions], benchmark.games[:positions]
    losses = losses_of(agent, benchmark, positions, seed, report)
    table_error = np.abs(losses.mean(axis=0) - losses[:, 0].mean()).max()
    if benchmark.is_shipped:  # these values define the grade, so their error is stated apart
        losses = losses[:, [0, 0, 0]]
    return Grade(
        game=str(agent.game),
        agent=agent.spec_text,
        unit=EXACT_LOSS.unit,
        transferred_from=agent.transferred_from,
        table_error=float(table_error),
        phases=[
            PhaseLoss(phase=name, **dict(mean_loss(losses[rows], games[rows])))
            for name, rows in phases_of(agent.game, states).items()
            if rows.any()
        ],
        **dict(mean_loss(losses, games)),
    )


def benchmark_for(game: AnyGame, table: str | Path | None, loader: Loader) -> Benchmark:
    """The shipped positions, unless a table is given or only one in the usual folder can serve."""

    def found() -> Benchmark:
        if table is None and (shipped := shipped_benchmark(game)) is not None:
            return shipped
        if (perfect := perfect_player(game, table, loader)) is None:
            raise InputError(
                f"no exact positions ship for {game}; they do for senet, and under its other "
                "options `folkzoo solve` makes a table to draw them from"
            )
        return draw_benchmark(perfect)

    return loader.once((Benchmark, type(game), str(game), str(table)), found)


def split_positions(benchmark: Benchmark) -> tuple[Benchmark, Benchmark]:
    """A fifth of the games for learning curves and tuning, and the rest for `folkzoo score`."""
    # Each run of 16 games has every pair of players once.
    is_for_curves = benchmark.games // (len(_PLAYERS) + 1) ** 2 % 5 == 0

    def part(rows: NDArray[np.intp]) -> Benchmark:
        states, values = take_rows(benchmark.states, rows), benchmark.values[rows]
        return replace(benchmark, states=states, values=values, games=benchmark.games[rows])

    return part(np.flatnonzero(is_for_curves)), part(np.flatnonzero(~is_for_curves))


def draw_benchmark(perfect: GreedyAgent) -> Benchmark:
    """A few decisions of each of many whole games, in which every two kinds of player meet."""
    game, numbers = perfect.game, np.arange(_GAMES)
    agents = [perfect, *(make_agent(spec, game) for spec in _PLAYERS)]
    pairs = np.array(list(product(range(len(agents)), repeat=game.players)))
    keys = spawn_keys(root_key(0, "exact positions"), numbers)
    matches = Matches(game, keys, spawn_keys(keys, -1))
    seen = list(turns(matches, agents, pairs[numbers % len(pairs)]))
    games = np.concatenate([turn.rows for turn in seen])
    order = np.lexsort((np.concatenate([uniforms(turn.view.keys) for turn in seen]), games))
    places = np.arange(len(order)) - np.searchsorted(games[order], games[order])
    drawn = order[places < _FROM_EACH_GAME]

    states = take_rows(joined([turn.view.states for turn in seen]), drawn)
    view = view_of(game, states, np.arange(len(drawn)), 0 * drawn)
    # Openings come up again and again, and are kept once.
    kept = np.sort(np.unique(view.observation, axis=0, return_index=True)[1])
    values = perfect.values(view[kept])
    return Benchmark(view[kept].states, values, games[drawn[kept]], perfect.table_error)


def losses_of(
    agent: Agent, benchmark: Benchmark, positions: int | None, seed: int, report: Report
) -> NDArray[np.float64]:
    """[positions, 3]: the loss by the table, and the least and the most that it can truly be."""
    states, values = benchmark.states[:positions], benchmark.values[:positions]
    bounds = loss_bounds(values, benchmark.table_error)
    gaps = np.stack([loss_bounds(values, 0)[0], *bounds], axis=2)
    losses = np.empty((len(states), 3))
    for first in range(0, len(states), _AT_ONCE):
        rows = np.arange(first, min(first + _AT_ONCE, len(states)))
        keys = spawn_keys(root_key(seed, "grade"), rows)
        view = view_of(agent.game, states, rows, keys, sees_all=agent.sees_all)
        try:
            policy = ask_policy(agent, view)
        except MoveError as error:
            raise InputError(f"agent {agent.spec_text} failed with seed {seed}: {error}") from None
        losses[rows] = _POINTS * (policy[..., None] * gaps[rows]).sum(axis=1)
        report((rows[-1] + 1) / len(states), "")
    return losses


def mean_loss(losses: NDArray[np.float64], games: NDArray[np.int64]) -> Loss:
    """Of what `losses_of` gives. The interval is over the games that the positions come from."""
    sums, least, most = (np.bincount(games, column).astype(float) for column in losses.T)
    found = bounded_ratio(sums, least, most, np.bincount(games).astype(float))
    return Loss(**dict(found), positions=len(losses))
