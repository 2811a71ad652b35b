"""The kit for trick games, against OpenSpiel and against enumeration."""

import functools
import itertools
import random
from collections import Counter

import numpy as np
import pyspiel
import pytest
from scipy import stats

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.learning.state import Packer, Unpacker
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.search import solve_open_cards
from folkzoo.envs import InputError, bauernfangen, check_game, make_env, make_game, tricks
from folkzoo.envs.compiling import members
from folkzoo.envs.grasobern import Grasobern
from folkzoo.envs.rows import concealed, sampled_worlds
from folkzoo.envs.view import count_worlds, listed_worlds
from folkzoo.experiments import advise, measure_exploitability, play_arena
from tests.trick_games import GAMES, MANUALS, Bidding, Jacks

every_game = pytest.mark.parametrize("name", GAMES)


def played(game, moves, seed):
    state, rng = game.new_state(), random.Random(seed)
    state.settle_chance(rng)
    for _ in range(moves):
        state.apply(rng.choice(state.legal_actions))
    return state


def test_the_manuals_whist_is_under_60_lines():
    assert MANUALS["whist.py"].count("\n") < 60


@pytest.mark.slow
@every_game
def test_it_passes_check_game(name):
    assert "sampling" in check_game(GAMES[name]())["checks"]


@pytest.mark.parametrize(("players", "size"), [(3, 1), (4, 10), (5, 7), (6, 8)])
def test_bids_trumps_and_a_stock_go_as_in_openspiels_oh_hell(players, size):
    ours = make_env(Bidding, players=players, tricks=size)
    theirs = pyspiel.load_game(f"oh_hell(players={players},num_tricks_fixed={size})")
    rng = random.Random(0)

    def name(action):
        text = state.action_to_string(action)
        return f"bid {text}" if text.isdigit() else text[::-1]

    for _ in range(40):
        state, dealt = theirs.new_initial_state(), []
        while state.is_chance_node():
            dealt.append(event := rng.choice(state.legal_actions()))
            state.apply_action(event)
        *cards, turned = ("23456789TJQKA"[card // 4] + "CDSH"[card % 4] for card in dealt[2:])
        hands = [" ".join(cards[seat::players]) for seat in range(players)]
        ours.reset(options={"dealer": dealt[1], "hands": hands, "turned": turned})
        rewards = Counter()
        while not state.is_terminal():
            assert ours.agent_selection == f"player_{state.current_player()}"
            legal = np.flatnonzero(ours.observe(ours.agent_selection)["action_mask"])
            assert {*map(ours.game.action_name, legal)} == {*map(name, state.legal_actions())}
            ours.step(name(action := rng.choice(state.legal_actions())))
            state.apply_action(action)
            rewards.update(ours.rewards)
        assert [rewards[agent] for agent in ours.possible_agents] == state.returns()


def worlds_by_replay(state, seat):
    """Every deal in which the same moves are legal and the seat has the same cards."""
    game, events = state.game, state.history
    cards = game.pack.cards.bit_count()
    places, moves = events[1 : 1 + cards], events[1 + cards :]
    deck = members(game.pack.cards)
    free = [at for at, place in enumerate(places) if place != seat and deck[at] not in moves]
    found = set()
    for order in set(itertools.permutations([places[at] for at in free])):
        dealt = dict(enumerate(places)) | dict(zip(free, order))
        world = game.new_state()
        for event in [events[0], *dealt.values(), *moves]:
            if not world.is_chance and event not in world.legal_actions:
                break
            world.apply(event)
        else:
            found.add(world.record.tobytes())
    return found


@pytest.mark.parametrize("seed", range(6))
def test_the_worlds_are_just_those_that_the_limits_allow_and_are_equally_likely(seed):
    state = played(make_game(Jacks), 7, seed)
    rows, seat = np.array([state.record]), state.player
    expected, view = worlds_by_replay(state, seat), concealed(rows, seat)
    assert {world.tobytes() for world in listed_worlds(view, seat, 0, 10**6)} == expected
    drawn = Counter(world.tobytes() for world in sampled_worlds(rows, seat, [seed], 4000)[0])
    assert set(drawn) == expected
    assert len(drawn) == 1 or stats.chisquare(list(drawn.values())).pvalue > 1e-3


@pytest.mark.parametrize("lacking", [1, 4])
def test_six_large_hands_are_sampled_with_the_right_odds(lacking):
    """With one seat that lacks a suit a shuffle soon fits, and with four it takes the table."""
    game = make_game(Bidding, players=6, tricks=7)
    view = concealed(np.array([played(game, 0, 0).record]), 0)
    hidden = game.pack.cards & ~int(view["hands"][0, 0] | view["turned"][0])
    clubs = game.pack.suit("C") & hidden
    view["lacks"][0, 1 : 1 + lacking] = clubs
    worlds = sampled_worlds(view, 0, [0], 5000)[0]
    assert not (worlds["hands"][:, 1 : 1 + lacking] & clubs).any()
    in_stock = np.bitwise_count(worlds["stock"] & clubs).mean()
    assert in_stock == pytest.approx(clubs.bit_count() * 9 / (44 - 7 * lacking), abs=0.06)


def test_the_deals_of_whist_are_counted():
    state = played(GAMES["whist"](), 0, 0)
    dealer = int(state.record.dealer)
    count = count_worlds(concealed(np.array([state.record]), dealer), dealer)
    assert count == pytest.approx(84_478_098_072_866_400, rel=1e-14)


def test_trumps_of_several_suits_rank_as_the_game_says():
    env = make_env(Jacks)
    env.reset(options={"dealer": 2, "hands": ["KH TC QC KC", "JC TD QD KD", "TH JS TS QS"]})
    for card, next_legal in (("KH", ["JC"]), ("JC", ["JS"]), ("JS", ["TH", "TS", "QS"])):
        env.step(card)
        legal = np.flatnonzero(env.observe(env.agent_selection)["action_mask"])
        assert [*map(env.game.action_name, legal)] == next_legal
    assert env.rewards["player_2"] == -2


@every_game
def test_suits_plays_in_compiled_code_as_in_torch(name):
    trainer = Trainer(GAMES[name](), {"network": "suits:width=32,blocks=1", "games": 8})
    trainer.update()
    view, algorithm = sample_view(trainer.game, 4, None), trainer.algorithm
    in_torch = algorithm.predict(algorithm.network, algorithm.inputs(view))
    for compiled, expected in zip(trainer.agent().outputs(view), in_torch):
        np.testing.assert_allclose(compiled, expected, atol=1e-4)


@pytest.mark.slow
def test_whist_is_learned_searched_and_exploited():
    game = GAMES["whist"]()
    trainer = Trainer(game, {"network": "suits:width=32,blocks=1", "steps": 300_000})
    trainer.train()
    search = make_agent("pimc:worlds=8,beliefs=true", game, network=trainer)
    for agent, deals in ((trainer.agent(), 1000), ("heuristic", 1000), (search, 40)):
        results = play_arena(game, [agent, "random"], deals=deals)
        assert results["seating"] == "teams" and results["agents"][0]["ci95"][0] > 0
    assert measure_exploitability(game, "heuristic", cards=3, deals=300)["found_gain"]


@pytest.mark.parametrize("seed", range(4))
def test_the_open_card_solver_keeps_partners_together(seed):
    def value(state):
        if state.is_over:
            return state.returns[0]
        best = min if state.player % 2 else max
        return best(value(state.child(action)) for action in state.legal_actions)

    state = played(GAMES["whist"](), 40, seed)
    solve = functools.partial(solve_open_cards, state.game, np.array([state.record]))
    assert (
        solve("maxn").tolist() == solve("paranoid").tolist() == [[value(state), -value(state)] * 2]
    )


def test_a_typed_position_is_read_with_its_calls_and_its_turned_card():
    game = make_game(Bidding, players=3, tricks=2)
    told = {"hand": "Q♠, 10 of hearts", "turned": "2h", "history": "Bid 1 bid 0 bid 2 3C QS 4c"}
    with pytest.raises(InputError, match=r"move 4 \(3C\) cannot have happened"):
        game.views_from(told)
    view = game.views_from(told | {"seat": 1, "dealer": 2, "history": "Bid 1 bid 0 bid 2 3C"})[0]
    assert "Trumps: hearts" in game.describe(view, 1) and "player_2: bid 2" in game.describe(
        view, 1
    )
    holders = advise(game, agent="pimc:worlds=4", hand="QS TH", turned="2H")["holders"]
    assert "2H" not in holders and holders["AS"] == pytest.approx([0, 2 / 49, 2 / 49], abs=0.02)
    with pytest.raises(InputError, match="2H was turned up"):
        game.views_from({"hand": "2H QS", "turned": "2H"})
    with pytest.raises(InputError, match="but that card was turned up"):
        game.views_from(told | {"seat": 1, "dealer": 2, "history": "bid 1 bid 0 bid 2 2H"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"players": 2}, "3 to 6 seats, not 2"),
        ({"players": 6, "tricks": 9}, "1 to 8 cards in a hand, not 9"),
        ({"tricks": 11}, "0 to 11 kinds of call, not 12"),
        ({"ranks": "AAK"}, "each once"),
        ({"ranks": "UOK"}, "ranks are some of 2 3"),
    ],
)
def test_a_game_beyond_the_kit_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        make_game(Bidding, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hands": ["AS", "KS", "QS"]}, "give it as turned"),
        ({"hands": ["AS", "KS", "QS"], "turned": "KS"}, "KS is in a hand"),
        ({"hands": ["AS", "KS", "AS"], "turned": "2C"}, "AS is dealt twice"),
        ({"hands": ["AS", "KS", "QS JS"], "turned": "2C"}, "player_2 needs a list of 1 cards"),
        ({"hands": ["AS", "KS", "GO"], "turned": "2C"}, "write a rank"),
        ({"turned": "2C"}, "turned goes with hands"),
    ],
)
def test_a_bad_start_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        make_env(Bidding, players=3, tricks=1).reset(options=options)


