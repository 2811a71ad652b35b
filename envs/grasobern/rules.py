"""The rules of Grasobern. The kit deals and plays; the cut, auction and exchange are its own."""

from typing import Annotated

import numpy as np

from .. import contract, tricks
from ..compiling import Flag, Int8, bit, has, rule
from ..contract import CHANCE, next_seat
from ..tricks.play import (
    NO_CARD,
    NOBODY,
    SmallState,
    awaits_dealer,
    cards_held,
    cards_that_beat,
    gather_cards,
    give_lead,
    total_dealing_weight,
    touching_cards,
)
from ..tricks.rules import deal, play_and_score, playable_cards

NO_NEGATIVE_INDEXES = True  # so its rules compile without a test for them

SEATS = 4
CARDS = 32
TRICKS = 8

# The actions after the cards. A contract is known by the action that declares it.
PASS, KNOCK, BETTEL, HERRENBETTEL, MORD, HERRENMORD, RETOURBETTEL, SCHLEICHMORD = range(32, 40)
NORMAL_GAME = 0

CUT, AUCTION, CALL, GIVE, ANSWER, PLAY = range(6)
_AUCTION_STAKES = 4  # between a normal game and a contract


class State(SmallState):
    knocking: Flag
    contracts: Flag
    may_revoke: Flag
    grasober: Int8  # the penalty card, which is the Green Unter in Bavarian Bauernfangen
    tariffs: Annotated[list[int], np.int16, 6]  # from BETTEL on
    phase: Int8
    knocked: Flag
    bids: Annotated[list[int], np.int8, SEATS]  # each seat's call in the auction; 0 before it
    contract: Int8
    declarer: Int8
    caller: Int8
    called_card: Int8
    holder: Int8
    given_card: Int8  # known to the caller and the holder alone
    schleich_tricks: Int8  # the tricks that were complete when Schleichmord was said
    penalties: Annotated[list[int], np.int8, SEATS]
    dodgers: Int8  # the seats that played another card when the Grasober was due


@rule
def is_bettel(game: int) -> bool:
    return game == BETTEL or game == HERRENBETTEL or game == RETOURBETTEL


@rule
def open_seat(state: State) -> int:
    """The seat whose hand lies open, if any."""
    return state.declarer if state.contract == HERRENBETTEL and state.tricks_done else NOBODY


@rule
def grasober_is_due(state: State, can_follow: bool) -> bool:
    """Whether the mover would have to shed the Grasober, if he held it."""
    if state.contract != NORMAL_GAME or state.suit_led == 0:
        return False
    is_beaten = has(state.suit_led, state.grasober) and state.best_card > state.grasober
    return is_beaten or not can_follow


@rule
def may_say_schleichmord(state: State) -> bool:
    return (
        state.contracts
        and state.contract == NORMAL_GAME
        and state.trick == 0
        and 0 < state.tricks_done == state.tricks_won[state.player]
        and cards_held(state, state.player) >= 3
    )


@tricks.limit_play.register
def limit_play(state: State, cards: int) -> int:
    if is_bettel(state.contract) and cards & cards_that_beat(state):
        return cards & cards_that_beat(state)
    is_bound = has(cards, state.grasober) and not state.may_revoke
    if is_bound and grasober_is_due(state, cards & state.suit_led != 0):
        return bit(state.grasober)
    return cards


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    if state.phase == PLAY:
        return playable_cards(state) | (bit(SCHLEICHMORD) if may_say_schleichmord(state) else 0)
    if state.phase == CUT:
        return bit(PASS) | bit(KNOCK)
    if state.phase == AUCTION:
        bids = bit(BETTEL) | bit(HERRENBETTEL) | bit(MORD)
        return bit(PASS) | bids & ~(bit(state.contract + 1) - 1)
    if state.phase == CALL:
        return bit(HERRENMORD) | state.pack & ~state.hands[state.player]
    if state.phase == GIVE:
        return state.hands[state.player]
    return bit(PASS) | bit(RETOURBETTEL)


@contract.apply_action.register
def apply_action(state: State, action: int) -> None:
    if state.phase == PLAY and action < CARDS:
        play(state, action)
    elif state.phase == CUT:
        state.knocked = action == KNOCK
        state.player = CHANCE
    elif state.phase == AUCTION:
        bid(state, action)
    elif state.phase == CALL and action < CARDS:
        call(state, action)
    elif state.phase == GIVE:
        give(state, action)
    else:
        if action == SCHLEICHMORD:
            state.schleich_tricks = state.tricks_done
        if action != PASS:
            state.contract, state.declarer = action, state.player
        start_play(state)


