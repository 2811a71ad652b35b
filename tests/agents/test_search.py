import copy

import numpy as np
import pytest

from folkzoo.agents import make_agent, make_bot
from folkzoo.agents.heuristics.senet import estimate_result
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import make_batch, make_env, make_game, make_matches
from folkzoo.envs.compiling import kernel
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.errors import InputError
from tests.envs.test_leaks import redealt
from tests.support import ONE_SUIT_EACH, against, new_matches, positions

CARD_SEARCHES = [
    "pimc:worlds=8",
    "pimc:worlds=3,exact_cards=3,rollout=random",
    "ismcts:iterations=60",
    "pimc:worlds=20,network=champion,beliefs=true",
    "ismcts:iterations=5,network=champion,beliefs=true",
]


def decisions(spec, games):
    return (env for env in positions(spec, games) if not env.table.is_over)


@pytest.mark.parametrize("spec", ["grasobern", "bauernfangen:players=5,deals_per_leg=1"])
@pytest.mark.parametrize("search", CARD_SEARCHES)
@pytest.mark.slow
def test_states_that_look_the_same_give_the_same_move(spec, search):
    rng, agent = np.random.default_rng(0), make_agent(search, make_game(spec))
    for env in decisions(spec, games=8):
        twin = redealt(env, env.table.player, rng)
        move = make_bot(agent, env, seed=1).act()
        assert move == make_bot(agent, twin, seed=1).act()
        assert env.table.legal >> move & 1


def test_the_oracle_does_see_the_hidden_cards():
    rng, agent, differences = (
        np.random.default_rng(0),
        make_agent("oracle", make_game("bauernfangen")),
        0,
    )
    for env in decisions("bauernfangen", games=1):
        twin = redealt(env, env.table.player, rng)
        differences += make_bot(agent, env, 1).act() != make_bot(agent, twin, 1).act()
    assert differences > 0
    env.reset()
    with pytest.raises(InputError, match="sees_all=True"):
        agent.act(env.table.view(0))
    with pytest.raises(InputError, match="hides nothing"):
        make_agent("oracle", make_game("senet"))


@pytest.mark.parametrize("search", ["expectimax:depth=3", "mcts:iterations=30"])
def test_senet_search_cannot_see_the_coming_throws(search):
    other = make_env("senet")
    for seed, env in enumerate(decisions("senet", games=1)):
        other.reset(seed=seed, options={"position": env.position()})
        assert make_bot(search, env, seed=1).act() == make_bot(search, other, seed=1).act()


@pytest.mark.parametrize(
    ("spec", "search"),
    [
        ("senet", "expectimax:depth=2"),
        ("senet", "mcts:iterations=10"),
        ("grasobern:deals=3", "pimc:worlds=4"),
        ("bauernfangen", "ismcts:iterations=20"),
        ("bauernfangen", "oracle"),
    ],
)
def test_searching_leaves_the_game_and_its_stream_untouched(spec, search):
    env = make_env(spec)
    env.reset(seed=3)
    twin, bot = copy.deepcopy(env), make_bot(search, env, seed=3)
    while not env.table.is_over:
        move = bot.act()
        env.step(move)
        twin.step(move)
        assert env.table.states.tobytes() == twin.table.states.tobytes()


@pytest.mark.parametrize("search", CARD_SEARCHES)
def test_a_move_does_not_depend_on_the_rest_of_the_batch(search):
    batch = make_batch("bauernfangen", size=30, seed=0)
    batch.reset()
    for _ in range(8):
        batch.step(batch.random_actions())
    view, agent = batch.view(), make_agent(search, batch.game)
    assert agent.act(view).tolist() == [agent.act(view[row : row + 1])[0] for row in range(30)]


@pytest.mark.parametrize("search", ["pimc", "ismcts", "oracle"])
def test_search_finds_a_sure_herrenmord(search):
    env = make_env("grasobern", knocking=False)
    env.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH})
    bot = make_bot(search, env, seed=0)
    while not env.table.is_over:
        env.step(bot.act())
    assert env.table.returns[0] == 24


@kernel
def estimates(states, seat, out):
    for row in range(len(states)):
        out[row] = estimate_result(states[row], seat)


