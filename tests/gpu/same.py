"""Comparisons of the code for tensors with that for numpy, on any device."""

import numpy as np
import pytest

from folkzoo.agents.learning import Trainer
from folkzoo.envs import make_batch
from folkzoo.envs.devices.arrays import moved
from tests.experiments.parts_for_tests import Calm, Net, Reinforce
from tests.support import ONE_SUIT_EACH

TWELVE_CARDS = "bauernfangen:ranks=UOK,deals_per_leg=2"
LEARNERS = {
    "ppo": ("grasobern:deals=2", {}),
    "ppo with a critic and a magnet": (TWELVE_CARDS, {"critic_sees_all": True, "magnet": 0.1}),
    "mmd, cut off": ("senet:max_steps=30", {"algorithm": "mmd"}),
    "rnad": ("grasobern", {"algorithm": "rnad", "network": "suits:width=32,blocks=1"}),
    "dmc": ("grasobern", {"algorithm": "dmc", "network": "suits:width=32,blocks=1"}),
    "dmc without bids": ("openspiel:game=leduc_poker", {"algorithm": "dmc", "epsilon": 0.3}),
    "a league": ("grasobern", {"opponents": {"pool": 1, "baselines": {"champion": 1}}}),
    "a loss and a network of one's own": (TWELVE_CARDS, {"algorithm": Calm, "network": Net}),
    "an algorithm of one's own": ("kuhn_poker", {"algorithm": Reinforce}),
}
every_learner = pytest.mark.parametrize(("game", "train"), LEARNERS.values(), ids=LEARNERS)
STARTS = [
    ("grasobern:knocking=false", {"dealer": 3, "hands": ONE_SUIT_EACH}),
    ("senet", {"position": {"pieces": [[2, 4], [1, 3]], "to_move": 0, "throw": 3}}),
]


def assert_same_batches(game, device, steps=150, options=None):
    ours, theirs = make_batch(game, 70, 3), make_batch(game, 70, 9, device=device)
    expected, found = ours.reset(options=options), theirs.reset(3, options)
    for _ in range(steps):
        for array, tensor in zip(expected, found):
            assert tensor.device == theirs.device and moved(tensor, None).dtype == array.dtype
            assert np.array_equal(moved(tensor, None), array)
        expected = ours.step(ours.random_actions())
        found = theirs.step(theirs.random_actions(), out=found)
    for final in (False, True):
        seen = theirs.observe(0, final=final)
        assert np.array_equal(moved(seen, None), ours.observe(0, final=final))
    assert theirs.states.tobytes() == ours.states.tobytes()
    assert theirs.final_states.tobytes() == ours.final_states.tobytes()
    views = ours.view([4, 2]), theirs.view([4, 2])
    for part in ("states", "legal", "keys", "episodes"):
        assert getattr(views[0], part).tobytes() == getattr(views[1], part).tobytes()


def assert_same_updates(game, train, device):
    """With one gradient step in each, no shuffle matters, and only rounding sets them apart."""
    train = train | {"games": 24, "epochs": 1, "minibatch": 10**6, "learning_rate": 1e-4}
    ours, theirs = Trainer(game, train), Trainer(game, train | {"device": device}, in_tensors=True)
    assert theirs.why_games_on_cpu is None and theirs.games_device.type == device
    for _ in range(3):
        assert theirs.update() == pytest.approx(ours.update(), rel=1e-2, abs=1e-4)
    bonuses = ours.algorithm.bid_bonuses.bonuses
    assert theirs.algorithm.bid_bonuses.bonuses == pytest.approx(bonuses, rel=1e-2, abs=1e-4)
