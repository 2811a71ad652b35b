"""Every search takes any network, and a user's is asked in batches."""

import cloudpickle
import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.networks.mlp import MLP
from folkzoo.agents.networks.modules import load_weights
from folkzoo.errors import InputError
from tests.experiments import parts_for_tests


class Copy(MLP):
    """A user's copy of our MLP, which torch has to run."""

    calls = 0
    fails = False

    def forward(self, inputs):
        Copy.calls += 1
        if Copy.fails:
            raise KeyboardInterrupt
        return super().forward(inputs)


def twins(game, algorithm="ppo"):
    """One network as two agents: compiled, and as a user's."""
    ours = Trainer(game, {"algorithm": algorithm})
    ours.algorithm.network.layers[-1].weight.data *= 30
    theirs, weights = Trainer(game, {"algorithm": algorithm, "network": Copy}), ours.model().tensors
    # A user's network is given inputs that are already scaled.
    load_weights(
        theirs.algorithm.network, weights | {"input_scale": 0 * weights["input_scale"] + 1}
    )
    return ours.agent(), theirs.agent()


@pytest.mark.parametrize(
    ("game", "algorithm", "search"),
    [
        ("bauernfangen", "ppo", "pimc:worlds=4"),
        ("senet", "td", "expectimax"),
        ("senet", "ppo", "gumbel:simulations=8"),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [
                ("grasobern", "dmc", "pimc:worlds=4,beliefs=true,exact_cards=2"),
                ("bauernfangen", "ppo", "ismcts:iterations=12,horizon=2"),
                ("senet", "td", "mcts:iterations=8,horizon=1"),
            ]
        ),
    ],
)
def test_a_users_copy_of_the_mlp_makes_the_same_moves(game, algorithm, search):
    compiled, in_torch = (make_agent(search, game, network=each) for each in twins(game, algorithm))
    view = sample_view(compiled.game, 4)[:80]
    assert np.mean(compiled.act(view) == in_torch.act(view)) > 0.97
    assert (
        np.isclose(compiled.values(view), in_torch.values(view), atol=1e-4, equal_nan=True).mean()
        > 0.995
    )


def test_many_searches_cost_no_more_calls_than_the_longest(
    monkeypatch,
):
    monkeypatch.setattr("folkzoo.agents.networks.module_scorer._USES_BEFORE_A_TRIAL", None)
    search = make_agent("gumbel:simulations=8", "senet", network=twins("senet")[1])
    view = sample_view(search.game, 4)[:5]
    search.act(view[:1])  # which builds the network, and tries it
    Copy.calls = 0
    search.act(view)
    together, alone = Copy.calls, []
    for row in range(len(view)):
        Copy.calls = 0
        search.act(view[row : row + 1])
        alone.append(Copy.calls)
    assert together == max(alone) > 8


def test_an_interrupt_in_the_network_ends_all_searches_and_harms_none_that_follow(monkeypatch):
    search = make_agent("pimc:worlds=2", "bauernfangen", network=twins("bauernfangen")[1])
    view = sample_view(search.game, 1)[:4]
    before = search.values(view)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Copy, "fails", True)
        search.act(view)
    np.testing.assert_equal(search.values(view), before)


def test_a_search_on_a_trainer_follows_its_updates():
    trainer = Trainer("kuhn_poker", {"learning_rate": 0.1})
    live, view = (
        make_agent("pimc:horizon=0", trainer.game, network=trainer),
        sample_view(trainer.game),
    )
    before = live.values(view)
    trainer.update()
    now = make_agent("pimc:horizon=0", trainer.game, network=trainer.agent()).values(view)
    assert not np.array_equal(now, before)
    np.testing.assert_equal(cloudpickle.loads(cloudpickle.dumps(live)).values(view), now)
    np.testing.assert_equal(live.values(view), now)


def test_a_stored_network_of_a_users_needs_trust(tmp_path):
    trainer = Trainer("kuhn_poker", {"network": f"{parts_for_tests.__file__}:Net"})
    trainer.save(path := tmp_path / "mine.safetensors")
    with pytest.raises(InputError, match="trust=true"):
        make_agent(f"pimc:network={path}", "kuhn_poker")
    stored, view = (
        make_agent(f"pimc:network={path},trust=true,worlds=4", "kuhn_poker"),
        sample_view(trainer.game),
    )
    given = make_agent("pimc:worlds=4", "kuhn_poker", network=trainer.agent())
    np.testing.assert_equal(stored.values(view), given.values(view))


def test_what_is_no_network_of_this_game_is_refused():
    for settings, cause in [
        ({"network": make_agent("random", "senet")}, "neither a trained agent nor a Trainer"),
        ({"network": make_agent("champion", "grasobern")}, "made for grasobern"),
        ({"trust": True}, "no effect"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent("mcts", "senet", **settings)
