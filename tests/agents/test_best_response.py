"""Exact best responses and beliefs, against the plain model's."""

import numpy as np
import pytest

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.base import uniform
from folkzoo.agents.solvers import best_response as walking
from folkzoo.agents.solvers import posterior as believing
from folkzoo.agents.solvers.agent_policy import AgentPolicy, treats_seats_alike
from folkzoo.agents.solvers.best_response import best_response
from folkzoo.agents.solvers.cfr import cfr_plus
from folkzoo.agents.solvers.endgame import movers_cards
from folkzoo.agents.solvers.posterior import posterior
from folkzoo.agents.solvers.whole_tree import GameTree, TreeTooLargeError
from folkzoo.envs import InputError, make_game
from folkzoo.envs.rows import concealed
from folkzoo.envs.view import count_worlds, listed_worlds
from folkzoo.experiments import measure_exploitability, play_arena
from tests.envs.faulty_games import HiddenTurn
from tests.plain import best_response as plain
from tests.plain.grasobern import CARDS
from tests.support import new_matches

GRASOBERN = "grasobern:knocking=false"
EIGHT_CARDS = "bauernfangen:ranks=UK,legs=avoid,deals_per_leg=1"
MIXED_NETWORK = "champion:version=0,transfer=true,temperature=1"


class Uneven(Agent):
    """A mixed policy that depends on all that the seat sees, and that gives every move a chance."""

    def probabilities(self, view):
        shape = self.game.observation_size, self.game.num_actions
        odds = np.exp(np.sin(view.observation @ np.random.default_rng(0).normal(size=shape)))
        return odds * view.action_mask / (odds * view.action_mask).sum(axis=1, keepdims=True)

    def act(self, view):
        return self.probabilities(view).argmax(axis=1)


class SometimesRandom(Agent):
    """The heuristic, but at random with about one hand in five."""

    def probabilities(self, view):
        is_random = view.states["hands"].sum(axis=1) % 5 == 0
        careful = make_agent("heuristic", self.game).probabilities(view)
        return np.where(is_random[:, None], uniform(view), careful)

    def act(self, view):
        return self.probabilities(view).argmax(axis=1)


def shuffled(cards, rng):
    return [set(map(str, hand)) for hand in np.split(rng.permutation(cards), 4)]


def assert_same_gain(agent, seat, dealer, hands, moves=()):
    state = plain.new_world(agent.game, dealer, hands).state
    for move in moves:
        state.apply(move)
    policy = AgentPolicy(agent)
    worlds, chances = posterior(policy, concealed(np.array([state.record]), seat), seat)
    found = best_response(policy, worlds, chances, [seat])
    gain, fitting = plain.gain(agent, seat, dealer, hands, moves)
    assert len(worlds) == fitting
    assert found.best[seat] - found.own[seat] == pytest.approx(gain, abs=1e-9)
    return gain


def played_until(game, dealer, hands, opening, cards, rng):
    """The opening's moves, and then random ones until the mover has a choice among few cards."""
    state, moves = plain.new_world(game, dealer, hands).state, []
    while not state.is_over:
        legal = state.legal_actions
        if len(legal) > 1 and movers_cards(np.array([state.record]))[0] <= cards:
            return moves, state.player
        wanted = game.action_named(opening[len(moves)]) if len(moves) < len(opening) else None
        moves.append(wanted if wanted in legal else int(rng.choice(legal)))
        state.apply(moves[-1])
    return None


