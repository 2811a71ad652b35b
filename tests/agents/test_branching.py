"""Branching's labels, against playouts in plain Python, and its exploration of bids."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Minibatch, Trainer
from folkzoo.agents.learning.bids import Explorer, value_bonuses
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.learning.playouts import Critic, distinct_moves, play_out, with_equivalents
from folkzoo.envs import State, make_game
from folkzoo.envs.contract import redundant_actions
from folkzoo.envs.view import view_of
from folkzoo.experiments import measure_exploitability, play_arena, resume, run
from tests.support import against, new_matches

BRANCHING = {"algorithm": "branching", "network": "suits:width=32,blocks=1"}


def self_play(agent, games):
    lineups = np.zeros((games, agent.game.players), np.int64)
    return collect(new_matches(agent.game, games), [agent], lineups)


def plain_return(agent, state, action, gae_lambda, horizon):
    """The mover's λ-return, one move at a time."""
    mover, deal, before = state.player, state.deals_done, state.returns[state.player]
    state, estimates = state.child(action), []
    while state.player >= 0 and state.deals_done == deal and len(estimates) < horizon:
        view = view_of(agent.game, np.array([state.record]), np.arange(1), np.arange(1))
        legal = int(view.legal[0])
        is_choice = (legal & ~redundant_actions(state.record, legal)).bit_count() > 1
        if state.player == mover and is_choice and action not in agent.game.bid_actions:
            estimates.append(state.returns[mover] - before + agent.outputs(view)[1][0, 0])
        state.apply(agent.act(view)[0] if is_choice else state.legal_actions[0])
    result = estimates.pop() if len(estimates) == horizon else state.returns[mover] - before
    for estimate in reversed(estimates):
        result = gae_lambda * result + (1 - gae_lambda) * estimate
    return result


@pytest.mark.parametrize(
    "spec", ["grasobern:knocking=false,deals=2", "bauernfangen:deals_per_leg=1"]
)
@pytest.mark.parametrize(("gae_lambda", "horizon"), [(1, 99), (0.6, 2)])
def test_each_move_gets_the_return_of_its_own_playout(spec, gae_lambda, horizon):
    agent = Trainer(spec, BRANCHING).agent()
    data = self_play(agent, 3)
    lowest = data.view.action_mask.argmax(axis=1)
    tried = distinct_moves(data.view, lowest) | np.eye(agent.game.num_actions, dtype=bool)[lowest]
    rows = np.arange(len(data))
    results = play_out(Critic(agent, gae_lambda, horizon), data, rows, tried, rows)
    results = with_equivalents(data.view, tried, results)[:, :, 0]
    assert (np.isnan(results) != data.view.action_mask).all()
    for record, found, legal in zip(data.states, results, data.view.legal):
        state, redundant = State(agent.game, record), redundant_actions(record, int(legal))
        for action in state.legal_actions:
            if not redundant >> action & 1:
                expected = plain_return(agent, state, action, gae_lambda, horizon)
            assert found[action] == pytest.approx(expected, abs=1e-4)


def test_opponents_keep_their_seats_in_a_playout():
    game = make_game("bauernfangen12")
    own, opponent = make_agent("champion:transfer=true", game), make_agent("heuristic", game)
    lineups = 1 - np.eye(4, dtype=np.int64)
    data = replace(collect(new_matches(game, 4), [own, opponent], lineups), opponents=[opponent])
    rows = np.arange(len(data))
    results = play_out(own, data, rows, data.view.action_mask, rows)
    assert len(rows) and (np.isnan(results[:, :, 0]) != data.view.action_mask).all()
    for row, action in zip(*np.nonzero(data.view.action_mask)):
        mover, before = data.seats[row], State(game, data.states[row])
        state = before.child(action)
        while not state.is_over:
            view = view_of(game, np.array([state.record]), np.arange(1), np.arange(1))
            state.apply((own if state.player == mover else opponent).act(view)[0])
        gains = np.roll(np.subtract(state.returns, before.returns), -mover)
        assert results[row, action] == pytest.approx(gains, abs=1e-6)


def test_against_a_fixed_opponent_it_finds_the_best_response():
    opponents = {"latest": 0, "baselines": {"random": 1}}
    settings = {
        "steps": 40_000,
        "games": 1024,
        "hidden": [32],
        "minibatch": 128,
        "learning_rate": 1e-2,
    }
    trainer = Trainer("kuhn_poker", {"algorithm": "branching", "opponents": opponents, **settings})
    trainer.train()
    best = np.mean(measure_exploitability("kuhn_poker", "random")["best_response_values"])
    assert against(trainer.game, trainer.agent(), "random", 20_000)["mean"] > best - 0.03