@rule
def bid(state: State, action: int) -> None:
    seat = state.player
    state.bids[seat] = action
    if action != PASS:
        state.contract, state.declarer = action, seat
    if action == MORD:
        state.phase = CALL
    elif seat == state.dealer:
        start_play(state)
    else:
        state.player = next_seat(state, seat)


@rule
def call(state: State, card: int) -> None:
    state.caller, state.called_card = state.player, card
    for seat in range(SEATS):
        if has(state.hands[seat], card):
            state.holder = seat
    state.phase = GIVE


@rule
def give(state: State, card: int) -> None:
    state.given_card = card
    swapped = bit(card) | bit(state.called_card)
    state.hands[state.caller] ^= swapped
    state.hands[state.holder] ^= swapped
    state.phase, state.player = ANSWER, state.holder


@rule
def start_play(state: State) -> None:
    state.phase = PLAY
    is_normal = state.contract == NORMAL_GAME
    give_lead(state, next_seat(state, state.dealer) if is_normal else state.declarer)


@rule
def play(state: State, card: int) -> None:
    if card != state.grasober and grasober_is_due(state, has(state.suit_led, card)):
        state.dodgers |= bit(state.player)
    play_and_score(state, card)


@tricks.score_trick.register
def score_trick(state: State, cards: int) -> None:
    if state.contract != NORMAL_GAME:
        return
    if state.tricks_done == 1 or state.tricks_done == TRICKS:
        state.penalties[state.leader] += 1
    if has(cards, state.grasober):
        payer = state.leader
        for seat in range(SEATS):
            if has(state.dodgers, seat) and has(state.played[seat], state.grasober):
                payer = seat
        state.penalties[payer] += 2


@tricks.is_decided.register
def is_broken(state: State) -> bool:
    """Whether the last trick has lost the declarer his contract."""
    has_taken_it = state.leader == state.declarer
    return state.contract != NORMAL_GAME and has_taken_it == is_bettel(state.contract)


@tricks.score_deal.register
def score_deal(state: State) -> None:
    if state.contract == NORMAL_GAME:
        for seat in range(SEATS):
            state.score[seat] += stake(state) * (1 - state.penalties[seat])
        return
    won = -contract_stake(state) if is_broken(state) else contract_stake(state)
    for seat in range(SEATS):
        state.score[seat] += 3 * won if seat == state.declarer else -won


@rule
def stake(state: State) -> int:
    return 2 if state.knocked else 1


@rule
def contract_stake(state: State) -> int:
    return stake(state) * state.tariffs[state.contract - BETTEL]


@contract.is_blind.register
def is_blind(state: State) -> bool:
    return state.phase == CUT


@contract.at_stake.register
def at_stake(state: State) -> int:
    if state.phase <= AUCTION:
        return _AUCTION_STAKES * stake(state)
    if state.contract == NORMAL_GAME:
        return stake(state)
    return contract_stake(state) * (3 if state.player == state.declarer else 1)


@contract.redundant_actions.register
def redundant_actions(state: State, legal: int) -> int:
    if state.phase != PLAY:
        return 0
    return touching_cards(state, legal, bit(state.grasober) * (state.contract == NORMAL_GAME))


@contract.chance_outcomes.register
def chance_outcomes(state: State) -> int:
    return SEATS  # a constant, so that dealing is unrolled


@contract.total_weight.register
def total_weight(state: State) -> int:
    return total_dealing_weight(state)


@contract.apply_chance.register
def apply_chance(state: State, seat: int) -> None:
    if awaits_dealer(state):
        start_deal(state, seat)
    else:
        deal(state, seat)


@tricks.begin_deal.register
def begin_deal(state: State) -> None:
    state.phase = AUCTION if state.contracts else PLAY


@rule
def start_deal(state: State, dealer: int) -> None:
    gather_cards(state, dealer)
    for seat in range(SEATS):
        state.bids[seat] = state.penalties[seat] = 0
    state.knocked = False
    state.contract = NORMAL_GAME
    state.declarer = state.caller = state.holder = NOBODY
    state.called_card = state.given_card = NO_CARD
    state.schleich_tricks = state.dodgers = 0
    state.phase = CUT
    if state.knocking:
        # The cards are dealt after the cut, so there is nothing that the cutter could see.
        state.player = (dealer + SEATS - 1) % SEATS
