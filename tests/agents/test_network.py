import numpy as np
import pytest
import torch

from folkzoo.agents import make_agent
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.agents.networks.inputs import input_scale
from folkzoo.agents.networks.mlp import MLP
from folkzoo.agents.networks.model import Model
from folkzoo.agents.networks.model_file import load_model, save_model
from folkzoo.agents.networks.modules import weights_of
from folkzoo.agents.networks.sparse_linear import sparse_linear
from folkzoo.envs import make_batch, make_game
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from tests.support import new_matches


def untrained(game, hidden=(50, 19)):
    rng = np.random.default_rng(0)
    network = MLP(game, game.observation_size, hidden, scale=input_scale(game), rng=rng)
    network.layers[-1].weight.data *= 200
    return network


@pytest.mark.parametrize("name", ["grasobern", "bauernfangen", "senet"])
def test_the_compiled_network_equals_torch_and_samples_its_policy(name):
    batch = make_batch(name, size=4000, seed=0)
    batch.reset()
    for _ in range(9):
        batch.step(batch.random_actions())
    network, view = untrained(batch.game), batch.view()
    agent = NetworkAgent(batch.game, Model("policy", weights_of(network)), 2, temperature=1)
    scores = network(torch.from_numpy(view.observation))[0].detach()
    expected = scores.masked_fill(~torch.from_numpy(view.action_mask), -np.inf).softmax(1).numpy()
    np.testing.assert_allclose(agent.probabilities(view), expected, atol=1e-5)
    actions = agent.act(view)
    shares = np.bincount(actions, minlength=batch.game.num_actions) / len(view)
    np.testing.assert_allclose(shares, expected.mean(axis=0), atol=0.02)
    np.testing.assert_array_equal(agent.act(view[5:8]), actions[5:8])


def test_a_model_opens_for_its_own_rules_only(tmp_path):
    game, path = make_game("senet"), tmp_path / "model.safetensors"
    model = Model("policy", weights_of(untrained(game)))
    save_model(model, path, game)
    np.testing.assert_equal(
        load_model(tmp_path, make_game("senet:max_steps=9"), Loader()).tensors, model.tensors
    )
    with pytest.raises(InputError, match="trained for senet, not grasobern"):
        make_agent(str(path), make_game("grasobern"))
    with pytest.raises(InputError, match="ruleset=full, not kendall"):
        make_agent(str(path), make_game("senet:ruleset=kendall"))
    game.version = 1
    with pytest.raises(InputError, match="senet_v0, not senet_v1"):
        make_agent(str(path), game)


def test_returns_follow_a_seat_and_bootstrap_at_truncation():
    game = make_game("senet", max_steps=12)
    data = collect(new_matches(game, 5), [make_agent("random", game)], np.zeros((5, 2), np.int64))
    values = np.random.default_rng(0).random(data.rewards.shape, np.float32)
    assert data.is_cut_off.sum() == 10
    for number, seat in set(zip(data.games, data.seats)):
        rows = np.flatnonzero((data.games == number) & (data.seats == seat))
        assert (np.diff(data.states["steps"][rows]) > 0).all()
        assert (data.returns(values, gae_lambda=1)[rows] == values[rows[-1]]).all()
        assert (data.returns(values, gae_lambda=0)[rows[:-1]] == values[rows[1:]]).all()


@pytest.mark.parametrize(("rows", "inputs", "width"), [(1, 3, 32), (130, 64, 96), (65, 479, 128)])
def test_the_sparse_layer_has_the_outputs_and_gradients_of_a_dense_one(rows, inputs, width):
    rng = np.random.default_rng(0)
    entries = rng.integers(-128, 128, (rows, inputs), np.int8) * (rng.random((rows, inputs)) < 0.4)
    weight, bias, by_output = (
        torch.tensor(rng.integers(-9, 9, shape), dtype=torch.float32, requires_grad=True)
        for shape in [(width, inputs), (width,), (rows, width)]
    )
    found = []
    for given in (torch.from_numpy(entries), torch.from_numpy(entries).float()):
        out = sparse_linear(given, weight, bias)
        found.append([out, *torch.autograd.grad(out, (weight, bias), by_output)])
    assert "Sparse" in found[0][0].grad_fn.name() and all(map(torch.equal, *found))
