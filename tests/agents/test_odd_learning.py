"""Every learner, at its defaults, on games of unusual shapes, against exact enumeration."""

import numpy as np
import pytest

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.learning.algorithms import ALGORITHMS
from folkzoo.envs import InputError
from folkzoo.experiments import measure_exploitability
from tests.odd_games import (
    TREES,
    every_game,
    exact,
    hides_information,
    odd_game,
    policy_of,
    view_at,
    view_of_decisions,
)

MIXING = "mmd", "rnad", "nfsp", "deep_cfr"
FOR_OPEN_GAMES = "alphazero", "td", "expected_td", "distil"
TEACHERS = {"imitate": "cfr", "distil": "pimc"}
IN_TURNS = "openspiel:game=turn_based_simultaneous_game(game={})"
GOOFSPIEL = IN_TURNS.format("goofspiel(num_cards=4,imp_info=True,points_order=descending)")


def trained(game, algorithm, steps, **settings):
    teacher = {"teacher": TEACHERS[algorithm]} if algorithm in TEACHERS else {}
    trainer = Trainer(game, {"algorithm": algorithm, "steps": steps, **teacher, **settings})
    trainer.train()
    return trainer


def gain_among_random(name, policy):
    """Summed over the seats, in each of which it plays alone."""
    tree, total = exact(name), 0.0
    for seat in range(tree.seats):
        alone = tree.uniform | {key: row for key, row in policy.items() if key[0] == seat}
        total += (tree.returns(alone) - tree.returns(tree.uniform))[seat]
    return total


def accepts(algorithm, name):
    if algorithm == "distil" and name in ("single_seat", "general_sum"):
        return False
    return not (algorithm in FOR_OPEN_GAMES and hides_information(name))


PAIRS = [(algorithm, name) for algorithm in ALGORITHMS for name in TREES]


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "name"), PAIRS)
def test_every_learner_beats_random_play_or_refuses_the_game(algorithm, name):
    if not accepts(algorithm, name):
        with pytest.raises(InputError, match="needs a"):
            trained(odd_game(name), algorithm, 1)
        return
    steps = {"distil": 3000, "alphazero": 20_000, "nfsp": 150_000}.get(algorithm, 40_000)
    tree, cycles = exact(name), name == "opens_with_a_move"
    trainer = trained(
        odd_game(name), algorithm, 1_000_000 if cycles and algorithm in (*MIXING, "ppo") else steps
    )
    policy = policy_of(trainer.agent(), name)
    if cycles and algorithm in MIXING:
        assert tree.nash_conv(policy) < tree.nash_conv(tree.uniform) / 2
    elif cycles and algorithm in ("dmc", "branching"):  # a pure strategy ends anywhere on the cycle
        assert all(chances.max() == 1 for chances in policy.values())
    else:
        assert gain_among_random(name, policy) > 0.3 * tree.nash_conv(tree.uniform)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", MIXING)
def test_the_learners_of_mixed_policies_do_not_collapse_in_goofspiel(algorithm):
    found = measure_exploitability(GOOFSPIEL, trained(GOOFSPIEL, algorithm, 1_000_000).agent())
    assert found["nash_conv"] < measure_exploitability(GOOFSPIEL, "random")["nash_conv"] / 2


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["nfsp", "deep_cfr"])
@every_game(lambda name: name in ("ends_on_chance", "rare_large_loss", "three_seats"))
def test_the_saved_values_are_those_of_the_saved_policy(algorithm, name):
    agent, tree = trained(odd_game(name), algorithm, 150_000).agent(), exact(name)
    policy, values = policy_of(agent, name), agent.outputs(view_of_decisions(name))[1][:, 0]
    truths = [policy[each] @ tree.move_values(each, policy) for each in tree.decisions]
    reaches = [sum(tree.reach(node, policy) for node in nodes) for nodes in tree.decisions.values()]
    assert np.average(np.abs(values - truths), weights=reaches) < 0.15


class Generous(Agent):
    """It always makes its first move, which in `general_sum` lets the first seat have 9."""

    def act(self, view):
        return np.zeros(len(view), np.int64)


@pytest.mark.parametrize("algorithm", ["td", "expected_td"])
def test_in_a_league_it_learns_a_best_response(algorithm):
    opponents = {"latest": 0, "baselines": {Generous: 1}}
    settings = {"hidden": [16], "games": 64, "epsilon": 0.3, "learning_rate": 0.05}
    trainer = trained(odd_game("general_sum"), algorithm, 2500, opponents=opponents, **settings)
    values = trainer.agent().values(view_at("general_sum", [()]))[0]
    assert values == pytest.approx([1, 0, 9], abs=0.5)


def test_a_league_may_mix_self_play_with_opponents_under_expected_td():
    opponents = {"latest": 1, "baselines": {"random": 1}}
    trainer = trained(odd_game("rare_large_loss"), "expected_td", 1000, opponents=opponents)
    assert trainer.agent().act(view_at("rare_large_loss", [()]))[0] == 0


def test_alphazero_does_not_take_a_gamble_with_a_rare_large_loss():
    trainer = trained(odd_game("rare_large_loss"), "alphazero", 1000, hidden=[16], games=64)
    search = make_agent("gumbel:simulations=4", trainer.game, network=trainer)
    view = view_at("rare_large_loss", [()])
    assert trainer.agent().act(view)[0] == search.act(view)[0] == 0


def test_a_league_is_refused_in_a_game_of_one_seat():
    with pytest.raises(InputError, match="has one seat"):
        Trainer(odd_game("single_seat"), {"opponents": {"pool": 1}})
