"""The compiled rules agree, step by step, with the plain model, on every branch of the rules."""

import copy
from collections import Counter

import numpy as np
import pytest

from folkzoo.envs import Table, make_batch, make_game
from folkzoo.envs.compiling import members
from folkzoo.envs.grasobern import rules as grasobern_rules
from tests.plain import bauernfangen, grasobern, senet
from tests.support import VARIANTS, hands, varied_action

PLAIN = {
    "grasobern": (grasobern.Grasobern, grasobern.branches),
    "bauernfangen": (bauernfangen.Bauernfangen, bauernfangen.branches),
    "senet": (senet.Senet, senet.branches),
}
ALL_TOP_CARDS = hands(
    "EA EK GA GK HA HK SA SK | EO EU GO GU HO HU SO SU |"
    "ET E9 GT G9 HT H9 ST S9 | E8 E7 G8 G7 H8 H7 S8 S7"
)


def plain_options(game):
    options = game.options.model_dump(exclude_defaults=True)
    return {
        key: list(value) if isinstance(value, tuple) else value for key, value in options.items()
    }


def dealt_hands(table):
    if table.game.name == "grasobern" and table.state.phase == grasobern_rules.CUT:
        table = copy.deepcopy(table)
        table.step(grasobern_rules.PASS)
    held = table.state.hands[: table.game.players]
    return [[table.game.action_name(card) for card in members(hand)] for hand in held]


def opening_throws(table):
    """Throws that give the table's starter, and then a first throw that must be repeated."""
    if table.game.options.ruleset == "kendall":
        return []
    return [[2, 5, 1, 4], [3, 1, 1, 5]][table.player]


def compare_one_game(table, model, rng):
    if table.game.name == "senet":
        for throw in opening_throws(table):
            model.resolve(throw)
    while not table.is_over:
        while model.chance:
            outcomes = {
                "dealer": lambda: int(table.state.dealer),
                "deal": lambda: dealt_hands(table),
                "throw": lambda: int(table.state.throw),
            }
            model.resolve(outcomes[model.chance]())
        assert (table.player, members(table.legal)) == (model.player, model.legal())
        if table.game.name == "senet":
            assert table.game.position(table.state) == model.position()
        else:
            assert table.state.dealer == model.dealer
        action = varied_action(table, rng)
        rewards = table.step(action) or [0] * table.game.players
        assert rewards == pytest.approx(model.step(action), abs=1e-12)
        assert model.over == (table.is_over and not table.is_cut_off)


@pytest.mark.parametrize("spec", [spec for spec in VARIANTS if make_game(spec).name in PLAIN])
@pytest.mark.slow
def test_every_branch_is_reached_and_agrees(spec):
    game = make_game(spec)
    model_class, branches = PLAIN[game.name]
    options = plain_options(game)
    wanted = set() if "max_steps" in options else branches(**options)
    table, rng, reached = Table(game, seed=1), np.random.default_rng(1), Counter()
    for number in range(5000):
        is_stacked = game.name == "grasobern" and number % 2
        table.reset(options={"hands": ALL_TOP_CARDS} if is_stacked else None)
        model = model_class(**options)
        compare_one_game(table, model, rng)
        reached += model.reached
        if number >= 60 and wanted <= set(reached):
            break
    assert wanted - set(reached) == set()


def test_the_opening_has_the_odds_of_throwing_in_turn():
    rng, openings = np.random.default_rng(0), 20_000
    plain = Counter()
    for _ in range(openings):
        model = senet.Senet()
        while model.chance:
            model.resolve(int(rng.binomial(4, 0.5)) or 5)
        plain[model.player, model.throw] += 1
    batch = make_batch("senet", size=openings, seed=0)
    compiled = Counter(zip(batch.reset().player.tolist(), batch.states["throw"].tolist()))
    assert set(plain) == set(compiled)
    for opening, times in plain.items():
        assert compiled[opening] == pytest.approx(times, abs=4 * (2 * times) ** 0.5)
