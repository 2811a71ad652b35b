"""Each learner learns, quickly and with a seed."""

import numpy as np
import pytest
import torch

from folkzoo.agents.learning.bids import BidBonuses
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.learning.league import League, Snapshot
from folkzoo.agents.learning.muon import _orthogonalised
from folkzoo.agents.learning.settings import OpponentSettings, TrainSettings
from folkzoo.agents.learning.trainer import Trainer
from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.agents.networks.mlp import MLP
from folkzoo.agents.networks.model_file import save_model
from folkzoo.envs import make_game
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, measure_exploitability, play_arena
from tests.support import against, new_matches

ALONE = [(0,), (1,), (2,), (3,)]
CARDS = "bauernfangen:deals_per_leg=1"


def trained(spec, settings):
    trainer = Trainer(make_game(spec), settings, seed=0)
    trainer.train()
    return trainer


def small(**settings):
    hidden = {} if "network" in settings else {"hidden": [64]}
    budget = {"steps": 120_000, "games": 128, "minibatch": 512, "learning_rate": 5e-3}
    return TrainSettings(**budget | hidden | settings)


def against_random(game, agent, deals=500):
    return against(game, agent, "random", deals)


every_learner = pytest.mark.parametrize(
    ("spec", "settings"),
    [
        (CARDS, {}),
        (CARDS, {"critic_sees_all": True, "magnet": 0.05, "magnet_every": 3}),
        (CARDS, {"opponents": {"latest": 0, "pool": 1, "baselines": {"heuristic": 1}}}),
        (CARDS, {"algorithm": "dmc", "epsilon": 0.2}),
        (CARDS, {"algorithm": "imitate", "teacher": "pimc:worlds=2"}),
        (CARDS, {"algorithm": "branching", "network": "suits:width=32,blocks=1"}),
        (CARDS, {"network": "suits:width=32,blocks=1", "optimiser": "muon"}),
        ("senet:pieces=3", {"algorithm": "td"}),
        ("senet:pieces=2", {"algorithm": "expected_td"}),
    ],
)


@every_learner
def test_every_learner_makes_an_update(spec, settings):
    trainer = Trainer(spec, small(**settings, games=4))
    before, metrics = trainer.model().tensors, trainer.update()
    assert np.isfinite(list(metrics.values())).all() and metrics["steps"] > 0
    assert any(not np.array_equal(v, before[k]) for k, v in trainer.model().tensors.items())


@pytest.mark.slow
@every_learner
def test_a_learner_gets_clearly_better_and_can_guide_search(tmp_path, spec, settings):
    trainer = trained(spec, small(**settings))
    game, first = trainer.game, trainer.league.snapshots[0].model
    before = against_random(game, NetworkAgent(game, first))
    after = against_random(game, NetworkAgent(game, trainer.algorithm.model()))
    assert after["ci95"][0] > max(before["ci95"][1], 0)
    if settings.keys() & {"critic_sees_all", "opponents", "teacher", "optimiser"}:
        return  # another case searches with the same kind of model

    trainer.save(tmp_path / "trained")
    save_model(first, tmp_path / "untrained", game)
    searches = ["pimc:worlds=2", "pimc:worlds=4,horizon=0", "ismcts:iterations=8,horizon=0"]
    if game.name == "senet":
        searches = ["expectimax:depth=1", "mcts:iterations=8,horizon=0"]
    for search in searches:
        guided, control = (
            f"{search},network={tmp_path / name}" for name in ("trained", "untrained")
        )
        results = play_arena(game, [guided, control], deals=3000, adjust=False)
        assert results["differences"][0]["ci95"][0] > 0, search


def kuhn_nash_conv(seed):
    trainer = Trainer("kuhn_poker", load_config("kuhn_poker").train, seed)
    trainer.train()
    return measure_exploitability("kuhn_poker", trainer.agent())["nash_conv"]


@pytest.mark.slow
def test_ppo_comes_close_to_kuhn_pokers_equilibrium():
    assert kuhn_nash_conv(0) < 0.15  # for any seed; random play has 0.92


@pytest.mark.slow
def test_on_average_over_seeds_it_comes_closer():
    assert np.mean([kuhn_nash_conv(seed) for seed in range(8)]) < 0.05


def test_training_repeats_and_leaves_the_global_generators_alone():
    settings = TrainSettings(steps=4000, games=64)
    np.random.seed(1)
    torch.manual_seed(1)
    first = trained(CARDS, settings).algorithm.model()
    drawn = np.random.rand(), torch.rand(1).item()
    np.testing.assert_equal(trained(CARDS, settings).algorithm.model().tensors, first.tensors)
    assert drawn == (
        np.random.RandomState(1).rand(),
        torch.rand(1, generator=torch.manual_seed(1)).item(),
    )


def test_init_starts_from_a_model_of_the_same_shape(tmp_path):
    source = trained(CARDS, TrainSettings(steps=1000, hidden=[16]))
    source.save(tmp_path / "model.safetensors")
    heir = trained(CARDS, TrainSettings(steps=1, hidden=[16], init=str(tmp_path)))
    np.testing.assert_equal(
        heir.league.snapshots[0].model.tensors, source.algorithm.model().tensors
    )
    with pytest.raises(InputError, match=r"hidden layers \[16\]"):
        trained(CARDS, TrainSettings(steps=1, init=str(tmp_path)))