def test_a_french_pack_reads_cards_as_people_type_them():
    assert tricks.FrenchPack().read(["10h, Q♠ ace of clubs D7 pass"]) == [
        ["TH", "QS", "AC", "7D", "pass"]
    ]


def test_a_variant_of_a_small_game_cannot_have_trumps_that_would_be_ignored():
    class State(bauernfangen.rules.State):
        pass

    @tricks.begin_deal.register
    def begin_deal(state: State) -> None:
        state.trumps = 31

    class Trumping(bauernfangen.Bauernfangen):
        state_class = State

    class Turning(bauernfangen.Bauernfangen):
        turns_a_card = True

    for game in (Trumping, Turning):
        with pytest.raises(InputError, match="subclass TrickState itself"):
            make_game(game)


def test_states_that_a_checkpoint_holds_in_an_earlier_layout_are_read_in_todays():
    game = make_game("bauernfangen")
    states = np.array([played(game, 3, 0).record])
    kept = ["hands", "order", "player", game.dtype.names[-1]]
    earlier = np.zeros(1, [(name, game.dtype[name]) for name in kept])
    for name in kept:
        earlier[name] = states[name]
    packed, arrays = Packer(object())(earlier, "rows")
    rows = Unpacker(object(), arrays, None, game.dtype).unpack(packed)
    assert rows.dtype == game.dtype and np.array_equal(rows["hands"], states["hands"])
    assert rows["trumps"] == 0


