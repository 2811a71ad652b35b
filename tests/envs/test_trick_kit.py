"""The kit for trick games, against enumeration."""

import functools
import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.learning.state import Packer, Unpacker
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.search import solve_open_cards
from folkzoo.envs import InputError, bauernfangen, check_game, make_env, make_game, tricks
from folkzoo.envs.compiling import lowest
from folkzoo.envs.grasobern import Grasobern
from folkzoo.envs.oh_hell import OhHell
from folkzoo.envs.rows import concealed, sampled_worlds
from folkzoo.envs.tricks.exchange import received_by
from folkzoo.envs.view import count_worlds, listed_worlds, view_of
from folkzoo.experiments import advise, measure_exploitability, play_arena
from folkzoo.experiments.analysis.advisers import stake_of
from tests.trick_games import GAMES, KITTY, MANUALS, SOLO, Jacks, Swaps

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


def view_key(state, seat):
    return concealed(np.array([state.record]), seat).tobytes()


def worlds_by_replay(state, seat):
    """Every deal, and every way to pass, in which the seat would have seen and done the same."""
    game, seen = state.game, [view_key(each, seat) for each, _ in [*state.replay(), (state, 0)]]
    found, first_move = set(), 1 + game.pack.cards.bit_count()
    pending = [game.new_state().child(state.history[0])]
    while pending:
        world = pending.pop()
        if (done := len(world.history)) >= first_move and view_key(world, seat) != seen[done]:
            continue
        if done == len(state.history):
            found.add(world.record.tobytes())
            continue
        event = state.history[done]
        if world.is_chance:
            events = [e for e, _ in world.chance_outcomes if (e == seat) == (event == seat)]
        elif world.record.is_passing and world.player != seat:
            events = world.legal_actions
        else:
            events = {event} & {*world.legal_actions}
        pending += map(world.child, events)
    return found


def require_right_worlds(state, seat):
    rows = np.array([state.record])
    expected, view = worlds_by_replay(state, seat), concealed(rows, seat)
    listed = [world.tobytes() for world in listed_worlds(view, seat, 0, 10**6)]
    assert set(listed) == expected and len(listed) == len(expected) == count_worlds(view, seat)
    worlds = sampled_worlds(rows, seat, [len(state.history)], 40 * len(expected))[0]
    drawn = Counter(world.tobytes() for world in worlds)
    assert set(drawn) == expected
    assert len(drawn) == 1 or stats.chisquare(list(drawn.values())).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_the_worlds_are_just_those_that_the_limits_allow_and_are_equally_likely(seed):
    state = played(make_game(Jacks), 7, seed)
    require_right_worlds(state, state.player)


@pytest.mark.parametrize("moves", [3, 6, 7, 10])
def test_so_they_are_during_a_pass_and_after_it(moves):
    require_right_worlds(played(make_game(Swaps), moves, moves), moves % 3)


@pytest.mark.parametrize("exchange", ["kitty", "shown kitty"])
@pytest.mark.parametrize("moves", [2, 3, 6, 8])
def test_so_they_are_with_a_kitty(exchange, moves):
    state = played(make_game(Swaps, exchange=exchange, **KITTY), moves, moves)
    for seat in range(3):
        require_right_worlds(state, seat)


