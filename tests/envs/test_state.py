"""`State`, the position for plain Python."""

import collections
import copy
import pickle
import random

import numpy as np
import pytest

from folkzoo.envs import IllegalActionError, State, make_env, make_game, make_matches
from folkzoo.envs.compiling import members
from folkzoo.errors import InputError
from tests.support import ONE_SUIT_EACH, every_card_variant, every_variant, positions


def walk(spec, games):
    """Yields one state before every event of some games, and at their ends."""
    rng, game = random.Random(0), make_game(spec)
    for _ in range(games):
        state = game.new_state()
        while not state.is_over:
            yield state
            if state.is_chance:
                state.apply(rng.choices(*zip(*state.chance_outcomes))[0])
            else:
                likes_to_pass = 32 in state.legal_actions and rng.random() < 0.7
                state.apply(32 if likes_to_pass else rng.choice(state.legal_actions))
        yield state


def replayed(state, history):
    for event in history:
        state.apply(event)
    return state


@every_variant
def test_it_shows_what_the_env_shows(spec):
    for env in positions(spec, games=1):
        state = State(env.game, env.table.state)
        assert (state.player, state.is_over) == (env.table.player, env.table.is_over)
        assert (state.legal_actions, state.returns) == (members(env.table.legal), env.table.returns)
        assert state.text(1) == env.text("player_1") and str(state) == env.text()
        assert (state.observation(1) == env.observe("player_1")["observation"]).all()


