"""Every search, solver and responder on games of unusual shapes, against exact enumeration."""

import functools

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.envs import InputError, make_batch, make_env
from folkzoo.experiments import measure_exploitability, play_arena
from tests.odd_games import (
    TREES,
    chance,
    every_game,
    exact,
    hides_information,
    move,
    odd_game,
    policy_of,
    view_at,
    view_of_decisions,
    wins,
)

every_hidden_game = every_game(hides_information)
every_open_game = every_game(lambda name: not hides_information(name))


@functools.cache
def untrained(name, algorithm="ppo"):
    return Trainer(odd_game(name), {"algorithm": algorithm, "hidden": [8]}).agent()


def perfect_play(name):
    """Backward induction, in a game that hides nothing."""
    tree = exact(name)
    policy = dict(tree.uniform)
    for decision in sorted(tree.decisions, key=lambda each: -len(each[1])):
        policy[decision] = np.eye(tree.sizes[decision])[tree.move_values(decision, policy).argmax()]
    return policy


@every_game()
@pytest.mark.parametrize("settings", [{}, {"rollout": "network", "prior": "random"}])
def test_pimc_finds_the_values_of_its_playouts(name, settings):
    tree, network = exact(name), {"network": untrained(name)} if settings else {}
    playout = policy_of(untrained(name), name) if settings else tree.uniform
    search = make_agent("pimc:worlds=2000", odd_game(name), **settings, **network)
    values, _, errors = search.analyse(view_of_decisions(name))
    for row, (decision, nodes) in enumerate(tree.decisions.items()):
        seat, size = decision[0], tree.sizes[decision]
        odds = np.array([tree.nodes[events][2] for events in nodes])
        after = [
            [tree.returns(playout, (*e, action))[seat] for action in range(size)] for e in nodes
        ]
        gaps = np.abs(values[row, :size] - odds @ after / odds.sum())
        assert (gaps <= 4 * errors[row, :size] + 1e-9).all()


@every_hidden_game
def test_the_oracles_errors_cover_the_values_of_random_play(name):
    tree = exact(name)
    nodes = [(seat, events) for (seat, _), each in tree.decisions.items() for events in each]
    view = view_at(name, [events for _, events in nodes], sees_all=True)
    values, _, errors = make_agent("oracle", odd_game(name)).analyse(view)
    for row, action in zip(*np.nonzero(view.action_mask)):
        seat, events = nodes[row]
        truth = tree.returns(tree.uniform, (*events, action))[seat]
        assert abs(values[row, action] - truth) <= 4 * errors[row, action] + 1e-9


@every_open_game
@pytest.mark.parametrize("spec", ["mcts:iterations=20000", "gumbel", "gumbel:simulations=16"])
def test_tree_searches_play_an_open_game_perfectly(name, spec):
    tree, best, view = exact(name), perfect_play(name), view_of_decisions(name)
    network = {"network": untrained(name)} if "gumbel" in spec else {}
    if network and name == "general_sum":  # below the root it trusts its network, so that must know
        teacher = {"algorithm": "imitate", "teacher": "cfr", "steps": 5000, "hidden": [32]}
        network["network"] = Trainer(odd_game(name), teacher | {"games": 64, "learning_rate": 0.02})
        network["network"].train()
    search = make_agent(spec, odd_game(name), **network)
    actions, visits = search.act(view), search.analyse(view).visits
    for row, decision in enumerate(tree.decisions):
        values = tree.move_values(decision, best)
        tried = values[visits[row, : len(values)] > 0]  # Gumbel search tries at most 16 moves
        assert len(tried) >= min(len(values), 16)
        assert values[actions[row]] == pytest.approx(tried.max())


@pytest.mark.parametrize("algorithm", ["ppo", "td"])
@pytest.mark.parametrize(
    ("name", "gamble"), [("rare_large_loss", -9.1), ("rare_loss_after_a_forced_move", -9.05)]
)
def test_one_simulation_of_gumbel_search_sees_every_outcome(name, gamble, algorithm):
    search = make_agent("gumbel:simulations=2", odd_game(name), network=untrained(name, algorithm))
    assert search.values(view_at(name, [()]))[0] == pytest.approx([0, gamble])


@pytest.mark.parametrize(
    ("name", "best", "worth"),
    [("chance_in_mid_deal", 1, 3), ("unseen_chance_in_mid_deal", 0, 1)],
)
def test_ismcts_searches_past_a_chance_event_and_uses_only_what_it_sees(name, best, worth):
    search, view = make_agent("ismcts:exploration=6", odd_game(name)), view_at(name, [(0,)])
    assert search.act(view)[0] == best
    assert search.values(view)[0, best] == pytest.approx(worth, abs=0.5)