def test_a_seat_that_a_rule_sets_to_move_leads_a_whole_trick():
    class State(tricks.TrickState):
        pass

    @tricks.begin_deal.register
    def begin_deal(state: State) -> None:
        state.player = state.dealer

    class DealerLeads(tricks.TrickGame):
        name, state_class, pack, players = "dealer_leads", State, tricks.FrenchPack("QKA"), 4

    state = played(make_game(DealerLeads), 12, 0)
    assert state.is_over and state.record.cards_played == 12


def test_a_call_that_reads_like_a_card_is_a_call():
    class Naming(Bidding):
        calls = ("2 hearts", "2 hearts doubled", "pass")

    told = {"hand": "2H AS", "turned": "3C", "history": "2 Hearts doubled pass, 2 hearts doubled"}
    view = make_game(Naming, players=3, tricks=2).views_from(told)[0]
    assert view.calls[:3].tolist() == [1, 2, 1] and not view.is_calling


def test_a_void_shows_although_the_suits_jack_is_a_trump():
    env = make_env(Jacks)
    env.reset(options={"dealer": 2, "hands": ["KH TC QC KC", "JC TD QD KD", "TH JS TS QS"]})
    env.step("TC"), env.step("JC")
    voids = env.game.layout.split(env.observe("player_0")["observation"])["voids"]
    assert voids.reshape(3, 4).tolist() == [[0] * 4, [1, 0, 0, 0], [0] * 4]


def test_grasobern_refuses_rules_that_it_would_not_call():
    class State(Grasobern.state_class):
        pass

    @tricks.score_trick.register
    def score_trick(state: State, cards: int) -> None:
        state.score[0] += 1

    with pytest.raises(InputError, match="does not call the kit's rules"):
        make_game(type("Variant", (Grasobern,), {"state_class": State}))
