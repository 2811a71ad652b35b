"""A view's episode id, and its history of the deal."""

import numpy as np
import pytest

from folkzoo.envs import InputError, Table, make_batch, make_game, make_matches
from folkzoo.envs.drivers.actions import draw_actions
from folkzoo.envs.view import view_of

ROW = np.arange(1)


def decisions(game, seed):
    """Each decision of a random game, with the deal's states and moves that led to it."""
    state, rng, past = game.new_state(), np.random.default_rng(seed), []
    while state.settle_chance(rng) or not state.is_over:
        past = [(before, move) for before, move in past if before.deals_done == state.deals_done]
        yield state, past
        # Bids are made seldom, so that every phase is reached.
        weights = np.where(np.isin(state.legal_actions, game.bid_actions), 0.1, 1)
        move = int(rng.choice(state.legal_actions, p=weights / weights.sum()))
        past, state = [*past, (state, move)], state.child(move)


@pytest.mark.parametrize(
    ("name", "games"),
    [
        ("grasobern", 40),
        ("bauernfangen:deals_per_leg=1", 2),
        ("kuhn_poker", 10),
        ("openspiel:game=leduc_poker", 20),
    ],
)
def test_the_history_has_the_true_moves_but_for_the_hidden_ones(name, games):
    game, hidden = make_game(name), 0
    for seed in range(games):
        for state, past in decisions(game, seed):
            seats, actions = view_of(game, np.array([state.record]), ROW, ROW).history
            assert seats[seats >= 0].tolist() == [before.player for before, _ in past]
            assert (actions[0, len(past) :] == -1).all()
            for shown, (before, move) in zip(actions[0], past):
                if shown != move:
                    assert shown == game.num_actions and before.player != state.player
                    told = game.announce(before.record, move, state.player)
                    assert told != game.announce(before.record, move, before.player)
                    hidden += 1
    assert (hidden > 0) == (name == "grasobern")  # the card that is given in a Mord


def test_earlier_decisions_are_the_views_that_the_seat_had():
    game = make_game("grasobern")
    for seed in range(10):
        *_, (state, past) = decisions(game, seed)
        earlier, rows, actions = view_of(
            game, np.array([state.record]), ROW, ROW
        ).earlier_decisions()
        own = [(before, move) for before, move in past if before.player == state.player]
        assert actions.tolist() == [move for _, move in own] and not rows.any()
        assert earlier.observation.tolist() == [b.observation(b.player).tolist() for b, _ in own]


def test_senet_says_that_it_keeps_no_history():
    with pytest.raises(InputError, match="holds no past moves"):
        _ = make_matches("senet", 1, seed=0).view(ROW).history


def test_an_episode_keeps_its_id_and_no_two_share_one():
    matches, seen = make_matches("kuhn_poker", 50, seed=0), set()
    while len(rows := matches.pending()):
        view = matches.view(rows)
        seen |= set(zip(rows, view.episodes))
        assert view[1:].episodes.tolist() == view.episodes[1:].tolist()
        matches.step(rows, draw_actions(view.legal, view.streams()))
    assert len(seen) == len({episode for _, episode in seen}) == 50

    batch = make_batch("kuhn_poker", 3, seed=0)
    batch.reset()
    ids = []
    for _ in range(4):  # two checks end a game
        ids.append(batch.view().episodes.tolist())
        batch.step(np.zeros(3, int))
    assert ids[0] == ids[1] and ids[2] == ids[3] and len({*ids[0], *ids[2]}) == 6

    table, ids = Table(make_game("kuhn_poker")), []
    for seed in (1, 2):
        table.reset(seed=seed)
        ids.append(table.view(0).episodes[0])
        table.step(0)
        assert table.view(1).episodes[0] == ids[-1]
    assert ids[0] != ids[1]
