"""mmd, rnad, nfsp, deep_cfr and alphazero: each update on a case worked by hand, and end to end."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import Minibatch, Trainer
from folkzoo.agents.learning.algorithms.deep_cfr import RegretMatching
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import InputError, Matches, make_game
from folkzoo.experiments import grade_agent, measure_exploitability
from tests.agents.test_checkpoints import assert_resumes_alike
from tests.experiments.parts_for_tests import Net
from tests.support import new_matches

KUHN, SENET = "kuhn_poker", "senet:pieces=2"
FOR_HIDDEN_CARDS = ["mmd", "rnad", "nfsp", "deep_cfr"]
PASS, BET = 0, 1
LN3 = math.log(3)


class Constant(nn.Module):
    """The same outputs everywhere. With scores of 0 and ln 3, it bets three times in four."""

    def __init__(self, game, inputs):
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(game.num_actions))
        self.values = nn.Parameter(torch.zeros(game.players))

    def forward(self, x):
        return self.scores.expand(len(x), -1), self.values.expand(len(x), -1)


class Scripted(Agent):
    def __init__(self, moves):
        super().__init__(KUHN)
        self.moves = moves

    def act(self, view):
        return np.array(self.moves)[view.states["moves"]]


def algorithm_with(name, game=KUHN, scores=None, **settings):
    """`scores` are those of each of its networks, by name."""
    algorithm = Trainer(game, {"algorithm": name, "network": Constant, **settings}).algorithm
    for network, numbers in (scores or {}).items():
        algorithm.trained[network].scores.data[:] = torch.tensor(numbers)
    return algorithm


def check_bet_call(**extras):
    """The king checks, the jack bets, and the king calls and wins 2. The king's rows come first."""
    game, key = make_game(KUHN), np.zeros(1, np.int64)
    matches = Matches(game, key, key, start=np.array([game.new_state().child(6).record]))
    played = collect(matches, [Scripted([PASS, BET, BET])], np.zeros((1, 2), np.int64))
    assert played.actions.tolist() == [PASS, BET, BET] and played.seats.tolist() == [0, 0, 1]
    return replace(played, extras={name: np.array(each) for name, each in extras.items()})


def held(buffer):
    return buffer.state_dict()["columns"]


def whole(buffer, network):
    return Minibatch(network, {name: torch.tensor(each) for name, each in held(buffer).items()})


def test_mmd_pays_for_leaving_the_old_policy_and_the_uniform_magnet():
    mmd = algorithm_with("mmd", entropy=0.2, kl_coef=0.5, value_coef=0, clip=1, gae_lambda=1)
    data = mmd.prepare(check_bet_call())
    mmd.network.scores.data[BET] = LN3
    # Returns of 2, 2 and -2 are advantages of 1/√2, 1/√2 and -√2, at ratios of 0.5, 1.5 and 1.5.
    gain = (0.5 + 1.5 - 3) / math.sqrt(2) / 3
    kl = 0.25 * math.log(0.5) + 0.75 * math.log(1.5)
    expected = -gain - 0.2 * (math.log(2) - kl) + 0.5 * kl
    assert mmd.loss(Minibatch(mmd.network, data)).item() == pytest.approx(expected, abs=1e-6)


def test_rnad_transforms_the_rewards_and_pushes_the_logits_by_neurd():
    rnad = algorithm_with(
        "rnad",
        scores={"network": [0, LN3]},
        eta=0.1,
        gae_lambda=1,
        value_coef=0,
        logit_limit=2,
        importance_clip=2,
    )
    rnad.iteration = 0  # so that the uniform regulariser stays
    data, scale = rnad.prepare(check_bet_call()), np.std([2, 2, -2]) + 1e-3
    passing, betting = (0.1 * scale * math.log(ratio) for ratio in (0.5, 1.5))
    # The king pays for its check and its call, and is paid for the jack's bet.
    returns = np.array([2 - passing + betting - betting, 2 - betting, -2 - betting + betting])
    assert data["returns"].numpy() == pytest.approx(np.outer(returns, [1, -1]), abs=1e-6)
    q = np.array([-passing, -betting]) + np.array(
        [[2 / 0.25, 0], [0, 2 / 0.75], [0, (-2 + betting) / 0.75]]
    )
    advantages = (q - (q @ [0.25, 0.75])[:, None]) / scale * [2 * 0.25, 1]
    assert data["advantages"].numpy() == pytest.approx(advantages, abs=1e-5)

    def push_on_the_bet():
        rnad.network.zero_grad()
        rnad.loss(Minibatch(rnad.network, data)).backward()
        return -rnad.network.scores.grad[BET].item()

    assert push_on_the_bet() == pytest.approx(np.diff(advantages).mean() / 2, abs=1e-5)
    rnad.network.scores.data[BET] = 4.1  # beyond the limit, only pushes towards the mean count
    assert push_on_the_bet() == pytest.approx(np.diff(advantages[[0, 2]]).sum() / 6, abs=1e-5)