@every_game()
@pytest.mark.parametrize("spec", ["ismcts:iterations=4000", "openspiel:iterations=400"])
def test_a_seats_last_move_of_a_game_is_valued_rightly(name, spec):
    spec = spec.replace(
        "openspiel", "openspiel_ismcts" if hides_information(name) else "openspiel_mcts"
    )
    tree, view = exact(name), view_of_decisions(name)
    last = max(len(known) for _, known in tree.decisions)
    row, decision = next((r, d) for r, d in enumerate(tree.decisions) if len(d[1]) == last)
    found = make_agent(spec, odd_game(name)).analyse(view[row : row + 1])
    action, seat, nodes = found.visits[0].argmax(), decision[0], tree.decisions[decision]
    ends = [
        node[seat]
        for events, (node, _, _) in tree.nodes.items()
        if isinstance(node, tuple) and events[:last] in nodes and events[last] == action
    ]
    error = np.ptp(ends) / 2 / np.sqrt(found.visits[0, action])
    truth = tree.move_values(decision, tree.uniform)[action]
    assert abs(found.values[0, action] - truth) <= 4 * error + 1e-9


@every_game()
def test_exploit_is_exact_and_cfr_nears_an_equilibrium(name):
    tree, game = exact(name), odd_game(name)
    found = {}
    for spec in ("random", "cfr:iterations=300"):
        policy = policy_of(make_agent(spec, game), name)
        found[spec] = measure_exploitability(game, spec)
        assert found[spec]["exact"]
        assert found[spec]["nash_conv"] == pytest.approx(tree.nash_conv(policy), abs=1e-9)
        assert found[spec]["values"] == pytest.approx(tree.returns(policy))
    assert found[spec]["nash_conv"] < 0.03 * found["random"]["nash_conv"]


@every_game()
def test_sampled_hands_cover_the_exact_nash_conv(name):
    tree, found = exact(name), measure_exploitability(odd_game(name), "random", deals=300)
    low, high = found["ci95"]
    assert abs(found["nash_conv"] - tree.nash_conv(tree.uniform)) <= high - low + 1e-9


@every_game()
@pytest.mark.slow
def test_the_endgame_responder_plays_and_gains_a_best_response(name):
    tree, game, view = exact(name), odd_game(name), view_of_decisions(name)
    values = make_agent("endgame:against=random", game).values(view)
    for row, (decision, size) in enumerate(tree.sizes.items()):
        best = tree.move_values(decision, tree.with_best_response(tree.uniform, decision[0]))
        assert size == 1 or values[row, :size] == pytest.approx(best)
    found = measure_exploitability(game, "random", responder="endgame", deals=300)
    low, high = found["ci95"]
    assert abs(found["nash_conv"] - tree.nash_conv(tree.uniform)) <= high - low + 1e-9


@every_game()
@pytest.mark.slow
def test_a_named_responder_is_credited_with_its_own_gain(name):
    tree, game = exact(name), odd_game(name)
    found = measure_exploitability(game, "random", responder="endgame:against=random", deals=300)
    low, high = found["ci95"]
    assert abs(found["nash_conv"] - tree.nash_conv(tree.uniform)) <= high - low + 1e-9


@pytest.mark.parametrize("spec", ["pimc:exact_cards=2", "oracle:exact_cards=2"])
def test_exact_cards_are_refused_where_nothing_is_solved(spec):
    with pytest.raises(InputError, match="exact_cards: this would have no effect"):
        make_agent(spec, "kuhn_poker")


@every_game()
def test_the_env_pays_the_exact_returns(name):
    tree, game = exact(name), odd_game(name)
    env, rng, totals = make_env(game), np.random.default_rng(0), np.zeros((400, tree.seats))
    for seed, total in enumerate(totals):
        env.reset(seed=seed)
        for agent in env.agent_iter():
            seen, reward, is_over, _, _ = env.last()
            total[int(agent[-1])] += reward
            env.step(None if is_over else rng.choice(np.flatnonzero(seen["action_mask"])))
    gaps = np.abs(totals.mean(axis=0) - tree.returns(tree.uniform))
    assert (gaps <= 4 * totals.std(axis=0) / 20).all()


def test_a_single_seat_is_judged_by_its_own_result():
    results = play_arena(odd_game("single_seat"), ["cfr", "random"], deals=500)
    tree = exact("single_seat")
    for row, policy in zip(results["agents"], (perfect_play("single_seat"), tree.uniform)):
        assert row["mean"] == pytest.approx(tree.returns(policy)[0], abs=0.3)


def test_a_batch_passes_over_the_games_that_end_before_a_move():
    batch = make_batch(odd_game("may_end_before_a_move"), size=50, seed=0)
    steps = [batch.reset(), *(batch.step(batch.random_actions()) for _ in range(6))]
    assert all((step.player >= 0).all() and step.action_mask.all() for step in steps)
    assert {each for step in steps for each in step.rewards[:, 0]} == {0, 2, -4, -1}


@pytest.mark.slow
def test_wide_chance_events_leave_gumbel_search_room_for_the_last_moves(monkeypatch):
    wide = chance(*[move(1, *[wins(0)] * 63)] * 63)
    gamble = chance(wins(1), wins(-100), weights=(9, 1))
    monkeypatch.setitem(TREES, "wide", move(0, *[wide] * 4, *[gamble] * 4))
    search = make_agent("gumbel:simulations=8", odd_game("wide"), network=untrained("wide"))
    assert search.values(view_at("wide", [()]))[0, 4:8] == pytest.approx([-9.1] * 4)