def test_a_history_has_a_seats_own_passes_and_hides_the_others():
    state = played(game := make_game("hearts"), 14, 1)
    moves, seat = state.history[53:], state.player
    assert state.record.cards_passed == 12
    view = view_of(game, np.array([state.record]), np.zeros(1, int), np.zeros(1, int))
    expected = [move if at // 3 == seat or at > 11 else 52 for at, move in enumerate(moves)]
    assert view.history.actions[0, :14].tolist() == expected


def test_the_endgame_responder_passes_over_deals_with_too_many_hidden_passes():
    found = measure_exploitability("hearts", "heuristic", cards=2, deals=12)
    assert re.search(r"in \d of 12 deals", found["method"])
    always = make_game(Swaps, ranks="789TJQKA", left_out="", players=4, size=3)
    with pytest.raises(InputError, match="no endgame responder, because too many moves are hidden"):
        measure_exploitability(always, "heuristic", cards=2, deals=4)


@pytest.mark.parametrize("lacking", [1, 4])
def test_six_large_hands_are_sampled_with_the_right_odds(lacking):
    """With one seat that lacks a suit a shuffle soon fits, and with four it takes the table."""
    game = make_game("oh_hell", players=6, num_tricks_fixed=7)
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
    assert count == 84_478_098_072_866_400


def test_trumps_of_several_suits_rank_as_the_game_says():
    env = make_env(Jacks)
    env.reset(options={"dealer": 2, "hands": ["KH TC QC KC", "JC TD QD KD", "TH JS TS QS"]})
    for card, next_legal in (("KH", ["JC"]), ("JC", ["JS"]), ("JS", ["TH", "TS", "QS"])):
        env.step(card)
        legal = np.flatnonzero(env.observe(env.agent_selection)["action_mask"])
        assert [*map(env.game.action_name, legal)] == next_legal
    assert env.rewards["player_2"] == -2


@pytest.mark.parametrize(
    "spec", ["hearts", "oh_hell:players=3,num_tricks_fixed=13", pytest.param(SOLO, id="solo")]
)
def test_suits_plays_in_compiled_code_as_in_torch(spec):
    trainer = Trainer(make_game(spec), {"network": "suits:width=32,blocks=1", "games": 8})
    trainer.update()
    view, algorithm = sample_view(trainer.game, 4, None), trainer.algorithm
    in_torch = algorithm.predict(algorithm.network, algorithm.inputs(view))
    for compiled, expected in zip(trainer.agent().outputs(view), in_torch):
        np.testing.assert_allclose(compiled, expected, atol=1e-4)


@pytest.mark.parametrize("suit", range(4))
def test_the_plain_heuristic_names_its_longest_suit_as_trumps(suit):
    game = make_game(SOLO)
    long, short = "EGHS"[suit], "EGHS"[suit - 1]
    hand = [long + rank for rank in "789UOK"] + [short + rank for rank in "OKTA"]
    state = game.views_from({"hand": " ".join(hand)})
    view = view_of(game, state, np.arange(1), np.zeros(1, np.int64))
    assert game.action_name(make_agent("heuristic", game).act(view)[0]) == game.calls[suit]


class TurningState(tricks.TrickState):
    pass


@tricks.begin_deal.register
def open_the_calls(state: TurningState) -> None:
    state.is_calling = True


@tricks.make_call.register
def name_or_turn_up(state: TurningState, seat: int, call: int) -> None:
    state.trumps = tricks.printed_suit(state, lowest(state.stock) if call else 0)
    tricks.take_stock(state, seat, is_shown=True)
    tricks.give_lead(state, seat)


class Turning(tricks.TrickGame):
    name, state_class, players, pack = "turning", TurningState, 3, tricks.GermanPack()
    calls = ("acorns", "turn")


def test_the_plain_heuristic_learns_nothing_from_a_call_that_turns_up_the_stock():
    game = make_game(Turning)
    view = game.views_from({"hand": "E7 G7 G8 G9 GU GO H7 H8 S7 S8"})
    worlds = sampled_worlds(view, int(view["player"][0]), [1], 30).reshape(-1)
    whole = view_of(game, worlds, np.arange(30), np.zeros(30, np.int64), sees_all=True)
    assert len(set(make_agent("heuristic", game).act(whole))) == 1


def test_a_stake_that_the_game_does_not_state_is_taken_from_the_values():
    values = np.array([[12.0, -14.0, np.nan]])
    assert stake_of(sample_view(make_game(SOLO), 1, None), values) == 14
    assert stake_of(sample_view(make_game("hearts"), 1, None), values) == 6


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
    game = make_game("oh_hell", players=3, num_tricks_fixed=2)
    told = {"hand": "Q♠, 10 of hearts", "turned": "2h", "history": "Bid 1 bid 0 bid 2 3C QS 4c"}
    with pytest.raises(InputError, match=r"move 4 \(3C\) cannot have happened"):
        game.views_from(told)
    view = game.views_from(told | {"seat": 1, "dealer": 2, "history": "Bid 1 bid 0 bid 2 3C"})[0]
    assert "Trumps: hearts" in game.describe(view, 1) and "bid 2" in game.describe(view, 1)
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
        ({"size": 4}, "1 to 3 cards to pass, not 4"),
        ({"exchange": "left right"}, "2 ways of passing do not go round 3 seats"),
        ({"exchange": "across"}, "way of passing"),
        ({"left_out": "QS"}, "has a stock, so no seat may hold its opening_card"),
        ({"left_out": "9S"}, "'9S' is no card, rank or suit"),
        ({"ranks": "AAK"}, "each once"),
        ({"ranks": "UOK"}, "ranks are some of 2 3"),
    ],
)
def test_a_game_beyond_the_kit_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        make_game(Swaps, **options)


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
        make_env("oh_hell", players=3, num_tricks_fixed=1).reset(options=options)


