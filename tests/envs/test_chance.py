"""Deals and throws are fair, and do not depend on the moves."""

import random

import numpy as np
import pytest
from scipy.stats import chisquare

from folkzoo.agents import make_agent
from folkzoo.agents.referee import turns
from folkzoo.envs import contract, make_batch, make_env, make_game
from folkzoo.envs.compiling import kernel, members
from folkzoo.envs.streams import draw_below, make_streams
from tests.support import new_matches


@pytest.mark.parametrize("spec", ["grasobern:knocking=false", "bauernfangen:players=5"])
def test_deals_and_dealers_are_fair(spec):
    batch = make_batch(spec, size=40_000, seed=0)
    batch.reset()
    states, seats = batch.states, batch.game.players
    cards = np.array(members(states[0].pack))
    holds = states["hands"][:, :seats, None] >> cards & 1
    size = len(cards) // seats
    assert (holds.sum(axis=1) == 1).all() and (holds.sum(axis=2) == size).all()
    assert chisquare(np.bincount(states["dealer"])).pvalue > 1e-3
    assert chisquare(holds.sum(axis=0)).pvalue.min() > 1e-4
    together = np.einsum("gsa,gsb->ab", holds, holds)[np.triu_indices(len(cards), 1)] / len(states)
    assert together == pytest.approx((size - 1) / (len(cards) - 1), abs=0.01)


def test_the_sticks_have_their_odds():
    batch = make_batch("senet", size=20_000, seed=0)
    batch.reset()
    throws = []
    for _ in range(2):
        batch.step(batch.random_actions())
        throws.append(batch.states["throw"] - 1)
    odds = np.array([4, 6, 4, 1, 1]) / 16
    pairs = np.bincount(5 * throws[0] + throws[1])
    assert chisquare(pairs, np.outer(odds, odds).ravel() * 20_000).pvalue > 1e-3


@pytest.mark.parametrize("ruleset", ["full", "late", "kendall"])
def test_random_senet_games_have_their_known_length(ruleset):
    game = make_game("senet", ruleset=ruleset)
    matches = new_matches(game, 30_000)
    for _ in turns(matches, [make_agent("random", game)], np.zeros((30_000, 2), np.int64)):
        pass
    expected = 183 if ruleset == "full" else 182
    assert matches.states["steps"].mean() == pytest.approx(expected, abs=3)


@pytest.mark.parametrize("spec", ["senet", "grasobern:deals=3,knocking=false", "bauernfangen"])
def test_deals_and_throws_do_not_depend_on_the_moves(spec):
    def luck(pick):
        env, episodes = make_env(spec), []
        for episode in range(3):
            env.reset(seed=None if episode else 11)
            state, seen = env.table.state, {}
            while not env.table.is_over:
                if spec == "senet":
                    seen[min(state.steps, 50)] = state.throw if state.steps < 50 else None
                else:
                    seen.setdefault(state.deals_done, (state.dealer, state.hands.tolist()))
                env.step(members(env.table.legal)[pick])
            episodes.append(seen)
        return episodes

    first = luck(0)
    assert first == luck(-1)
    assert first[0] != first[1]


def test_neighbouring_seeds_share_no_deals():
    deals = set()
    for seed in range(4):
        batch = make_batch("grasobern", size=500, seed=seed, knocking=False)
        for _ in range(2):
            batch.reset()
            deals |= {hands.tobytes() for hands in batch.states["hands"]}
    assert len(deals) == 4 * 500 * 2


@pytest.mark.parametrize("spec", ["grasobern:deals=2", "bauernfangen", "bauernfangen:players=5"])
def test_the_quick_total_of_a_deals_weights_is_their_sum(spec):
    state, rng = make_game(spec).new_state(), random.Random(0)
    while not state.is_over:
        if state.is_chance:
            row = np.array([state.record])[0]
            weights = [contract.chance_weight(row, seat) for seat in range(row.seats)]
            assert contract.total_weight(row) == sum(weights)
        state.apply(
            rng.choice(state.chance_outcomes)[0] if state.is_chance else state.legal_actions[0]
        )


@kernel
def _draws_below(streams, limit, out):
    for index in range(len(out)):
        out[index] = draw_below(streams[0], limit)


@pytest.mark.parametrize("limit", [2**31, 2**31 + 1, 3 * 2**40, 84_478_098_072_866_400, 2**63 - 1])
def test_a_draw_is_uniform_below_any_limit(limit):
    streams, drawn = make_streams([7]), np.zeros(20_000, np.int64)
    _draws_below(streams, limit, drawn)
    assert drawn.min() >= 0 and drawn.max() < limit and streams["position"][0] == len(drawn)
    for digits in ((drawn / limit * 16).astype(int), drawn % 16):
        assert np.bincount(digits) / len(drawn) == pytest.approx([1 / 16] * 16, abs=0.007)
    stream = make_streams([7])[0]
    assert [draw_below(stream, limit) for _ in range(20)] == drawn[:20].tolist()