@pytest.mark.parametrize(
    ("agent", "hands"),
    [
        ("heuristic", 2),
        pytest.param("champion:transfer=true", 4, marks=pytest.mark.slow),
        pytest.param(SometimesRandom, 2, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_sampled_hands_of_twelve_cards_gain_as_in_the_plain_model(agent, hands):
    agent, rng = make_agent(agent, "bauernfangen12"), np.random.default_rng(0)
    pack = [suit + rank for suit in "EGHS" for rank in "UOK"]
    gains = [assert_same_gain(agent, n % 4, 3, shuffled(pack, rng)) for n in range(hands)]
    assert max(gains) > 0


def test_a_networks_mixed_endgames_gain_as_in_the_plain_model():
    agent, rng = make_agent(MIXED_NETWORK, "bauernfangen12"), np.random.default_rng(1)
    gains = []
    for dealer in range(4):
        hands = shuffled([suit + rank for suit in "EGHS" for rank in "UOK"], rng)
        moves, seat = played_until(agent.game, dealer, hands, [], 2, rng)
        gains.append(assert_same_gain(agent, seat, dealer, hands, moves))
    assert max(gains) > 0


@pytest.mark.parametrize(
    "opening",
    [
        "pass pass pass pass",
        "pass bettel pass pass",
        "herrenbettel pass pass pass",
        "mord ? ? pass",
        "mord ? ? retourbettel",
        "mord herrenmord",
    ],
)
@pytest.mark.slow
def test_grasobern_endgames_gain_as_in_the_plain_model_under_every_contract(opening):
    agent, rng, seats = Uneven(GRASOBERN), np.random.default_rng(2), set()
    is_mord = opening in ("mord ? ? pass", "mord herrenmord")
    while len(seats) < 3:
        # Few random contracts last until the endgame, unless the declarer has the cards for them.
        by_rank = sorted(CARDS, key=lambda card: CARDS.index(card) % 8 + 3 * rng.random())
        declarer = 1 if "pass bettel" in opening else 0
        own = by_rank[-8:] if is_mord else by_rank[:8] if "bettel " in opening else CARDS[::4]
        rest = rng.permutation([card for card in CARDS if card not in own])
        hands = [set(map(str, hand)) for hand in np.split(rest, 3)]
        hands.insert(declarer, set(own))
        found = played_until(agent.game, 3, hands, opening.split(), 2, rng)
        if found and rng.random() < 0.7:  # so that the later seats get their turn too
            found = one_choice_later(agent.game, hands, found[0], rng)
        if found and found[1] not in seats:
            assert_same_gain(agent, found[1], 3, hands, found[0])
            seats.add(found[1])


def one_choice_later(game, hands, moves, rng):
    names = [*map(game.action_name, moves)]
    state = plain.new_world(game, 3, hands).state
    for name in names:
        state.apply(name)
    for _ in range(rng.integers(1, 4)):
        moves = [*moves, int(rng.choice(state.legal_actions))]
        state.apply(moves[-1])
    return (moves, state.player) if len(state.legal_actions) > 1 else None


def test_worlds_can_be_listed_in_pieces_in_every_phase_of_an_exchange():
    state = plain.new_world(make_game(GRASOBERN), 3, [set(CARDS[s::4]) for s in range(4)]).state
    deals, without_one = 9_465_511_770, 3_155_170_590  # 24! / 8!³, and with one card placed
    for move, counts in (
        ("mord", [deals] * 4),
        ("E8", [without_one, deals, without_one, without_one]),
        ("E7", [without_one, without_one, 8 * without_one, 8 * without_one]),
    ):
        state.apply(move)
        for seat, count in enumerate(counts):
            view = concealed(np.array([state.record]), seat)
            assert count_worlds(view, seat) == count
            whole = listed_worlds(view, seat, count - 30, 99)
            pieces = [listed_worlds(view, seat, count - 30 + n, 3) for n in range(0, 30, 3)]
            assert b"".join(piece.tobytes() for piece in pieces) == whole.tobytes()
            assert len({world.tobytes() for world in whole}) == 30
            assert concealed(whole, seat).tobytes() == view.tobytes() * 30


def test_splitting_threads_and_symmetry_change_no_figure(monkeypatch):
    agent = make_agent(MIXED_NETWORK, EIGHT_CARDS)

    class Disguised(Agent):
        probabilities, act = staticmethod(agent.probabilities), staticmethod(agent.act)

    assert treats_seats_alike(agent) and not treats_seats_alike(Disguised(EIGHT_CARDS))
    whole = measure_exploitability(EIGHT_CARDS, Disguised)
    sampled = measure_exploitability(EIGHT_CARDS, agent, deals=5)
    monkeypatch.setattr(walking, "_SPLIT_FROM", 500)
    monkeypatch.setattr(walking, "_NODES_IN_A_PART", 50)
    monkeypatch.setattr(believing, "_WORLDS_AT_ONCE", 7)
    split = measure_exploitability(EIGHT_CARDS, agent)
    for key in ("nash_conv", "values", "best_response_values"):
        assert split[key] == pytest.approx(whole[key], abs=1e-12)
    again = measure_exploitability(EIGHT_CARDS, agent, deals=5)
    assert again["nash_conv"] == pytest.approx(sampled["nash_conv"], abs=1e-12)


def test_an_agent_that_plays_one_seat_badly_is_exploitable_in_that_seat_alone():
    careful = make_agent("heuristic", EIGHT_CARDS)

    class WeakInSeatTwo(Agent):
        act = staticmethod(careful.act)

        def probabilities(self, view):
            return np.where((view.player == 2)[:, None], uniform(view), careful.probabilities(view))

    found = measure_exploitability(EIGHT_CARDS, WeakInSeatTwo)
    gains = np.subtract(found["best_response_values"], found["values"])
    assert gains[2] > 3 * np.delete(gains, 2).max()


def test_the_endgame_agent_copies_its_opponent_until_the_end_and_where_no_world_fits():
    game = make_game("grasobern")
    heuristic, responder = (make_agent(s, game) for s in ("heuristic", "endgame:against=heuristic"))
    matches, rng, solved, unsolved = new_matches(game, 8), np.random.default_rng(0), 0, 0
    while len(rows := matches.pending()):
        view = matches.view(rows)
        has_values = ~np.isnan(responder.values(view)).all(axis=1)
        is_late, moves = movers_cards(view.states) <= 3, heuristic.act(view)
        assert (responder.act(view) == moves)[~has_values].all() and is_late[has_values].all()
        solved, unsolved = solved + has_values.sum(), unsolved + (is_late & ~has_values).sum()
        for place in np.flatnonzero((rows < 4) & (view.states["cards_played"] > 0)):
            moves[place] = rng.choice(np.flatnonzero(view.action_mask[place, :32]))
        matches.step(rows, moves)
    assert solved and unsolved


@pytest.mark.parametrize(
    ("game", "spec", "cause"),
    [
        ("senet", "endgame", "senet does not register both list_worlds and retrace"),
        ("grasobern", "endgame:against=pimc", "pimc does not state its probabilities"),
        ("grasobern", "endgame:against=oracle", "sees all cards"),
        ("grasobern", "endgame:cards=0", "cards"),
    ],
)
def test_an_endgame_agent_that_cannot_work_is_refused(game, spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, game)


@pytest.mark.slow
def test_the_endgame_agent_gains_in_the_arena_what_exploit_claims():
    game, agent = "bauernfangen:deals_per_leg=1,ranks=UOK", "champion:version=0,transfer=true"
    claimed = measure_exploitability(game, agent, cards=2, deals=1500)["gain_per_seat"]
    table = [f'endgame:cards=2,against="{agent}"', *[agent] * 3]
    played = play_arena(game, table, deals=1000)["agents"][0]
    margins = [np.diff(each["ci95"])[0] / 2 for each in (claimed, played)]
    assert abs(claimed["mean"] - played["mean"]) < np.hypot(*margins) < claimed["mean"] / 2


def test_a_view_at_two_depths_is_refused_and_not_solved_as_two():
    game = HiddenTurn()
    with pytest.raises(TreeTooLargeError, match="cannot tell how many moves"):
        best_response(
            AgentPolicy(make_agent("random", game)), game.initial_state(), np.ones(1), [0]
        )


def test_cfr_takes_a_view_at_two_depths_for_one_information_state():
    tree = GameTree(HiddenTurn())
    assert sorted(tree.view.player) == [0, 1]
    assert tree.values(cfr_plus(tree, 10)) == pytest.approx([0, 0])


@pytest.mark.parametrize("game", [GRASOBERN, "bauernfangen"])
def test_leaving_out_settled_lines_spares_questions_and_changes_no_gain(game, monkeypatch):
    def measured():
        asked.clear()
        return measure_exploitability(game, Counting, cards=2, deals=6)["nash_conv"], sum(asked)

    class Counting(Uneven):
        def probabilities(self, view):
            asked.append(len(view) * (movers_cards(view.states).max() <= 2))
            return super().probabilities(view)

    asked = []
    gain, questions = measured()
    monkeypatch.setattr(walking, "_FORKS_TO_SETTLE", 0)
    whole_gain, all_questions = measured()
    assert gain == pytest.approx(whole_gain, abs=1e-9) and gain > 0 and questions < all_questions