def test_luck_that_all_moves_share_is_no_error_in_their_advantages():
    algorithm = Trainer("bauernfangen", {**BRANCHING, "value_coef": 0}).algorithm
    data = algorithm.prepare(self_play(algorithm.agent(), 4))
    rows = torch.arange(len(data["masks"]))
    scores = algorithm.predict(algorithm.network, data["inputs"])[0]

    def loss(targets):
        return algorithm.loss(
            Minibatch(algorithm.network, data | {"targets": targets}, rows)
        ).item()

    assert loss(scores + rows[:, None] % 5) == pytest.approx(0, abs=1e-6)
    assert loss(scores + torch.arange(20) % 5) > 1


def test_a_network_that_never_bids_is_made_to_on_its_best_hands():
    trainer = Trainer("grasobern", BRANCHING)
    trainer.algorithm.network.head.bias.data[2:8] = -2
    trainer.algorithm.network.head.weight.data *= 50
    agent = trainer.agent()
    data = self_play(agent, 500)
    view = replace(data.view, keys=np.arange(len(data)))
    scores = np.where(view.action_mask, agent.outputs(view)[0], -np.inf)
    explorer = Explorer(
        agent,
        value_bonuses(agent.game, scores / agent.game.stakes(view.states)[:, None], 50),
        epsilon=0,
    )
    for bid in (34, 35, 36):
        legal = view[np.flatnonzero(view.action_mask[:, bid])]
        made = explorer.act(legal) == bid
        gaps = np.diff(agent.outputs(legal)[0][:, [32, bid]])[:, 0]
        assert made.sum() >= 10 and gaps[made].mean() > gaps[~made].mean()


def test_an_update_learns_from_the_playouts_that_the_last_began_on_any_threads():
    batches = []
    for threads in (1, 3):
        algorithm = Trainer("grasobern", BRANCHING).algorithm
        algorithm.threads = threads
        data = [self_play(algorithm.agent(), games) for games in (4, 40, 4)]
        batches.append([algorithm.prepare(each)["targets"].numpy() for each in data])
    np.testing.assert_equal(*batches)
    first, second, third = batches[0]
    assert np.array_equal(first, second) and len(third) > 4 * len(first)


def test_a_lower_power_of_the_stakes_plays_out_more_of_the_normal_game():
    def share_of_lowest_stakes(power):
        trainer = Trainer("grasobern:knocking=false", {**BRANCHING, "branch_stakes": power})
        trainer.algorithm.network.head.bias.data[2:8] = -0.05  # so that some deals have no bid
        trainer.algorithm.prepare(self_play(Explorer(trainer.agent(), np.zeros(40), 0), 200))
        return np.mean(trainer.algorithm.labels.columns()["stakes"] == 1)

    assert share_of_lowest_stakes(0) > 1.5 * share_of_lowest_stakes(1) > 0


@pytest.mark.slow
def test_it_resumes_bit_for_bit_and_workers_change_nothing(tmp_path):
    def stop(done, note):
        if done > 0.4:
            raise KeyboardInterrupt

    train = {**BRANCHING, "optimiser": "muon", "steps": 3000, "games": 32, "checkpoint_seconds": 0}
    evaluation = {"opponents": [], "snapshot_deals": 0}
    config = {"game": "grasobern", "train": train, "evaluation": evaluation}
    run(config, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run(config, tmp_path / "stopped", stop)
    resume(tmp_path / "stopped", overrides=["compute.workers=2"])
    whole, stopped = (
        load_file(tmp_path / name / "model.safetensors") for name in ("whole", "stopped")
    )
    np.testing.assert_equal(whole, stopped)


@pytest.mark.parametrize(
    ("game", "games"),
    [("kuhn_poker", 512), pytest.param("senet:pieces=3", 32, marks=pytest.mark.slow)],
)
def test_it_learns_other_games_with_the_mlp(game, games):
    settings = {"steps": 120_000, "games": games, "hidden": [64], "minibatch": 512}
    trainer = Trainer(game, {"algorithm": "branching", "learning_rate": 5e-3, **settings})
    trainer.train()
    assert play_arena(game, [trainer.agent(), "random"], deals=2000)["agents"][0]["ci95"][0] > 0
