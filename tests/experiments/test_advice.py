"""Advice, reviews, and the analyses that they rest on."""

import itertools
import json
import re

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import State, make_game
from folkzoo.envs.compiling import members
from folkzoo.envs.view import view_of
from folkzoo.experiments import advise, read_records, review_game
from tests.senet_checks import PlainTable
from tests.support import cli

ACORNS = "e7,e8,e9,e10,eu,eo,ek,ea"


@pytest.mark.parametrize(
    ("game", "spec", "tries"),
    [
        ("bauernfangen", "pimc:worlds=30", None),
        ("bauernfangen", "ismcts:iterations=200", 200),
        ("senet", "expectimax:depth=2", None),
        ("kuhn_poker", "openspiel_ismcts:iterations=20", 19),
        ("senet:pieces=2,max_steps=9", "openspiel_mcts:iterations=20", 19),
    ],
)
def test_every_search_gives_values_visits_and_errors(game, spec, tries):
    agent = make_agent(spec, game)
    view = sample_view(agent.game, 2)[:3]
    values, visits, errors = agent.analyse(view)
    assert ((visits > 0) == view.action_mask).all() and (np.isnan(values) != view.action_mask).all()
    assert tries is None or (visits.sum(axis=1) == tries).all()
    assert "openspiel" in spec or (errors[visits > 1] >= 0).all()


def test_an_error_is_the_spread_of_the_value_over_seeds():
    agent, view = (
        make_agent("pimc:worlds=50", "bauernfangen"),
        sample_view(make_game("bauernfangen")),
    )
    again = view[np.zeros(300, int)]
    again.keys[:] = np.arange(300)
    values, _, errors = (part[:, view.action_mask[0]] for part in agent.analyse(again))
    np.testing.assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.15)


@pytest.mark.slow
def test_with_eight_acorns_it_finds_the_certain_herrenmord():
    arguments = "advise", "grasobern", "--seat", 0, "--dealer", 3, "--hand", ACORNS, "--history"
    bid = json.loads(cli(*arguments, "pass", "--json").out)
    assert (bid["moves"][0]["name"], bid["moves"][0]["value"]) == ("mord", 24)
    assert len(bid["holders"]) == 24
    assert all(each[0] == 0 and sum(each) == pytest.approx(1) for each in bid["holders"].values())
    table = cli(*arguments, "pass mord").out.split("─\n")[1]
    assert table.startswith("herrenmord   +24.0")


def all_worlds(state):
    """Every deal of the unseen cards that fits, found without the sampler."""
    record, seats = state.record, [seat for seat in range(4) if seat != state.player]
    unseen = members(sum(record.hands[seat] for seat in seats))
    for holders in set(itertools.permutations(s for s in seats for _ in members(record.hands[s]))):
        record.hands[seats] = 0
        for card, holder in zip(unseen, holders):
            record.hands[holder] |= 1 << card
        if not (record.hands & record.lacks).any():
            yield State(state.game, record)


def played_out(state, agent):
    while not state.is_over:
        first = np.zeros(1, int)
        state.apply(agent.act(view_of(state.game, np.array([state.record]), first, first))[0])
    return state.returns


def test_in_endgames_the_intervals_cover_the_exact_values():
    game, rng, covered = make_game("grasobern"), np.random.default_rng(0), []
    champion = make_agent("champion", game)
    while len(covered) < 40:
        state = game.new_state()
        while state.record.cards_played < 24 + len(covered) // 2 % 4 or state.is_chance:
            state.settle_chance(rng)
            legal = state.legal_actions
            state.apply("pass" if 32 in legal else rng.choice([a for a in legal if a < 32]))
        worlds = list(all_worlds(state))
        for move in advise(state)["moves"] if len(state.legal_actions) > 1 else []:
            results = [played_out(world.child(move["action"]), champion) for world in worlds]
            exact = np.mean(results, axis=0)[state.player]
            covered.append(move["ci95"][0] <= exact <= move["ci95"][1])
            assert np.diff(move["ci95"]) < 0.3
    assert np.mean(covered) >= 0.95


def test_an_unknown_holder_is_averaged_over_and_any_agent_can_advise():
    told = {"hand": "E7 EA G7 GO H7 HA S7 SA", "history": "pass mord EK", "agent": "heuristic"}
    found = advise("grasobern", **told)
    assert found["holders"]["EK"] == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3]) and found["notes"]
    assert advise("grasobern", holder=2, **told)["holders"]["EK"] == [0, 0, 1, 0]
    assert len(found["moves"]) == 8 and all(move["ci95"] for move in found["moves"])


def test_kuhn_poker_and_bauernfangen_are_advised_on_too():
    call, fold = advise("kuhn_poker", hand="K", history="bet")["moves"]
    assert (call["name"], call["value"], fold["value"]) == ("bet", 2, -1)
    told = {"hand": "HA SA GA EA HK", "agent": "pimc"}
    avoiding, catching = (advise("bauernfangen", deal=deal, **told)["moves"][0] for deal in (1, 5))
    assert avoiding["value"] < -0.9 and catching["value"] > 0.9


def test_senet_advice_covers_the_solved_values(two_piece_table):
    told = {"mine": "14 22", "theirs": "17 24", "throw": 2}
    exact = advise("senet:pieces=2", agent=f"perfect:table={two_piece_table}", **told)["moves"]
    exact = {move["name"]: move["value"] for move in exact}
    flags = [part for key, value in told.items() for part in (f"--{key}", value)]
    for move in json.loads(cli("advise", "senet", *flags, "--json").out)["moves"]:
        assert move["ci95"][0] <= exact[move["name"]] <= move["ci95"][1]
    for move in advise("senet", table=two_piece_table, **told)["moves"]:
        assert move["value"] == exact[move["name"]] and np.diff(move["ci95"]) < 1e-3