def test_the_sparse_layer_has_the_gradients_of_the_dense_one():
    rng = np.random.default_rng(0)
    network = MLP(make_game("senet"), 70, [33], scale=rng.random(70, np.float32), rng=rng)
    inputs = torch.from_numpy(rng.choice([0, 0, 0, 1, -3], (150, 70)).astype(np.int8))
    first, last = network.layers
    dense = last(first(inputs * network.input_scale).relu())
    for sparse_gradient, dense_gradient in zip(
        torch.autograd.grad(
            torch.cat(network(inputs), dim=1).square().sum(), list(first.parameters())
        ),
        torch.autograd.grad(dense.square().sum(), list(first.parameters())),
    ):
        torch.testing.assert_close(sparse_gradient, dense_gradient)


def test_a_league_meets_the_snapshots_that_it_loses_to_most():
    league = League(
        OpponentSettings(latest=1, pool=2, baselines={"random": 1}, weighting="pfsp"), ALONE
    )
    league.snapshots = [Snapshot(0, None), Snapshot(1, None)]
    assert league.shares() == pytest.approx([0.25] * 4)
    lineups = league.lineups(4000, np.random.default_rng(0))
    assert set((lineups == 0).sum(axis=1)) == {1, 4}
    wins = np.where(lineups.max(axis=1, keepdims=True) == 2, 1.0, -1.0)
    league.record(lineups, np.where(lineups == 0, 3 * wins, -wins))
    assert league.shares() == pytest.approx([0.25, 0.25, 0, 0.5], abs=0.01)


def test_psro_plays_the_nash_mixture_of_its_snapshots():
    league = League(OpponentSettings(weighting="psro"), ALONE)
    # Rock, paper and scissors, of which the last wins double; then one that loses to all.
    margins = [[], [1], [-1, 2], [-1, -1, -1]]
    league.snapshots = [Snapshot(0, None, margins=each) for each in margins]
    assert league.shares() == pytest.approx([0, 0.5, 0.25, 0.25, 0], abs=1e-3)


@pytest.mark.slow
def test_psro_measures_its_snapshots_and_leaves_the_untrained_one_behind():
    league = trained(CARDS, small(snapshots=4, opponents={"weighting": "psro"})).league
    assert [len(each.margins) for each in league.snapshots] == [0, 1, 2, 3, 4]
    assert league.snapshots[-1].margins[0] > 0
    assert league.meta_strategy()[0] < 1e-3


def mords_in_1000_games(trainer):
    lineups = np.zeros((1000, 4), np.int64)
    played = collect(new_matches(trainer.game, 1000), [trainer.algorithm.actor()], lineups)
    return np.count_nonzero(played.actions == trainer.game.action_named("mord"))


@pytest.mark.slow
def test_rehearsal_keeps_a_policy_bidding():
    def mords(**rehearsal):
        settings = {"games": 128, "hidden": [8], "minibatch": 256, "learning_rate": 0.02}
        trainer = Trainer("grasobern:knocking=false", settings | rehearsal)
        for _ in range(25):
            trainer.update()
        return mords_in_1000_games(trainer)

    assert mords(bid_share=0.3) >= 30 + 2 * mords(rehearsal=False)


@pytest.mark.parametrize("algorithm", ["dmc", "nfsp", "deep_cfr"])
def test_rehearsal_brings_a_network_of_values_back_to_bidding(algorithm):
    settings = {"algorithm": algorithm, "games": 64, "hidden": [8], "learning_rate": 1e-6}
    trainer = Trainer("grasobern:knocking=false", settings)
    for network in trainer.algorithm.trained.values():
        network.layers[-1].bias.data[list(trainer.game.bid_actions)] = -20
    trainer.algorithm.updates = 1  # deep_cfr's first strategy is uniform
    assert mords_in_1000_games(trainer) == 0
    trainer.update()
    assert mords_in_1000_games(trainer) > 30


def test_a_policy_is_paid_what_a_bid_costs_and_more_if_it_is_too_rare():
    bids = BidBonuses(make_game("grasobern"))
    rare, common, profitable, *_ = bids.game.bid_actions
    policy = np.zeros((300, 40))
    policy[:, [rare, common, profitable]] = 0.1 / np.e, 0.1 * np.e, 0.1
    actions, advantages = np.repeat([rare, common, profitable], 100), np.repeat([-3, -3, 1], 100)
    bids.pay_for(actions, advantages, policy, times=30)
    assert bids.bonuses[[rare, common, profitable]] == pytest.approx([4, 2, 0])
    assert np.count_nonzero(bids.bonuses) == 2
    bids.pay_for(actions, advantages + bids.bonuses[actions], policy, times=30)
    assert bids.bonuses[[rare, common, profitable]] == pytest.approx([4, 2, 0])


def test_rehearsal_is_refused_where_it_has_no_effect():
    for game, settings, cause in [
        ("senet", {"bid_share": 0.2}, "senet has no bids"),
        ("grasobern", {"rehearsal": False, "bid_share": 0.2}, "rehearsal is false"),
        ("grasobern", {"algorithm": "imitate", "teacher": "random", "rehearsal": False}, "teacher"),
    ]:
        with pytest.raises(InputError, match=cause):
            Trainer(game, settings)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_ppo_learns_on_cuda():
    trainer = trained(CARDS, small(device="cuda", critic_sees_all=True))
    assert (
        against_random(trainer.game, NetworkAgent(trainer.game, trainer.algorithm.model()))["ci95"][
            0
        ]
        > 0
    )


def test_muon_brings_singular_values_near_one_and_drops_subnormal_momentum():
    momentum = torch.randn(1, 32, 64, generator=torch.Generator().manual_seed(0))
    momentum[0, 0] = 1e-40
    (step,) = _orthogonalised(momentum)
    assert not step[0].any()
    assert torch.linalg.svdvals(step[1:]).tolist() == pytest.approx([1] * 31, abs=0.35)
