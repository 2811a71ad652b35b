"""Sampled worlds are exactly those that fit a seat's knowledge, each as likely as the next."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import chisquare

from folkzoo.envs import IllegalActionError, Table, make_game
from folkzoo.envs.compiling import members
from folkzoo.envs.grasobern import rules
from folkzoo.envs.rows import concealed
from tests.support import varied_action

SPECS = ["grasobern", "grasobern:revoke=penalise,penalty_card=GU", "bauernfangen:players=5"]


def played(game, seed, moves):
    """A table after up to so many moves of its first deal, and those moves."""
    table, rng, history = Table(game), np.random.default_rng(seed), []
    table.reset(seed)
    while not table.state.deals_done and len(history) < moves:
        history.append(varied_action(table, rng))
        table.step(history[-1])
    return played(game, seed, len(history) - 1) if table.state.deals_done else (table, history)


def replayed(table, history, world):
    """The states after dealing the cards as `world` has them and repeating the public moves."""
    game, is_grasobern = table.game, table.game.name == "grasobern"
    dealt = (world["hands"] | world["played"])[: game.players]
    if is_grasobern and world["given_card"] >= 0:
        swapped = 1 << int(world["given_card"]) | 1 << int(world["called_card"])
        dealt[[world["caller"], world["holder"]]] ^= swapped
    names = [[game.action_name(card) for card in members(hand)] for hand in dealt]
    options = {"hands": names} if is_grasobern else {"deals": [names]}
    twin = Table(game)
    twin.reset(0, {"dealer": int(world["dealer"]), **options} if dealt.any() else None)
    for action in history:
        is_gift = is_grasobern and twin.states["phase"][0] == rules.GIVE
        twin.step(int(world["given_card"]) if is_gift else action)
    return twin.states


@pytest.mark.parametrize("spec", SPECS)
def test_every_sample_replays_the_public_history(spec):
    game = make_game(spec)
    for seed in range(150):
        table, history = played(game, seed, moves=1 + seed % 36 if seed % 3 else 2 + seed % 6)
        view = table.view(seed)
        for world in view.sample_worlds(3)[0]:
            states = replayed(table, history, world)
            assert states.tobytes() == world.tobytes()
            assert concealed(states, table.player).tobytes() == view.states.tobytes()


def deals_of(cards, sizes):
    if not sizes:
        yield ()
        return
    for hand in combinations(cards, sizes[0]):
        for rest in deals_of([card for card in cards if card not in hand], sizes[1:]):
            yield (sum(1 << card for card in hand), *rest)


def fitting_hands(table, history):
    """By trying every deal of the unseen cards against the rules."""
    state, fitting = table.state, set()
    others = [seat for seat in range(table.game.players) if seat != table.player]
    cards = [card for seat in others for card in members(state.hands[seat])]
    known = concealed(table.states, table.player).tobytes()
    for deal in deals_of(cards, [len(members(state.hands[seat])) for seat in others]):
        world = table.states.copy()[0]
        world["hands"][others] = deal
        try:
            if concealed(replayed(table, history, world), table.player).tobytes() == known:
                fitting.add(world["hands"].tobytes())
        except IllegalActionError:
            pass
    return fitting


@pytest.mark.parametrize(
    ("spec", "cards_played", "contract"),
    [(SPECS[0], 24, 0), (SPECS[1], 24, 0), (SPECS[0], 24, rules.BETTEL), (SPECS[2], 12, None)],
)
def test_frequencies_match_enumeration_in_small_endings(spec, cards_played, contract):
    game, endings, seed = make_game(spec), 0, 0
    while endings < 4:
        seed += 1
        table, history = played(game, seed, cards_played + (0 if contract is None else 5))
        if table.state.cards_played != cards_played or contract not in (
            None,
            getattr(table.state, "contract", None),
        ):
            continue
        endings += 1
        drawn = Counter(
            hands.tobytes() for hands in table.view(seed).sample_worlds(9000)[0]["hands"]
        )
        assert set(drawn) == fitting_hands(table, history)
        assert len(drawn) == 1 or chisquare(list(drawn.values())).pvalue > 1e-4


def test_a_single_fitting_deal_is_found_at_once_and_none_is_an_error():
    table = Table(make_game("grasobern", knocking=False, contracts=False))
    table.reset(0)
    table.state.lacks[:4] = ~table.state.hands[:4]
    view = table.view(0)
    assert (view.sample_worlds(100)["hands"] == table.state.hands).all()
    view.states["lacks"][0, (table.player + 1) % 4] = -1
    with pytest.raises(ValueError, match="no deal fits"):
        view.sample_worlds(1)
