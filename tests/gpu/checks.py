"""Games and learners on a device that is not the CPU. `test_devices.py` runs this file.

The device is the mock GPU, unless `FOLKZOO_TEST_DEVICE` names another, such as `cuda`.
"""

import contextlib
import os

import numpy as np
import pytest
import torch

from folkzoo.agents.learning import PPO, Trainer
from folkzoo.envs import contract, make_batch, make_game
from folkzoo.envs.compiling import rule
from folkzoo.envs.compiling.target import on_gpu
from folkzoo.envs.devices import ptx
from folkzoo.envs.devices.arrays import moved
from folkzoo.envs.drivers import batch as batches
from folkzoo.envs.kuhn_poker import game as kuhn
from folkzoo.errors import InputError
from folkzoo.experiments import resume, run
from tests.experiments.parts_for_tests import Net
from tests.odd_games import every_game, odd_game
from tests.support import every_variant
from tests.trick_games import SOLO

from . import mock, ptx_on_cpu
from .same import STARTS, assert_same_batches, assert_same_updates, every_learner

DEVICE = os.environ.get("FOLKZOO_TEST_DEVICE", mock.NAME)
_INSTALLED = DEVICE == mock.NAME and mock.install()
on_the_mock = pytest.mark.skipif(not _INSTALLED, reason="it looks into the mock")


@every_variant
def test_a_batch_equals_the_cpus(spec):
    assert_same_batches(spec, DEVICE)


@every_game()
def test_so_it_does_in_odd_games(name):
    assert_same_batches(odd_game(name), DEVICE, steps=10)


@pytest.mark.parametrize(("game", "options"), STARTS)
def test_so_it_does_from_a_start_position(game, options):
    assert_same_batches(game, DEVICE, 20, options)


@on_the_mock
def test_a_step_never_waits_for_the_device_and_its_arrays_stay_in_place():
    """A CUDA graph needs both."""

    def addresses():
        arrays = (getattr(each, "words", each) for each in vars(batch).values())
        return [each.data_ptr() for each in arrays if torch.is_tensor(each)]

    game, options = STARTS[0]
    batch = make_batch(game, 8, 0, device=DEVICE)
    out, before = batch.reset(), addresses()
    mock.WAITS.clear()
    batch.step(batch.random_actions(), out=out)
    assert mock.WAITS == []
    batch.reset(5, options)
    assert addresses() == before and len(before) == 7


@on_the_mock
@pytest.mark.parametrize("action", [2, -1, 64])
def test_an_illegal_action_is_caught_on_the_device(action):
    batch = make_batch("kuhn_poker", 2, 0, device=DEVICE)
    batch.reset()
    with pytest.raises(RuntimeError, match="an action is not legal"):
        batch.step(moved(np.array([0, action]), batch.device))


def test_threads_are_refused():
    with pytest.raises(InputError, match="has a thread for each game"):
        make_batch("kuhn_poker", 2, threads=2, device=DEVICE)


@pytest.mark.parametrize(
    "spec", [pytest.param(SOLO, id="solo"), "oh_hell:players=3,num_tricks_fixed=13"]
)
def test_a_game_on_the_kit_runs_and_learns_there(spec):
    assert_same_batches(game := make_game(spec), DEVICE)
    assert_same_updates(game, {"network": "suits:width=32,blocks=1"}, DEVICE)


def poker_that_pays(bonus):
    """A user's game, in which the first seat also gets `bonus(state)` at each move."""
    bonus = rule(bonus)

    class State(kuhn.State):
        pass

    @contract.apply_action.register
    def apply_action(state: State, action: int) -> None:
        kuhn.apply_action(state, action)
        if contract.is_over(state):
            state.score[0] += bonus(state)
            state.score[1] -= bonus(state)

    class Poker(kuhn.KuhnPoker):
        name, state_class, max_return = f"poker_with_{bonus.__name__}", State, 100

    return Poker()


def test_a_users_game_runs_there():
    def doubled(state):
        return state.score[0] // 2 if state.score[0] > 0 else int(state.seats * 0.5)

    assert_same_batches(poker_that_pays(doubled), DEVICE)


def test_a_game_that_goes_otherwise_there_is_refused():
    def target(state):
        return int(on_gpu())

    with pytest.raises(InputError, match="goes otherwise on"):
        make_batch(poker_that_pays(target), 4, device=DEVICE)
    with pytest.raises(InputError, match="goes otherwise on"):
        Trainer(poker_that_pays(target), {"device": DEVICE})


def test_a_rule_that_needs_the_cpu_is_named_and_training_plays_there():
    def logarithm(state):
        return int(np.log(state.seats + 9))

    with pytest.raises(InputError, match=r"rules use .*log.*, which only the CPU has"):
        make_batch(poker_that_pays(logarithm), 4, device=DEVICE)
    trainer = Trainer(poker_that_pays(logarithm), {"device": DEVICE, "games": 16})
    assert trainer.update()["steps"] > 16 and "only the CPU has" in trainer.why_games_on_cpu


@on_the_mock
def test_a_rule_that_raises_stops_the_device():
    def raising(state):
        if on_gpu():
            raise ValueError("no such position")
        return 0

    with pytest.raises(RuntimeError, match="cuLaunchKernel failed"):
        make_batch(poker_that_pays(raising), 4, device=DEVICE)