def test_a_french_pack_reads_cards_as_people_type_them():
    assert tricks.FrenchPack().read(["10h, Q♠ ace of clubs D7 pass"]) == [
        ["TH", "QS", "AC", "7D", "pass"]
    ]


def test_a_variant_of_a_small_game_cannot_have_trumps_that_would_be_ignored():
    class State(bauernfangen.State):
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


def told_by(state):
    """What the mover would type."""
    game, seat, record = state.game, state.player, state.record
    moves = [(before, event) for before, event in state.replay() if not before.is_chance]
    names = [(b.record.is_passing, b.player, game.name_in(b.record, e)) for b, e in moves]
    return {
        "seat": seat,
        "dealer": int(record.dealer),
        "hand": game.pack.names(record.hands[seat]),
        "turned": game.pack.names(record.turned).strip("-"),
        "received": game.pack.names(received_by(record, seat)).strip("-"),
        "passed": [name for is_pass, mover, name in names if is_pass and mover == seat],
        "history": [name for is_pass, _, name in names if not is_pass],
    }


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_game("hearts"),
        lambda: make_game("hearts", can_lead_any_club=True, pass_cards=False),
        lambda: make_game("oh_hell", players=3, num_tricks_fixed=13),
        lambda: make_game(Swaps, exchange="kitty", **KITTY),
        GAMES["shown kitty"],
    ],
)
def test_what_a_seat_tells_gives_its_view(make):
    game, rng = make(), random.Random(0)
    for _ in range(6):
        state = game.new_state()
        state.settle_chance(rng)
        while not state.is_over:
            if len(state.history) < 70 or rng.random() < 0.1:
                view = game.views_from(told_by(state))
                assert view.tobytes() == view_key(state, state.player), told_by(state)
            state.apply(rng.choice(state.legal_actions))


HAND = "2C 3C 4C 5C 6D 7D 8D 9H TH JH QS KS AS"


@pytest.mark.parametrize(
    ("told", "cause"),
    [
        ({}, "say how the cards are passed"),
        ({"passing": "up"}, "way of passing"),
        ({"passing": "left", "dealer": 0}, "with dealer 0 the passing is none"),
        ({"passing": "none", "passed": "QS"}, "no cards have changed hands"),
        ({"passing": "left", "passed": "QS KS AS"}, "received must name 3 cards by now, not 0"),
        ({"passing": "left", "passed": "QS KS AS JH"}, "gives away 3 cards, not 4"),
        ({"passing": "left", "passed": "QS KS AS", "received": "QS 2D 3D"}, "none is in both"),
        ({"passing": "left", "history": "2C"}, "first come the 3 cards that go under passed"),
        ({"passing": "none", "history": "3C"}, "the first lead is 2C"),
        ({"passing": "none", "hand": HAND.replace("2C", "6C")}, "and not player_0's"),
        ({"passing": "none", "turned": "2D"}, "turns up no card"),
    ],
)
def test_a_pass_that_cannot_have_been_is_refused(told, cause):
    with pytest.raises(InputError, match=cause):
        make_game("hearts").views_from({"hand": HAND} | told)


def test_a_call_with_the_number_of_a_card_goes_by_its_own_name():
    env = make_env("oh_hell", players=3, num_tricks_fixed=13)
    env.reset(seed=0)
    assert env.game.action_named("bid 11") == env.game.action_named("2C") == 0
    with pytest.raises(InputError, match=r"'2C' is not legal.*0 \(bid 11\)"):
        env.step("2C")
    for bid in (11, 13, 12):
        env.step(f"bid {bid}")
    assert "bid 13" in env.game.describe(env.table.state, None)
    with pytest.raises(InputError, match="not a move of this phase"):
        env.step("bid 11")


def test_rehearsal_is_refused_for_a_number_that_a_card_has_too():
    class Rehearsing(OhHell):
        bid_actions = (62, 0)

    with pytest.raises(InputError, match="from 52 up, and 0 is not"):
        make_game(Rehearsing, players=3, num_tricks_fixed=13)


def test_a_call_that_reads_like_a_card_is_a_call():
    class Naming(OhHell):
        calls = ("2 hearts", "2 hearts doubled", "pass")

    told = {"hand": "2H AS", "turned": "3C", "history": "2 Hearts doubled pass, 2 hearts doubled"}
    view = make_game(Naming, players=3, num_tricks_fixed=2).views_from(told)[0]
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

    @tricks.make_call.register
    def make_call(state: State, seat: int, call: int) -> None:
        state.score[0] += 1

    with pytest.raises(InputError, match="has its own auction"):
        make_game(type("Variant", (Grasobern,), {"state_class": State}))