def test_an_adviser_that_sees_all_is_refused():
    arguments = "--hand", ACORNS, "--history", "pass", "--agent", "oracle"
    assert "sees all cards" in cli("advise", "grasobern", *arguments).err


def test_on_solved_senet_a_reviews_losses_equal_the_tables(two_piece_table, tmp_path):
    cli(
        "arena",
        "senet:pieces=2",
        "heuristic",
        "random",
        "--deals",
        2,
        "--records",
        "--out",
        tmp_path,
    )
    found = json.loads(
        cli("review", tmp_path, "--game", 2, "--table", two_piece_table, "--json").out
    )
    record = list(read_records(tmp_path))[1]
    plain = PlainTable(two_piece_table)
    for decision in found["decisions"]:
        plain.rules.set_position(record.game.position(record.states[decision["step"] - 1]))
        values = {action: 2 * plain.after(plain.rules, action) for action in plain.rules.legal()}
        exact = max(values.values()) - values[record.actions[decision["step"] - 1]]
        assert decision["loss"] == pytest.approx(exact, abs=1e-9)
    losses = [decision["loss"] for decision in found["decisions"]]
    assert losses == sorted(losses, reverse=True) and losses[0] > 0.01
    first, second = found["seats"]
    assert first["skill"] == pytest.approx(second["loss"] - first["loss"])
    assert first["luck"] + first["skill"] == pytest.approx(first["result"])


@pytest.mark.slow
def test_a_review_of_cards_reads_only_what_the_seat_knew(tmp_path):
    cli(
        "arena", "grasobern", "heuristic", "heuristic", "--deals", 2, "--records", "--out", tmp_path
    )
    record = next(read_records(tmp_path))
    before = review_game(record, seat=1, agent="pimc:worlds=20")
    for place, state in enumerate(record.states[:-1]):
        record.states[place] = State(record.game, state).sample_world(1, place).record
    assert review_game(record, seat=1, agent="pimc:worlds=20") == before
    assert {decision["player"] for decision in before["decisions"]} == {1}
    by_playouts = review_game(record, seat=1, agent="champion")["decisions"]
    assert len(by_playouts) == len(before["decisions"]) and by_playouts[0]["error"] > 0

    cli("replay", tmp_path, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert 'value="1"' in page and "total loss" in page and "reviewed value" in page


def test_cards_that_touch_get_one_value():
    told = {"seat": 0, "dealer": 3, "hand": "ET EO EK GT GA", "history": ""}
    values = {move["name"]: move["value"] for move in advise("bauernfangen", **told)["moves"]}
    assert values["EO"] == values["EK"] != values["GA"]


def test_a_replay_shows_the_champion_that_played(tmp_path):
    cli("arena", "grasobern", "champion", "random", "--deals", 2, "--records", "--out", tmp_path)
    path, pages = tmp_path / "games.jsonl", []
    for text in (path.read_text(), path.read_text().replace(', "champions": 2', "")):
        path.write_text(text)
        cli("replay", path, "--no-review", "--out", page := tmp_path / f"{len(pages)}.html")
        pages.append(page.read_text())
    old = "--agent", "champion:version=1", "--out", tmp_path / "old.html"
    cli("replay", path, "--no-review", *old)
    value = re.search(r"[+-]\d\.\d{3}\b", pages[1])[0]  # only version 1 has action values
    assert value in (tmp_path / "old.html").read_text() and value not in pages[0]


OTHER_TARIFFS = "grasobern:tariffs.herrenbettel=3"
LOW_CARDS = {"hand": "E7 E8 G7 G9 H7 H8 S7 S9", "history": "pass"}


@pytest.mark.parametrize("agent", [None, "champion:transfer=true"])
def test_under_other_tariffs_no_value_is_drawn_towards_the_default_ones(agent):
    """An open Bettel that pays no more than a closed one is worse, and neither pays over 9."""
    moves = advise(OTHER_TARIFFS, agent=agent, **LOW_CARDS)["moves"]
    assert moves[0]["name"] == "bettel" and moves[0]["value"] <= 9


@pytest.mark.parametrize("search", ["pimc", "ismcts"])
def test_under_other_tariffs_the_searches_bid_by_their_playouts(search):
    game = make_game("grasobern:tariffs.herrenbettel=1")
    first = np.zeros(1, int)
    view = view_of(game, game.views_from(LOW_CARDS), first, first)
    assert game.action_name(make_agent("champion:transfer=true", game).act(view)[0]) != "bettel"
    agent = make_agent(f"{search}:network=champion,transfer=true", game)
    assert game.action_name(agent.act(view)[0]) == "bettel"


@pytest.mark.parametrize("agent", [None, "champion:version=1,transfer=true"])
def test_under_other_tariffs_a_review_values_the_bids_by_those(tmp_path, agent):
    game = 'grasobern:tariffs={"bettel":1,"herrenbettel":1,"mord":1,"herrenmord":1}'
    game += ",knocking=false"
    cli("arena", game, "random", "random", "--deals", 2, "--records", "--out", tmp_path)
    decisions = review_game(next(read_records(tmp_path)), agent=agent)["decisions"]
    bids = [v for each in decisions for name, v in each["values"].items() if "bettel" in name]
    assert bids and max(map(abs, bids)) <= 3
