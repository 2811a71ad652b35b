"""How long Grasobern's contracts take to solve with open cards."""

from functools import partial

import numpy as np

from folkzoo.agents import make_agent
from folkzoo.agents.referee import turns
from folkzoo.agents.search import solve_open_cards
from folkzoo.envs import make_game
from folkzoo.envs.drivers.matches import Matches
from folkzoo.envs.grasobern import rules
from folkzoo.envs.grasobern.game import CONTRACTS
from folkzoo.envs.rows import take_rows
from folkzoo.envs.streams import spawn_keys

from .details import seconds_of
from .timing import Spread, spread

_DEALS_IN_ROUND = 5000


def contract_solving(rounds: int) -> dict[str, Spread]:
    """Eight-card contracts that the heuristic bid, which are harder to refute than random ones."""
    deals = _DEALS_IN_ROUND * rounds
    game, keys = make_game("grasobern"), spawn_keys(0, np.arange(deals))
    matches, lineups = Matches(game, keys, keys), np.zeros((deals, 4), np.int64)
    samples: dict[str, list[float]] = {name: [] for name in CONTRACTS}
    for turn in turns(matches, [make_agent("heuristic", game)], lineups):
        views = turn.view.states
        at_lead = (views["phase"] == rules.PLAY) & (views["cards_played"] == 0)
        for row in turn.rows[at_lead & (views["contract"] != rules.NORMAL_GAME)]:
            state = take_rows(matches.states, slice(row, row + 1))
            times = samples[CONTRACTS[state[0].contract - rules.BETTEL]]
            if not times:
                solve_open_cards(game, state)  # loads the kernel
            if len(times) < 200:
                times.append(seconds_of(partial(solve_open_cards, game, state)))
    return {name: spread(times) for name, times in samples.items() if times}