@every_variant
def test_its_history_leads_to_it_and_copies_are_independent(spec):
    *_, last = walk(spec, 1)
    assert last.start == last.game.new_state() and last.start.is_chance
    assert replayed(last.start, last.history) == last
    steps = list(last.replay())
    assert [event for _, event in steps] == last.history
    middle, event = steps[len(steps) // 2]
    for twin in (middle.copy(), copy.deepcopy(middle), pickle.loads(pickle.dumps(middle))):
        twin.apply(event)
        assert twin == middle.child(event) != middle
        assert twin.history == [*middle.history, event]


@pytest.mark.parametrize("rng", [random.Random(1), np.random.default_rng(1)])
def test_settling_chance_keeps_to_its_odds_and_is_recorded(rng):
    start, seen = make_game("senet").new_state(), collections.Counter()
    assert start.chance_outcomes == [(0, pytest.approx(4 / 7)), (1, pytest.approx(3 / 7))]
    assert start.legal_actions == [] and not start.observation(0).any()
    for _ in range(5000):
        state = start.copy()
        state.settle_chance(rng)
        seen[tuple(state.history)] += 1 / 5000
    assert replayed(start, state.history) == state and state.chance_outcomes == []
    expected = {(0, 1): 12 / 35, (0, 2): 8 / 35, (1, 1): 9 / 35, (1, 2): 6 / 35}
    assert seen == pytest.approx(expected, abs=0.02)


@every_card_variant
@pytest.mark.slow
def test_a_sampled_world_looks_the_same_and_has_a_history_of_its_own(spec):
    rng, differed = random.Random(0), False
    for state in walk(spec, 12 if "grasobern" in spec else 2):
        if state.is_chance:
            continue
        seat = rng.randrange(state.game.players)
        world = state.sample_world(seat, rng)
        assert world.text(seat) == state.text(seat)
        assert (world.observation(seat) == state.observation(seat)).all()
        assert replayed(state.game.new_state(), world.history) == world
        assert len(world.history) == len(state.history)
        # Nothing of the true cards goes into it, those of earlier deals included.
        assert world.sample_world(seat, 5).history == state.sample_world(seat, 5).history
        differed |= world != state
    assert differed


def test_a_world_from_a_view_alone_has_the_history_of_its_deal():
    for state in walk("bauernfangen", 1):
        if state.player >= 0:
            world = State(state.game, state.record).sample_world(state.player, 0)
            assert world.start.is_chance and world.start.deals_done == state.deals_done
            assert replayed(world.start, world.history) == world


def test_what_is_not_possible_is_refused_and_changes_nothing():
    state = make_game("kuhn_poker").new_state()
    for outcome in (0, 9, -1, 70, "bet", None, 1.0):
        with pytest.raises(
            IllegalActionError, match=r"not among its outcomes \[1, 2, 3, 5, 6, 7\]"
        ):
            state.apply(outcome)
    with pytest.raises(InputError, match="settle_chance"):
        state.sample_world(0)
    state.apply(np.int64(1))
    for action in (2, -1, 2**70, True, 1.0, "raise", None):
        with pytest.raises(
            IllegalActionError, match=r"the legal actions are 0 \(pass\), 1 \(bet\)"
        ):
            state.apply(action)
    for method in (state.observation, state.text, state.sample_world):
        with pytest.raises(InputError, match="a seat is a number from 0 to 1"):
            method(2)
    state.apply(" Bet ")
    state.apply("pass")
    with pytest.raises(IllegalActionError, match="is over"):
        state.apply(0)
    assert (state.history, state.returns) == ([1, 1, 0], [1, -1])
    with pytest.raises(InputError, match="not a state of senet"):
        State(make_game("senet"), state.record)


@every_variant
def test_every_illegal_move_has_a_reason(spec):
    for number, state in enumerate(walk(spec, 2)):
        if state.player >= 0 and number % 3 == 0:
            illegal = set(range(state.game.num_actions)) - set(state.legal_actions)
            assert all(state.game.why_illegal(state.record, action) for action in illegal)


MIXED = [
    ["E7", "E8", "E9", "ET", "G7", "GA", "H7", "H8"],
    ["EU", "EO", "EK", "EA", "GO", "G8", "H9", "HT"],
    ["G9", "GT", "GU", "GK", "HU", "HO", "HK", "HA"],
    ONE_SUIT_EACH[3],
]


@pytest.mark.parametrize(
    ("moves", "move", "rule"),
    [
        ("", "E7", "in the auction a seat can only pass"),
        ("herrenbettel", "bettel", "a bid must be higher"),
        ("mord", "E7", "a card that he does not hold"),
        ("pass pass pass pass", "SA", "only a card that it holds"),
        ("pass pass pass pass", "schleichmord", "having won every trick"),
        ("pass pass pass pass E7", "h10", "must follow suit if it can, and acorns were led"),
        ("pass pass pass pass GA", "G8", "penalty card GO when a higher leaf is in the trick"),
        ("pass pass bettel pass G9 S7", "G7", "must beat G9"),
        ("", "grand", "no action has that name"),
    ],
)
def test_the_env_takes_names_and_says_which_rule_forbids_a_card(moves, move, rule):
    env = make_env("grasobern", knocking=False)
    env.reset(options={"dealer": 3, "hands": MIXED})
    for name in moves.split():
        env.step(name)
    with pytest.raises(IllegalActionError, match=rule):
        env.step(move)


@pytest.mark.parametrize(
    ("ruleset", "mine", "theirs", "throw", "move", "rule"),
    [
        ("full", [2, 4], [9], 2, "2", "one of its own side, as on 4"),
        ("full", [2, 9], [4, 5], 2, "square 2", "the enemy on 4 is protected"),
        ("full", [2, 9], [3, 4], 3, "2", "2 adjacent enemies block the way to 5"),
        ("full", [2], [3, 4], 3, "2", "and going back, the board ends"),
        ("full", [2, 26], [9], 2, "2", "for the piece on 26 alone"),
        ("full", [2, 28], [9], 2, "28", "exactly 3"),
        ("full", [2], [9], 2, "pass", "only if no piece can move"),
        ("full", [2], [9], 2, "9", "no piece on 9"),
        ("kendall", [2, 25], [9], 2, "25", "26 must be reached by an exact throw"),
        ("kendall", [2, 26], [28], 2, "26", "28 is taken"),
    ],
)
def test_senet_says_which_rule_forbids_a_move(ruleset, mine, theirs, throw, move, rule):
    env = make_env("senet", ruleset=ruleset)
    env.reset(options={"position": {"pieces": [mine, theirs], "throw": throw}})
    with pytest.raises(IllegalActionError, match=rule):
        env.step(move)


def test_matches_play_to_the_end_and_refuse_bad_rows():
    matches = make_matches("kuhn_poker", size=4, seed=0)
    for rows, message in (([4], "from 0 to 3"), ([-1], "from 0 to 3"), ([1, 1], "twice")):
        with pytest.raises(InputError, match=message):
            matches.step(rows, [0] * len(rows))
    while len(rows := matches.pending()):
        matches.step(rows, matches.view(rows).action_mask.argmax(axis=1))
    assert (np.abs(matches.returns) == 1).all()
    with pytest.raises(IllegalActionError, match="game 2 is over"):
        matches.step([2], [0])


def test_changing_the_list_of_legal_actions_changes_no_state():
    state = make_game("bauernfangen").new_state()
    state.settle_chance(0)
    twin, legal = state.copy(), state.legal_actions
    state.legal_actions.clear()
    assert state.legal_actions == twin.legal_actions == sorted(legal) and len(legal) > 1