@pytest.mark.parametrize("spec", ["bauernfangen:ranks=UOK,deals_per_leg=2", SENET])
def test_a_penalty_is_shared_by_the_others_whoever_moves_next(spec):
    game = make_game(spec)
    lineups = np.zeros((2, game.players), np.int64)
    played = collect(new_matches(game, 2), [make_agent("random", game)], lineups)
    paid, deals = np.random.default_rng(0).random(len(played)), played.states["deals_done"]
    for row, found in enumerate(played.with_transfers(-paid).rewards - played.rewards):
        until = played.moments[row + 1] if played.continues[row] else np.inf
        is_due = (played.moments >= played.moments[row]) & (played.moments < until)
        gains = np.zeros(game.players)
        for other in np.flatnonzero(
            is_due & (played.games == played.games[row]) & (deals == deals[row])
        ):
            gains += paid[other] / (game.players - 1)
            gains[played.seats[other]] -= paid[other] * (1 + 1 / (game.players - 1))
        assert found == pytest.approx(np.roll(gains, -played.seats[row]), abs=1e-5)


def test_nfsp_learns_q_from_all_moves_and_the_average_from_best_responses_alone():
    scores = {"network": [0, LN3], "best_response": [0.5, 1.0]}
    nfsp = algorithm_with("nfsp", scores=scores, learning_rate=1e-30, value_coef=0)
    nfsp.update(check_bet_call(is_best_response=[True, True, False]))

    # The check leads to a decision whose best move is worth 1. The bets end the game at 2 and -2.
    q_loss = nfsp.q_loss(whole(nfsp.transitions, nfsp.trained["best_response"]))
    assert q_loss.item() == pytest.approx(((0.5 - 1) ** 2 + (1 - 2) ** 2 + (1 + 2) ** 2) / 3)
    loss = nfsp.loss(whole(nfsp.best_moves, nfsp.network))
    assert len(nfsp.best_moves) == 2
    assert loss.item() == pytest.approx(-math.log(0.75))  # the check was a random move


def test_an_nfsp_seat_keeps_its_policy_for_a_whole_game():
    nfsp = Trainer("bauernfangen12", {"algorithm": "nfsp", "anticipatory": 0.3}).algorithm
    played = collect(new_matches(nfsp.game, 1000), [nfsp.actor()], np.zeros((1000, 4), np.int64))
    is_best, tracks = played.extras["is_best_response"], played.games * 4 + played.seats
    assert (is_best[1:] == is_best[:-1])[tracks[1:] == tracks[:-1]].all()
    assert is_best.mean() == pytest.approx(0.3, abs=0.03)
    assert len(np.unique(played.games[is_best])) > 600  # the seats draw apart


def test_deep_cfr_stores_sampled_regrets_and_strategies_with_their_iteration():
    cfr = algorithm_with("deep_cfr", scores={"advantages": [-1, 1]}, learning_rate=1e-30)
    cfr.updates = 2
    strategy = np.array([[0, 1]] * 3, np.float32)  # everybody bets and calls
    cfr.update(check_bet_call(strategy=strategy, is_traverser=[True, True, False]))
    # The king wins 2 whether it checks or bets. Facing the bet, a fold loses 1 where a call wins 2.
    assert sorted(held(cfr.regrets)["regrets"].tolist()) == [[-3 * 3, 0], [0, 0]]
    assert held(cfr.strategies)["strategy"].tolist() == [[0, 3]]

    # In iteration 5 the jack folds to a bet, and only the king's first decision is traversed.
    cfr.updates, cfr.trained["advantages"].scores.data[:] = 4, torch.tensor([1.0, -1])
    cfr.update(check_bet_call(strategy=1 - strategy, is_traverser=[True, False, False]))
    batch = whole(cfr.regrets, cfr.trained["advantages"])
    assert sorted(zip(batch.weights.flatten().tolist(), batch.samples.flatten().tolist())) == [
        (3, 1),
        (8, 2),
    ]
    # The mean regrets are (-3, 0) and still (0, 0), and the network says (1, -1).
    weights = np.array([3, 8 / math.sqrt(2)])
    assert cfr.advantage_loss(batch).item() == pytest.approx(
        weights @ [16 + 1, 1 + 1] / weights.sum()
    )


