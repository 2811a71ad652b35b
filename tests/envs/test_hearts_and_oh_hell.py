"""Hearts and Oh Hell against OpenSpiel, whose options they share."""

import itertools
import random

import pyspiel
import pytest

from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks.transfer import transferred
from folkzoo.envs import make_game
from folkzoo.experiments import measure_exploitability

RANKS = "23456789TJQKA"


def our_name(theirs, action):
    text = theirs.action_to_string(action)
    return f"bid {text}" if text.isdigit() else text if text[0] in RANKS else text[::-1]


def require_same_play(theirs, game, position, rng, greed):
    """With `greed`, one seat plays its highest cards and the others their lowest, for the moon."""
    start, ours = game.start(position), game.new_state()
    for outcome in start.script[:-1]:
        ours.apply(int(outcome) if outcome >= 0 else 0)
    while not theirs.is_terminal():
        assert ours.player == theirs.current_player()
        by_name = {our_name(theirs, action): action for action in theirs.legal_actions()}
        record = ours.record
        assert {game.name_in(record, action) for action in ours.legal_actions} == set(by_name)
        name = rng.choice(sorted(by_name))
        if greed and not name.startswith("bid") and not record.is_passing:
            name = (min if ours.player else max)(by_name, key=lambda card: RANKS.index(card[0]))
        ours.apply(name)
        theirs.apply_action(by_name[name])
    assert ours.is_over and list(ours.returns) == theirs.returns()
    return ours


def chance_events(theirs, rng):
    while theirs.is_chance_node():
        event = rng.choice(theirs.chance_outcomes())[0]
        theirs.apply_action(event)
        yield event


def hearts_options():
    names = list(make_game("hearts").options.model_dump())
    return [dict(zip(names, on)) for on in itertools.product((True, False), repeat=len(names))]


def oh_hell_options(rng):
    while True:
        players, suits = rng.randint(3, 6), rng.choice([1, 2, 3, 4, 4, 4])
        length = rng.choice([rng.randint(2, 13), 13])
        if most := min((suits * length - 1) // players, 13):
            yield {
                "players": players,
                "num_suits": suits,
                "num_cards_per_suit": length,
                "num_tricks_fixed": rng.choice([rng.randint(1, most), most]),
                "points_per_trick": rng.choice([0, 1, 1, 3]),
                "off_bid_penalty": rng.random() < 0.5,
            }


@pytest.mark.parametrize("deals", [1, pytest.param(40, marks=pytest.mark.slow)])
def test_hearts_goes_as_in_openspiel_with_any_options(deals):
    rng, moons = random.Random(deals), 0
    for options in hearts_options():
        game, oracle = make_game("hearts", **options), pyspiel.load_game("hearts", options)
        for _ in range(deals):
            theirs = oracle.new_initial_state()
            # It would draw a way of passing even where the options have none.
            theirs.apply_action(way := rng.randrange(4) if options["pass_cards"] else 0)
            dealt = list(chance_events(theirs, rng))
            cards = [RANKS[card // 4] + "CDHS"[card % 4] for card in dealt]
            position = {"hands": [" ".join(cards[seat::4]) for seat in range(4)]}
            position["passing"] = ["none", "left", "across", "right"][way]
            ours = require_same_play(theirs, game, position, rng, greed=rng.random() < 0.3)
            moons += sum(ours.returns) <= 36
    assert moons >= deals


@pytest.mark.parametrize("deals", [1, pytest.param(50, marks=pytest.mark.slow)])
def test_oh_hell_goes_as_in_openspiel_with_any_options(deals):
    rng = random.Random(deals)
    for options in itertools.islice(oh_hell_options(rng), 200):
        game, oracle = make_game("oh_hell", **options), pyspiel.load_game("oh_hell", options)
        seats, suits = options["players"], options["num_suits"]
        for _ in range(deals):
            theirs = oracle.new_initial_state()
            _, dealer, *dealt = chance_events(theirs, rng)
            *cards, turned = (RANKS[card // suits] + "CDSH"[card % suits] for card in dealt)
            hands = [" ".join(cards[seat::seats]) for seat in range(seats)]
            position = {"dealer": dealer, "hands": hands, "turned": turned}
            require_same_play(theirs, game, position, rng, greed=False)


def test_a_transferred_mlp_keeps_each_output_with_its_move_or_its_seat():
    source, game = make_game("oh_hell"), make_game("oh_hell", num_tricks_fixed=3, players=5)
    model = Trainer(source, {"hidden": [8]}).agent().model
    before, after = (
        m.tensors["layers.1.weight"] for m in (model, transferred(model, source, game))
    )
    assert (after == before[[*range(52 + 4), 63, 64, 65, 66, 66]]).all()


def test_a_small_pack_of_oh_hell_has_an_exact_nash_conv():
    game = make_game("oh_hell", players=3, num_suits=2, num_cards_per_suit=2, num_tricks_fixed=1)
    options = game.options.model_dump()
    theirs = pyspiel.load_game("oh_hell", options)
    expected = pyspiel.nash_conv(theirs, pyspiel.UniformRandomPolicy(theirs))
    assert measure_exploitability(game, "random")["nash_conv"] == pytest.approx(expected)