def test_the_code_comes_from_the_cache_next_time(monkeypatch):
    make_batch("senet", 2, device=DEVICE).reset()
    batches._reset.entry_points.clear()
    monkeypatch.setattr(ptx, "llvm_code", None)
    assert make_batch("senet", 2, device=DEVICE).reset().action_mask.any()


@on_the_mock
def test_the_mock_notices_a_misaligned_access():
    source = ".entry entry(\n)\n{\n.reg .b64 %rd<2>;\nld.param.b64 %rd0, [entry_param_0];\n"
    launch = ptx_on_cpu.compiled(source + "ld.global.b32 %rd1, [%rd0+2];\nret;\n}")
    room = np.zeros(1)
    parameter = np.array([room.ctypes.data])
    pointers = np.array([parameter.ctypes.data])
    assert launch(pointers.ctypes.data, 1, 3) == 3


@every_learner
def test_updates_equal_the_cpus(game, train):
    assert_same_updates(game, train, DEVICE)


@on_the_mock
@pytest.mark.parametrize("algorithm", ["ppo", "mmd", "rnad", "dmc"])
def test_gradient_steps_never_wait_for_the_device(algorithm):
    def waits(minibatch):
        train = {"algorithm": algorithm, "device": DEVICE, "games": 16, "minibatch": minibatch}
        trainer = Trainer("grasobern", train)
        mock.WAITS.clear()
        trainer.update()
        return len(mock.WAITS)

    assert waits(50) == waits(10**6)


class Remembering(PPO):
    """One of its tensors belongs on the device, and the other on the CPU."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kept = []

    def loss(self, batch):
        self.kept = self.kept or [batch.returns.mean(0), batch.returns.mean(0).cpu()]
        assert [each.device.type for each in self.kept] == [self.config.device, "cpu"]
        return super().loss(batch) + 0 * (batch.returns - self.kept[0]).sum()


KUHN, SENET = "kuhn_poker", "senet:pieces=2"
RUNS = [
    (KUHN, {"magnet": 0.1, "critic_sees_all": True}),
    (KUHN, {"algorithm": "dmc", "optimiser": "muon"}),
    (KUHN, {"algorithm": "branching"}),
    (KUHN, {"algorithm": "imitate", "teacher": "heuristic"}),
    (SENET, {"algorithm": "td"}),
    (SENET, {"algorithm": "expected_td"}),
    (SENET, {"algorithm": "distil", "teacher": "expectimax:depth=1"}),
    (KUHN, {"algorithm": "mmd"}),
    (KUHN, {"algorithm": "rnad"}),
    (KUHN, {"algorithm": "nfsp"}),
    (KUHN, {"algorithm": "deep_cfr"}),
    (SENET, {"algorithm": "alphazero"}),
    (KUHN, {"algorithm": Remembering, "network": Net}),
]


def stop_half_way(share, note):
    if share > 0.5:
        raise KeyboardInterrupt


def config_of(game, train, device):
    sizes = {"steps": 300, "games": 16 if game == KUHN else 1, "checkpoint_seconds": 0}
    evaluation = {"opponents": [], "snapshot_deals": 0}
    return {"game": game, "train": train | sizes | {"device": device}, "evaluation": evaluation}


@pytest.mark.parametrize(("game", "train"), RUNS)
def test_every_learner_trains_and_resumes(game, train, tmp_path):
    with contextlib.suppress(KeyboardInterrupt):
        run(config_of(game, train, DEVICE), tmp_path, stop_half_way)
    results = resume(tmp_path)
    assert results["device"] == DEVICE and results["steps"] >= 300
    if train.get("algorithm", "ppo") in ("ppo", "mmd", "rnad", "dmc", Remembering):
        assert results["games_device"] == DEVICE and "why_games_on_cpu" not in results
    else:
        assert results["games_device"] == "cpu" and "numpy" in results["why_games_on_cpu"]


class Centring(PPO):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.mean, self.on_host = None, torch.zeros(2)

    def loss(self, batch):
        self.mean = batch.returns.mean(0) if self.mean is None else self.mean
        self.on_host = self.on_host + (batch.returns - self.mean).mean(0).cpu()
        return super().loss(batch)


@pytest.mark.parametrize("algorithm", [Centring, "deep_cfr", "nfsp"])
@pytest.mark.parametrize(("first", "second"), [(DEVICE, "cpu"), ("cpu", DEVICE)])
def test_a_run_moves_between_devices(algorithm, first, second, tmp_path):
    with contextlib.suppress(KeyboardInterrupt):
        run(
            config_of(KUHN, {"algorithm": algorithm, "optimiser": "muon"}, first),
            tmp_path,
            stop_half_way,
        )
    results = resume(tmp_path, overrides=[f"train.device={second}"])
    assert results["device"] == second and results["steps"] >= 300
    assert results["games_device"] == (second if algorithm is Centring else "cpu")


@on_the_mock
def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    config = config_of(KUHN, {"minibatch": 8, "opponents": {"pool": 1}}, DEVICE)
    with contextlib.suppress(KeyboardInterrupt):
        run(config, tmp_path / "broken", stop_half_way)
    resume(tmp_path / "broken")
    run(config, tmp_path / "whole")
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1