@pytest.mark.parametrize(
    ("advantages", "strategy"), [([1, 3], [0.25, 0.75]), ([2, -1], [1, 0]), ([-2, -1], [0, 1])]
)
def test_regret_matching(advantages, strategy):
    agent = RegretMatching(algorithm_with("deep_cfr", scores={"advantages": advantages}).bidder())
    assert agent.probabilities(sample_view(agent.game))[0].tolist() == strategy


def test_gumbel_search_improves_the_policy_by_sigma_of_the_values():
    """From a pile of 2, taking both wins and taking one loses. The network knows nothing."""
    nim = make_game("openspiel:game=nim(is_misere=False,pile_sizes=2;0)")
    network = algorithm_with(
        "alphazero", nim, {"network": [LN3] + [0] * (nim.num_actions - 1)}
    ).agent()
    search = make_agent("gumbel", nim, network=network, simulations=8, value_scale=0.02)
    view = new_matches(nim, 1).view(np.arange(1))
    actions, extras = search.act_with_extras(view)
    odds = math.exp((50 + 4) * 0.02 * (1 - -1)) / 3
    legal = np.flatnonzero(view.action_mask[0])
    assert actions[0] == legal[1] and search.analyse(view).visits[0, legal].tolist() == [4, 4]
    assert extras["policy"][0, legal] == pytest.approx(np.array([1, odds]) / (1 + odds))
    assert extras["values"][0] == pytest.approx(np.array([1, -1]) * (odds - 1) / (1 + odds))


def test_gumbel_search_weighs_a_chance_node_by_its_odds():
    """A roll of 2 or 3 wins. After a 1, or a stop, the game runs out in a draw."""
    pig = make_game("openspiel:game=pig(diceoutcomes=3,horizon=2,winscore=2)")
    search = make_agent("gumbel", pig, network=algorithm_with("alphazero", pig).agent())
    assert search.values(new_matches(pig, 1).view(np.arange(1)))[0] == pytest.approx([2 / 3, 0])


@pytest.mark.slow
def test_alphazero_learns_the_searchs_policy_and_a_mix_of_its_values_and_the_result():
    zero = algorithm_with("alphazero", SENET, gae_lambda=0.5, value_coef=2)
    played = collect(new_matches(zero.game, 1), [zero.actor()], np.zeros((1, 2), np.int64))
    values, policy = played.extras["values"], played.extras["policy"]
    data, last = zero.prepare(played), np.flatnonzero(~played.continues)[0]
    result = played.rewards[last]
    assert abs(result[0]) == 1
    assert data["returns"][last].numpy() == pytest.approx((values[last] + result) / 2)
    earlier = values[last - 1] / 2 + values[last] / 4 + result / 4
    assert data["returns"][last - 1].numpy() == pytest.approx(earlier)
    assert policy.sum(axis=1) == pytest.approx(1) and not policy[~played.view.action_mask].any()
    # Against a uniform policy, any target costs the logarithm of the number of moves.
    expected = (
        np.log(played.view.action_mask.sum(axis=1)).mean()
        + 2 * data["returns"].square().mean().item()
    )
    assert zero.loss(Minibatch(zero.network, data)).item() == pytest.approx(expected, rel=1e-5)


def test_settings_that_would_mislead():
    with pytest.raises(InputError, match="no effect"):
        Trainer(KUHN, {"algorithm": "deep_cfr", "init": "champion"})
    assert Trainer(KUHN, {"algorithm": "mmd", "entropy": 0.01}).settings.entropy_at(1) < 0.01
    assert {
        Trainer(KUHN, {"algorithm": name}).agent().temperature for name in FOR_HIDDEN_CARDS
    } == {1}


def test_alphazero_refuses_hidden_information():
    with pytest.raises(InputError, match="kuhn_poker hides information"):
        Trainer(KUHN, {"algorithm": "alphazero"})


