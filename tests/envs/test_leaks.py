"""A seat is shown nothing that it could not know, and everything that it does."""

import copy

import numpy as np
import pytest

from folkzoo.envs import GameEnv, make_env
from folkzoo.envs.compiling import members
from folkzoo.envs.grasobern import rules
from tests.support import ONE_SUIT_EACH, every_card_variant, play, positions, varied_action


def open_seats(state):
    is_open = "contract" in state.dtype.names and state.contract == rules.HERRENBETTEL
    return [state.declarer] if is_open and state.cards_played >= 4 else []


def redealt(env, seat, rng):
    """A copy in which the cards that `seat` cannot see are shuffled among their holders."""
    twin = copy.copy(env)
    twin.table = copy.copy(env.table)
    twin.table.states = env.table.states.copy()
    state = twin.table.state
    if env.game.name == "kuhn_poker":
        is_showdown = (state.moves, state.bets) in [(2, 0b00), (2, 0b11), (3, 0b110)]
        if not is_showdown:
            state.cards[1 - seat] = 3 - state.cards.sum()
        return twin
    hidden = [other for other in range(state.seats) if other not in (seat, *open_seats(state))]
    given = int(state.passed[seat]) if state.pass_size else 0
    piles = [int(state.hands[other]) & ~given for other in hidden] + [int(state.stock)]
    cards = [card for pile in piles for card in members(pile)]
    rng.shuffle(cards)
    *hands, state.stock = (sum(1 << cards.pop() for _ in members(pile)) for pile in piles)
    for other, hand in zip(hidden, hands):
        state.hands[other] = state.hands[other] & given | hand
    for place in range(state.cards_passed):
        if (giver := place // state.pass_size) != seat:
            state.passes[place] = rng.integers(52)
            if state.is_passing or (giver + state.passing[state.dealer]) % state.seats != seat:
                state.passed[giver] = rng.integers(2**52)
    has_gift = "given_card" in state.dtype.names and state.given_card >= 0
    if has_gift and seat not in (state.caller, state.holder):
        state.given_card = rng.integers(32)
    return twin


def shown_to(env, seat):
    agent = f"player_{seat}"
    shown = env.observe(agent)
    parts = [shown["observation"].tobytes(), shown["action_mask"].tobytes(), env.text(agent)]
    parts += [env.infos[agent], env.table.seen_by(seat).tobytes()]
    if seat == env.table.player:
        view = env.table.view(key=0)
        parts += [view.information_keys(), view.legal.tolist(), env.render()]
    return parts


def count_leaks(envs):
    rng, leaks = np.random.default_rng(0), 0
    for env in envs:
        for seat in range(env.game.players):
            leaks += shown_to(env, seat) != shown_to(redealt(env, seat, rng), seat)
    return leaks


@every_card_variant
def test_redealing_the_hidden_cards_changes_nothing_for_a_seat(spec):
    assert count_leaks(positions(spec, games=2, render_mode="ansi")) == 0


@pytest.mark.slow
def test_nothing_leaks_in_any_phase_or_contract():
    seen = set()

    def noting_phases():
        for env in positions("grasobern", games=70, render_mode="ansi"):
            seen.update([("phase", env.table.state.phase), ("contract", env.table.state.contract)])
            if env.table.state.contract != rules.NORMAL_GAME or env.table.state.cards_played < 2:
                yield env

    assert count_leaks(noting_phases()) == 0
    assert len(seen) == 6 + 7


@pytest.mark.parametrize("channel", ["observe", "text"])
def test_a_planted_leak_is_found(monkeypatch, channel):
    honest = getattr(GameEnv, channel)

    def neighbour(env, agent):
        return honest(env, f"player_{(int(agent[-1]) + 1) % 4}")

    monkeypatch.setattr(GameEnv, channel, neighbour)
    assert count_leaks(positions("grasobern", games=1, render_mode="ansi")) > 0


def test_the_cutter_has_seen_no_card_and_a_herrenbettel_opens_after_one_trick():
    env = make_env("grasobern")
    env.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH})

    def field(name):
        return env.game.layout.split(env.observe("player_2")["observation"])[name]

    assert not field("hand").any()
    play(env, "pass pass herrenbettel pass pass")
    env.table.state.hands[:2] ^= 1 << 7 | 1 << 15  # the aces change hands, so he can lose a trick
    env.table.legal = int(env.table.view(0).legal[0])
    play(env, "G7 H7 S7")
    assert not field("open_hand").any()
    play(env, "GA")
    assert np.flatnonzero(field("open_hand")).tolist() == [7, *range(9, 15)]


