"""The learners' targets and losses, against figures worked out another way."""

import math

import numpy as np
import pytest
import torch

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Minibatch, Trainer
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.networks.afterstates import afterstates
from folkzoo.envs import State, make_game
from folkzoo.envs.bauernfangen import FARMERS, is_catching, worth
from tests.support import new_matches


def test_a_return_holds_only_the_farmers_of_its_own_deal():
    game = make_game("bauernfangen")
    data = collect(new_matches(game, 100), [make_agent("random", game)], np.zeros((100, 4), int))
    for state, returns in zip(data.states, data.returns()):
        at_stake = worth(FARMERS & (~state.gone | state.trick)) / 100
        assert returns.sum() == pytest.approx(at_stake if is_catching(state) else -at_stake)


def update_of(trainer):
    """The experience that the algorithm is given in one update, and what it prepares from it."""
    seen = []
    trainer.algorithm.update = lambda data: seen.extend((data, trainer.algorithm.prepare(data)))
    trainer.update()
    return seen


def test_td_trains_on_the_afterstate_of_every_move_and_counts_only_choices():
    trainer = Trainer("senet:pieces=2", {"algorithm": "td", "games": 20})
    data, prepared = update_of(trainer)
    assert len(prepared["targets"]) == data.final_states["steps"].sum()
    assert trainer.steps == (data.view.action_mask.sum(axis=1) > 1).sum() < len(data)


def test_td_targets_count_seats_from_the_side_about_to_throw():
    trainer = Trainer("senet:pieces=2", {"algorithm": "td", "games": 5, "gae_lambda": 1})
    data, prepared = update_of(trainer)
    extra_turns = 0
    for record, action, game, targets in zip(
        data.states, data.actions, data.games, prepared["targets"]
    ):
        after = State(trainer.game, record).child(action)
        if not after.is_over:
            thrower = after.record.turn
            assert targets.tolist() == pytest.approx(data.payoffs[game, [thrower, 1 - thrower]])
            extra_turns += thrower == record.player
    assert extra_turns > 0


def test_expected_td_sums_errors_that_average_over_the_throws():
    settings = {"algorithm": "expected_td", "games": 2, "gae_lambda": 0.5, "epsilon": 0.3}
    trainer = Trainer("senet:pieces=2", settings)
    data, prepared = update_of(trainer)
    learner = trainer.algorithm

    def worth(state, action):

        after = afterstates(trainer.game, np.array([state.record]), np.array([action]))
        values = learner.predict(learner.network, learner.inputs(after.view))[1].numpy()
        return np.roll(after.worth(values)[0], state.player)

    def backed_up(state):
        if state.is_chance:
            return sum(p * backed_up(state.child(throw)) for throw, p in state.chance_outcomes)
        return max((worth(state, a) for a in state.legal_actions), key=lambda w: w[state.player])

    rows = np.flatnonzero(data.games == 0)
    rows = rows[np.argsort(data.states["steps"][rows])]
    tail = 0
    for place in range(len(rows) - 2, len(rows) - 30, -1):
        state, action = State(trainer.game, data.states[rows[place]]), data.actions[rows[place]]
        after, now = state.child(action), worth(state, action)
        tail = backed_up(after) - now + 0.5 * tail
        expected = np.roll(now + tail, -after.record.turn)
        assert prepared["targets"][place].tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("old_chance", "advantage", "surrogate", "has_gradient"),
    [
        (0.75, 2.0, 2.0, True),
        (0.5, 2.0, 2.4, False),  # a ratio of 1.5 is clipped to 1.2...
        (0.5, -2.0, -3.0, True),  # ...but not where that would lessen the loss
        (1.0, -2.0, -1.6, False),
        (1.0, 2.0, 1.5, True),
    ],
)
def test_ppos_loss_by_hand(old_chance, advantage, surrogate, has_gradient):
    scores = torch.tensor([[0.0, math.log(3), 50.0]], requires_grad=True)
    columns = {
        "inputs": [0.0],
        "masks": [[True, True, False]],
        "actions": [1],
        "old_log_probs": [math.log(old_chance)],
        "advantages": [advantage],
        "returns": [[2.0, -2.0]],
        "value_scales": [[2.0]],
    }
    columns = {name: torch.tensor(column) for name, column in columns.items()}

    def loss(**settings):
        batch = Minibatch(lambda _: (scores, torch.tensor([[1.0, 1.0]])), columns, torch.arange(1))
        return Trainer("kuhn_poker", {"clip": 0.2, **settings}).algorithm.loss(batch)

    entropy, value_loss = -0.25 * math.log(0.25) - 0.75 * math.log(0.75), (0.25 + 2.25) / 2
    expected = -surrogate - 0.1 * entropy + 0.5 * value_loss
    assert loss(entropy=0.1, value_coef=0.5).item() == pytest.approx(expected, abs=1e-5)
    (gradient,) = torch.autograd.grad(loss(entropy=0), scores)
    assert bool(gradient[0, 1] * advantage < 0) == has_gradient and gradient[0, 2] == 0