def unpruned(states, seat, depth):
    """Expectimax from states before a throw, by expanding everything."""
    values = np.zeros(len(states))
    estimates(states, seat, values)
    if depth:
        thrown = successors(states)
        moved = successors(thrown.states)
        sign = np.where(thrown.states["player"] == seat, 1, -1)
        best = np.full(len(sign), -np.inf)
        np.maximum.at(
            best, moved.parents, unpruned(moved.states, seat, depth - 1) * sign[moved.parents]
        )
        values = np.bincount(thrown.parents, thrown.chances * sign * best, len(states))
    return np.where(states["player"] < -1, states["score"][:, seat], values)


@pytest.mark.parametrize("spec", ["senet:pieces=3", "senet:pieces=2,ruleset=kendall"])
def test_pruning_changes_no_value_across_extra_and_missed_turns(spec):
    agent = make_agent("expectimax:depth=4", make_game(spec))
    for env in decisions(spec, games=2):
        moved, view = successors(env.table.states), env.table.view(0)
        expected = unpruned(moved.states, env.table.player, 3)
        assert agent.values(view)[0, moved.moves] == pytest.approx(expected)
        assert expected[moved.moves == agent.act(view)[0]] == pytest.approx(expected.max())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "search", "opponent", "deals"),
    [
        ("grasobern", "pimc:worlds=30", "heuristic", 300),
        ("bauernfangen", "pimc:worlds=30", "heuristic", 60),
        ("bauernfangen", "ismcts:iterations=200", "heuristic", 60),
        ("senet", "expectimax:depth=3", "heuristic", 300),
        ("senet:pieces=3", "mcts:iterations=30", "random", 60),
        pytest.param("grasobern", "ismcts", "heuristic", 300, marks=pytest.mark.slow),
    ],
)
def test_search_is_stronger_than_its_baseline(spec, search, opponent, deals):
    game = make_game(spec)
    result = against(game, make_agent(search, game), opponent, deals)
    assert result["ci95"][0] > 0


def test_ismcts_counts_every_descent_in_which_a_move_was_legal():
    agent = make_agent("ismcts:iterations=300", "bauernfangen")
    tree = agent.grow(agent.policy, sample_view(agent.game, 1)[:1], agent.empty_table(1))

    def children(node):
        child = tree[node].first_child
        while child:
            yield child
            child = tree[child].sibling

    # The mover's own cards are legal in every world, however late each is first tried.
    assert [tree[child].available for child in children(0)] == [300] * 5
    assert sum(tree[child].visits for child in children(0)) == tree[0].visits == 300
    for lead in children(0):
        replies, descents = tree[list(children(lead))], tree[lead].visits - 1
        assert replies["visits"].sum() == descents
        assert (replies["visits"] <= replies["available"]).all()
        assert (replies["available"] <= descents).all()
    assert replies["available"].min() < descents


@pytest.mark.parametrize("search", ["pimc", "pimc:worlds=4", "ismcts:iterations=50", "oracle"])
def test_the_knock_does_not_follow_noise(search):
    agent, matches = make_agent(search, "grasobern"), make_matches("grasobern", 200, seed=0)
    view = matches.view(matches.pending(), sees_all=agent.sees_all)
    assert len(set(agent.act(view))) == 1
    if search == "pimc":
        passing, knocking = agent.values(view)[:, 32:34].T
        assert np.ptp(passing) < 0.1 and knocking == pytest.approx(2 * passing)


def test_a_search_tries_a_bid_that_its_network_never_makes():
    env = make_env("grasobern", knocking=False)
    env.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH})
    guide = "network=champion:version=0,transfer=true,rollout=heuristic"
    assert make_bot("champion:version=0,transfer=true", env).act() != 36
    assert make_bot(f"pimc:{guide},worlds=8", env, seed=0).act() == 36
    tree_search = make_bot(f"ismcts:{guide},iterations=300", env, seed=0)
    assert tree_search.agent.values(tree_search.view())[0, 36] > 0


def test_openspiels_bot_values_the_rest_of_the_deal_and_not_the_score_so_far():
    view = new_matches("bauernfangen", 1).view(np.arange(1))
    richer = view[:]
    richer.states["score"][0, :4] += np.roll([1000, -1000, 0, 0], view.player[0])
    bot = make_agent("openspiel_ismcts:iterations=10", view.game)
    assert np.nanmax(np.abs(bot.analyse(richer).values)) < 1