@pytest.mark.parametrize("network", ["mlp", Net])
@pytest.mark.parametrize("name", [*FOR_HIDDEN_CARDS, "alphazero"])
@pytest.mark.slow
def test_it_resumes_bit_for_bit_with_any_network(tmp_path, name, network):
    settings = {"algorithm": name, "network": network, "minibatch": 32}
    settings |= {
        "rnad": {"iterations": 8},
        "nfsp": {"reservoir": 20, "replay": 70, "anticipatory": 0.5, "target_every": 3},
        "deep_cfr": {"reservoir": 30},
        "alphazero": {"replay": 50, "games": 1, "simulations": 4},
    }.get(name, {})
    assert_resumes_alike(settings, tmp_path, SENET if name == "alphazero" else KUHN)


@pytest.mark.slow
@pytest.mark.parametrize("name", FOR_HIDDEN_CARDS)
@pytest.mark.parametrize("spec", ["bauernfangen:players=5,deals_per_leg=1", "grasobern", SENET])
def test_it_takes_any_seats_and_turns_and_workers_change_nothing(name, spec):
    def weights(parts):
        trainer = Trainer(spec, {"algorithm": name, "games": 6, "hidden": [8]})
        for _ in range(2):
            assert np.isfinite(list(trainer.update(parts=parts).values())).all()
        return trainer.model().tensors

    np.testing.assert_equal(weights(1), weights(3))


@pytest.mark.slow
@pytest.mark.parametrize("name", FOR_HIDDEN_CARDS)
def test_it_nears_the_equilibrium_of_kuhn_poker_for_three(name):
    game = "openspiel:game=kuhn_poker(players=3)"
    trainer = Trainer(game, {"algorithm": name, "steps": 500_000, "hidden": [32]})
    trainer.train()
    assert measure_exploitability(game, trainer.agent())["nash_conv"] < 0.6  # random has 2.06


@pytest.mark.slow
def test_alphazero_learns_senet_and_its_search_plays_better_still():
    trainer = Trainer(
        "senet", {"algorithm": "alphazero", "steps": 150_000, "games": 16, "hidden": [64]}
    )
    trainer.train()
    agents = (
        make_agent("gumbel", "senet", network=trainer, simulations=16),
        trainer.agent(),
        "random",
    )
    search, network, random = (grade_agent("senet", each)["loss"] for each in agents)
    assert search < network < 0.9 * random


@pytest.mark.parametrize("iterations", [2, 10, 50])
def test_rnads_next_regulariser_comes_from_the_last_iteration(iterations):
    rnad, older = algorithm_with("rnad", iterations=iterations), 1.0
    each = 2000 // iterations
    for rnad.updates in range(2000 - each, 2000):
        older *= 1 - rnad.newest_share()
    assert older < 0.02


def test_the_papers_update_does_not_damp_a_rare_move():
    pushes = {}
    for clip in (None, 4):
        rnad = algorithm_with("rnad", scores={"network": [0, math.log(19)]}, importance_clip=clip)
        played = collect(new_matches(rnad.game, 8), [Scripted([PASS] * 3)], np.zeros((8, 2), int))
        pushes[clip] = rnad.prepare(played)["advantages"].numpy()
    assert pushes[4] == pytest.approx(pushes[None] * [4 / 20, 1], rel=1e-4)
    assert np.abs(pushes[None][:, PASS]) == pytest.approx(19, rel=0.3)


@pytest.mark.parametrize(("scale", "second"), [("largest", 0.5), ("latest", 1)])
def test_the_advantages_keep_their_scale_when_the_results_shrink(scale, second):
    mmd, spreads = algorithm_with("mmd", advantage_scale=scale), []
    for move in (BET, PASS):  # for two chips, and then for one
        played = collect(new_matches(mmd.game, 8), [Scripted([move] * 3)], np.zeros((8, 2), int))
        spreads.append(float(mmd.prepare(played)["advantages"].std(correction=0)))
    assert spreads == pytest.approx([1, second])
    assert mmd.optimiser.param_groups[0]["betas"][0] == 0.5


@pytest.mark.parametrize("name", ["nfsp", "deep_cfr"])
def test_a_huge_minibatch_draws_no_more_than_the_update_asks_for(name):
    trainer = Trainer(KUHN, {"algorithm": name, "minibatch": 10**12, "games": 8, "hidden": [4]})
    assert math.isfinite(trainer.update()["policy_loss"])
