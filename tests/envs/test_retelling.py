"""Reading a position from what one player can tell of it."""

import numpy as np
import pytest

from folkzoo.envs import make_env, make_game
from folkzoo.envs.compiling import members
from folkzoo.envs.grasobern import rules
from folkzoo.envs.rows import concealed
from folkzoo.envs.tricks.cards import read_moves
from folkzoo.errors import InputError

MIXED = "E7 EA G7 GO H7 HA S7 SA"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ea, g10 ,Th;sU", "EA GT HT SU"),
        ("A♣ 10♠ ♥️q J♦", "EA GT HO SU"),
        ("AC ts qh JD", "EA GT HO SU"),
        ("Eichel-Sau, gras zehn, Herz Ober, Schellen-Unter", "EA GT HO SU"),
        ("ace of clubs, ten of spades", "EA GT"),
        ("SA S7 H7", "SA S7 H7"),
        ("QS JH", "GO HU"),
        ("GQ SJ", "GO SU"),
        ("A♣ K♦ SA S7", "EA SK GA G7"),
        ("ace of diamonds, SK", "SA GK"),
        ("Kreuz Ass, S9", "EA G9"),
        ("S queen, heart jack", "GO HU"),
        ("Eichel Dame, SK", "EO SK"),
        ("['EA', 'G7']", "EA G7"),
        ("Pass pass MORD EA ? retourbettel", "pass pass mord EA ? retourbettel"),
    ],
)
def test_cards_are_read_as_people_type_them(typed, meant):
    assert read_moves([typed]) == [meant.split()]


def test_the_letter_s_is_read_with_all_that_is_typed_or_refused():
    assert read_moves(["AS", "7C"]) == [["GA"], ["E7"]]
    for mixed in ("SA EA AD", "SA, Eichel Ober, 7♦", "SA G7 ace of clubs"):
        with pytest.raises(InputError, match="bells or spades"):
            read_moves([mixed])


def test_a_given_deal_is_read_in_one_kind_of_suits():
    def dealt(suits):
        env = make_env("bauernfangen")
        env.reset(options={"deals": [[[suit + rank for rank in "TUOKA"] for suit in suits]]})
        return env.table.state.hands.tolist()

    assert dealt("♣S♥♦") == dealt("EGHS")


def decisions(spec, games):
    """Each as (what its mover could tell, with the hand as dealt and as held; the true state)."""
    game, rng = make_game(spec), np.random.default_rng(0)
    for _ in range(games):
        state, names, dealt = game.new_state(), [], None
        state.settle_chance(rng)
        while not state.deals_done:
            now, legal = state.record, state.legal_actions
            dealt = now.hands.copy() if dealt is None or not dealt.any() else dealt
            told = {"seat": state.player, "dealer": now.dealer, "history": list(names)}
            if game.name == "grasobern":
                if now.given_card >= 0 and state.player not in (now.caller, now.holder):
                    told["history"][names.index("mord") + 2] = "?"
                if rules.open_seat(now) >= 0:
                    told["open_hand"] = [*map(game.action_name, members(now.hands[now.declarer]))]
                legal = [rules.PASS] if now.phase == rules.AUCTION and rng.random() < 0.7 else legal
            for hands in (dealt, now.hands):
                hand = [game.action_name(card) for card in members(hands[state.player])]
                yield game, told | {"hand": hand}, now
            names.append(game.action_name(action := rng.choice(legal)))
            state.apply(action)
            if not state.deals_done:
                state.settle_chance(rng)


@pytest.mark.parametrize(
    ("spec", "games"),
    [
        pytest.param("grasobern", 25, marks=pytest.mark.slow),
        ("grasobern:revoke=penalise,knocking=false", 5),
        ("bauernfangen:players=5", 3),
    ],
)
def test_every_decision_is_read_back_as_its_mover_sees_it(spec, games):
    phases = set()
    for game, told, state in decisions(spec, games):
        true = concealed(np.array([state]), int(state.player)).tobytes()
        assert true in [view.tobytes() for view in game.views_from(told)], told
        if game.name == "grasobern" and state.holder >= 0:
            assert game.views_from(told | {"holder": state.holder}).tobytes() == true, told
            phases.add(state.phase)
    assert spec != "grasobern" or phases == {rules.GIVE, rules.ANSWER, rules.PLAY}


PASSES = "pass pass pass pass pass "


@pytest.mark.parametrize(
    ("told", "cause"),
    [
        ({"history": "pass bettel bettel"}, r"move 3 \(bettel\).*must be higher"),
        ({"history": PASSES + "E7 EA"}, r"move 7 \(EA\).*player_0 holds it"),
        ({"history": PASSES + "E8"}, r"move 6 \(E8\).*not among that seat's cards"),
        ({"history": PASSES + "E7 E8 E8"}, r"move 8 .* played already"),
        (
            {"history": PASSES + "EA H8 E8 E9 E7 EK"},
            r"move 11 \(EK\).*played H8 as move 7, and a seat must follow suit",
        ),
        ({"history": PASSES + "E7 E8 E9 EK H8 S7"}, r"move 11 \(S7\).*must follow suit"),
        ({"history": PASSES + "EA H8 H9 HT"}, r"move 9 \(HT\).*no room for all of E8 E9"),
        ({"history": "pass bettel pass pass pass E7 EK E8 E9 H8 H9 HT H7"}, "must beat HT"),
        ({"history": "pass mord EK ?"}, "saw the given card"),
        ({"history": "pass mord EA"}, "calls a card that he does not hold"),
        ({"history": "pass trump"}, "no move has that name"),
        ({"history": "pass pass"}, "it is player_1's turn"),
        ({"history": "pass", "hand": "EA EK"}, "holds 8 cards now, and 2 of them are given"),
        ({"hand": "EA ea"}, "EA is given twice"),
        ({"hand": "E6"}, "not a card"),
        ({"dealer": 4}, "seats 0 to 3"),
        ({"mine": "1"}, "unknown key 'mine'"),
    ],
)
def test_what_cannot_have_happened_is_refused_with_the_move_and_the_rule(told, cause):
    with pytest.raises(InputError, match=cause):
        make_game("grasobern").views_from({"seat": 0, "dealer": 3, "hand": MIXED} | told)


def test_a_senet_position_is_told_from_the_movers_side():
    game = make_game("senet")
    (view,) = game.views_from({"mine": "2, 4 6", "theirs": [1, 3], "throw": 3})
    assert game.position(view)["pieces"] == [[2, 4, 6], [1, 3]] and view.player == 0
    with pytest.raises(InputError, match="two pieces are on square 2"):
        game.views_from({"mine": "2", "theirs": "2", "throw": 3})
