"""Positions drawn at random, whether or not play would reach them."""

import numpy as np

from folkzoo.envs.compiling import Rows
from folkzoo.envs.senet import Senet
from folkzoo.envs.senet.rules import NETTING, RACING, REJUVENATION, SQUARES, WATER


def random_positions(game: Senet, size: int, rng: np.random.Generator) -> Rows:
    """Seat 0 is about to throw. Each number of pieces is as likely as another."""
    most, switches = game.options.pieces, game.options.switches
    squares = np.setdiff1d(np.arange(1, SQUARES + 1), WATER)
    drawn = 1 << rng.permuted(np.tile(squares, (size, 1)), axis=1)[:, : 2 * most]
    kept = np.arange(most) < rng.integers(1, most + 1, (size, 2, 1))
    pieces = (drawn.reshape(size, 2, most) * kept).sum(axis=2)
    if not switches.wait_on_rejuvenation:
        is_misplaced = pieces[:, 1] >> REJUVENATION & 1 == 1
        pieces[is_misplaced] = pieces[is_misplaced, ::-1]
    states = np.repeat(game.initial_state(), size)
    states["pieces"], states["stage"] = pieces, RACING
    states["other_misses_turn"] = (
        switches.netting & pieces[:, 1] >> NETTING & rng.integers(2, size=size)
    )
    return states