def decoded_plays(fields, seat, players):
    cards = np.flatnonzero(fields["order"])
    places = fields["played"].reshape(-1, len(fields["order"])).argmax(axis=0)
    return [
        ((seat + places[card]) % players, card) for card in sorted(cards, key=fields["order"].item)
    ]


def decoded_calls(fields, seat):
    """Everything said before the first card, in order."""

    def who(name):
        return (seat + fields[name].argmax()) % 4

    said = []
    for turn in range(1, 5):
        bidder = (who("dealer") + turn) % 4
        call = fields["bids"].reshape(4, 4)[(bidder - seat) % 4]
        if call.any():
            said.append((bidder, [32, 34, 35, 36][call.argmax()]))
    if said and said[-1][1] == rules.MORD:
        caller, contract = said[-1][0], rules.BETTEL + fields["contract"].argmax()
        if contract == rules.HERRENMORD:
            said.append((caller, contract))
        if fields["called_card"].any():
            said.append((caller, fields["called_card"].argmax()))
            if fields["phase"].argmax() > rules.GIVE:
                said.append(
                    (caller, fields["given_card"].argmax() if fields["given_card"].any() else None)
                )
            if fields["phase"].argmax() > rules.ANSWER:
                said.append((who("holder"), rules.PASS if contract == rules.MORD else contract))
    return said


@pytest.mark.parametrize("name", ["grasobern", "bauernfangen:players=5,legs=avoid,deals_per_leg=1"])
def test_the_observation_decodes_to_all_that_the_seat_knows(name):
    env, rng = make_env(name), np.random.default_rng(0)
    game, is_grasobern = env.game, name == "grasobern"
    for seed in range(60):
        env.reset(seed=seed)
        state, plays, calls, knocked, schleich = env.table.state, [], [], False, 0
        while not env.table.is_over:
            mover, action = env.table.player, varied_action(env.table, rng)
            phase = state.phase if is_grasobern else rules.PLAY
            if phase == rules.CUT:
                knocked = action == rules.KNOCK
            elif action == rules.SCHLEICHMORD:
                schleich = len(plays) // 4
            elif phase == rules.PLAY:
                plays.append((mover, action))
            else:
                calls.append((mover, action, phase))
            env.step(action)
            for seat, agent in enumerate(env.agents):
                fields = game.layout.split(env.observe(agent)["observation"])
                assert np.flatnonzero(fields["hand"]).tolist() == members(state.hands[seat])
                assert decoded_plays(fields, seat, game.players) == plays
                if is_grasobern:
                    is_party = seat in (state.caller, state.holder)
                    known = [
                        (p, a if is_party or when != rules.GIVE else None) for p, a, when in calls
                    ]
                    assert decoded_calls(fields, seat) == known
                    assert (fields["knocked"][0], fields["schleich_tricks"][0]) == (
                        knocked,
                        schleich,
                    )


def test_the_senet_observation_decodes_to_the_position():
    for env in positions("senet", games=2):
        for seat, agent in enumerate(env.agents):
            fields = env.game.layout.split(env.observe(agent)["observation"])
            sides = [
                (np.flatnonzero(side) + 1).tolist() for side in fields["pieces"].reshape(2, 30)
            ]
            assert env.position() == {
                "pieces": sides[:: 1 - 2 * seat],
                "to_move": seat ^ fields["turn"].argmax(),
                "throw": fields["throw"].argmax() + 1 if fields["throw"].any() else None,
                "other_misses_turn": fields["other_misses_turn"][0],
            }
