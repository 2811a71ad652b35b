"""The chances that advice gives each unseen card, beside where the cards were.

`python -m tests.calibration POSITIONS` prints how far the two differ in each fifth of the range.
"""

import sys

import numpy as np

from folkzoo.agents import make_agent
from folkzoo.agents.referee import turns
from folkzoo.envs import make_game, make_matches
from folkzoo.envs.devices.arrays import joined
from folkzoo.envs.view import join_views
from folkzoo.experiments.analysis.advice import likely_holders


def stated_and_held(name, others, positions, seed):
    """For each unseen card and other seat, at random decisions of games among `others`."""
    game = make_game(name)
    matches, views, truths = make_matches(game, positions, seed=seed), [], []
    for turn in turns(matches, [make_agent(others, game)], np.zeros((positions, 4), np.int64)):
        dealt = np.flatnonzero(turn.view.states["undealt"] == 0)
        views.append(turn.view[dealt])
        truths.append(matches.states[turn.rows[dealt]])
    view, hands = join_views(views), joined(truths)["hands"]
    adviser, pairs = make_agent("pimc:network=champion,beliefs=true", game), []
    for row in np.random.default_rng(seed).choice(len(view), positions, replace=False):
        for card, chances in likely_holders(view[row : row + 1], adviser).items():
            held = hands[row] >> game.action_named(card) & 1
            pairs += [(chances[seat], held[seat]) for seat in range(4) if seat != view.player[row]]
    return np.transpose(pairs)


def misses_by_fifth(stated, held):
    """For each fifth of the range: whether each card was there, less its stated chance."""
    fifths = np.minimum(5 * stated, 4).astype(int)
    return [(held - stated)[fifths == fifth] for fifth in range(5)]


if __name__ == "__main__":
    for name in ("grasobern", "bauernfangen"):
        for others in ("champion", "heuristic", "random"):
            stated, held = stated_and_held(name, others, int(sys.argv[1]), seed=0)
            for label, rows in (("all", stated >= 0), ("open", (stated > 0) & (stated < 1))):
                misses = misses_by_fifth(stated[rows], held[rows])
                cells = (f"{each.sum() / max(len(each), 1):+.3f} ({len(each)})" for each in misses)
                print(name, others, label, *cells, flush=True)
