"""The code that plays and learns on a GPU, run on the CPU's kernels."""

import copy
import pickle
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from folkzoo.agents import Agent
from folkzoo.agents.learning import PPO, Trainer
from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.agents.referee import turns
from folkzoo.envs import IllegalActionError, make_batch, make_game, make_matches
from folkzoo.errors import InputError
from tests.experiments.parts_for_tests import encode, shape
from tests.odd_games import every_game, odd_game
from tests.support import every_variant

from .same import STARTS, assert_same_batches, assert_same_updates, every_learner


@every_variant
def test_a_batch_of_tensors_equals_a_plain_one(spec):
    assert_same_batches(spec, "cpu", steps=60)


@every_game()
def test_so_it_does_in_odd_games(name):
    assert_same_batches(odd_game(name), "cpu", steps=10)


@pytest.mark.parametrize(("game", "options"), STARTS)
def test_so_it_does_from_a_start_position(game, options):
    assert_same_batches(game, "cpu", 20, options)


def test_a_batch_of_tensors_takes_any_whole_numbers_and_threads():
    ours, theirs = make_batch("kuhn_poker", 4, 0), make_batch("kuhn_poker", 4, 0, 2, "cpu")
    ours.reset(), theirs.reset()
    every_other = torch.tensor([0, 9, 1, 9, 1, 9, 0, 9])[::2]
    for actions in ([0, 1, 1, 0], np.int8([0, 1, 1, 0]), every_other, every_other.int()):
        assert np.array_equal(theirs.step(actions).observation, ours.step([0, 1, 1, 0]).observation)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (torch.tensor([0, 2]), "game 1: action 2 is not legal"),
        (torch.tensor([0.0, 1.0]), "must be integers, not torch.float32"),
        (torch.tensor([True, False]), "must be integers, not torch.bool"),
        (torch.tensor([[0], [1]]), r"the shape \(2,\), not \(2, 1\)"),
    ],
)
def test_bad_actions_are_refused_and_no_game_moves(actions, cause):
    batch = make_batch("kuhn_poker", 2, 0, device="cpu")
    batch.reset()
    before = batch.states
    with pytest.raises(IllegalActionError, match=cause):
        batch.step(actions)
    assert batch.states.tobytes() == before.tobytes()


def test_a_step_to_reuse_must_be_of_the_batchs_own_kind():
    ours, theirs = make_batch("kuhn_poker", 2), make_batch("kuhn_poker", 2, device="cpu")
    arrays, tensors = ours.reset(), theirs.reset()
    with pytest.raises(InputError, match=r"out.observation must be .* int8 tensor on cpu"):
        theirs.step([0, 0], out=arrays)
    with pytest.raises(InputError, match=r"out.observation must be .* int8 array"):
        ours.step([0, 0], out=tensors)
    with pytest.raises(InputError, match=r"out.player must be .* contiguous"):
        theirs.step([0, 0], out=tensors._replace(player=torch.zeros(4, dtype=torch.int64)[::2]))
    with pytest.raises(InputError, match="device is abacus, which torch cannot use"):
        make_batch("kuhn_poker", 2, device="abacus")


@every_learner
def test_updates_in_tensors_equal_those_in_numpy(game, train):
    assert_same_updates(game, train, "cpu")


class OwnTargets(PPO):
    def prepare(self, experience):
        self.met = type(experience.actions)
        return super().prepare(experience)


class OwnTargetsInTensors(PPO):
    supports_tensors = True

    def prepare(self, experience):
        self.met = type(experience.actions)
        return super().prepare(experience)


class Heir(OwnTargets):
    supports_tensors = True


@pytest.mark.parametrize(
    ("train", "cause"),
    [
        ({"encoder": encode}, "the encoder"),
        ({"shaping": shape}, "the shaping"),
        ({"algorithm": OwnTargets}, "OwnTargets.prepare()"),
        ({"algorithm": Heir}, "OwnTargets.prepare()"),
        ({"algorithm": "deep_cfr"}, "DeepCFR.update()"),
        ({"opponents": {"baselines": {"random": 1}}}, "the opponent random"),
    ],
)
def test_a_part_that_needs_numpy_keeps_the_games_on_the_cpu(train, cause):
    trainer = Trainer("kuhn_poker", train | {"games": 16}, in_tensors=True)
    assert trainer.games_device is None and trainer.why_games_on_cpu == f"{cause} works with numpy"
    assert (
        trainer.update()["steps"] == Trainer("kuhn_poker", train | {"games": 16}).update()["steps"]
    )


@pytest.mark.parametrize(
    ("algorithm", "kind"), [(OwnTargets, np.ndarray), (OwnTargetsInTensors, torch.Tensor)]
)
def test_an_algorithm_meets_tensors_only_if_it_says_that_it_can(algorithm, kind):
    trainer = Trainer("kuhn_poker", {"algorithm": algorithm, "games": 16}, in_tensors=True)
    trainer.update()
    assert trainer.algorithm.met is kind


def test_the_games_move_to_the_device_once_a_warm_start_is_over():
    train = {"teacher": "heuristic", "warm_start_steps": 10, "games": 16}
    trainer = Trainer("kuhn_poker", train, in_tensors=True)
    assert trainer.games_device is None
    trainer.update()
    assert trainer.games_device == torch.device("cpu") and trainer.why_games_on_cpu is None


def test_workers_play_on_their_own_cpus():
    def sent(play, tasks):
        return (play(task) for task in tasks if copy.deepcopy(task.placement) is None)

    trainer = Trainer("kuhn_poker", {"games": 16}, in_tensors=True)
    assert pickle.loads(pickle.dumps(trainer.algorithm.actor())).model.placement is None
    assert trainer.update(sent, 2)["steps"] > 16 and trainer.why_games_on_cpu == "workers play them"


@pytest.mark.parametrize("network", ["mlp", "suits:width=32,blocks=1"])
def test_bfloat16_changes_the_rounding_and_leaves_the_weights_float32(network):
    train = {"network": network, "games": 16, "optimiser": "muon"}
    full, reduced = (
        Trainer("bauernfangen", train | {"precision": each}, in_tensors=True)
        for each in ("float32", "bfloat16")
    )
    exact, rounded = full.update()["value_loss"], reduced.update()["value_loss"]
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.1)
    assert {each.dtype for each in reduced.model().tensors.values()} == {np.dtype(np.float32)}


@pytest.mark.parametrize(("owner", "method"), [(PPO, "prepare"), (NetworkAgent, "outputs")])
def test_a_lack_of_memory_is_explained(owner, method, monkeypatch):
    monkeypatch.setattr(owner, method, Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(InputError, match=r"lower train\.games"):
        Trainer("kuhn_poker", {"games": 16}).update()


def test_an_agent_cannot_make_a_move_legal_by_changing_its_view():
    class Cheat(Agent):
        def act(self, view):
            view.legal[:] = 2**self.game.num_actions - 1
            return np.zeros(len(view), np.int64)

    game = make_game("grasobern")
    with pytest.raises(IllegalActionError):
        list(turns(make_matches(game, 4, 0), [Cheat(game)], np.zeros((4, 4), np.int64)))
