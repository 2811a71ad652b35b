"""Kuhn poker, whole. It uses only what a game in another package could."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from folkzoo.envs import contract
from folkzoo.envs.compiling import Int8, Rows, bit, has, nth, overwrite, rule
from folkzoo.envs.fields import Layout
from folkzoo.envs.game import Game
from folkzoo.envs.streams import Stream, draw_member
from folkzoo.envs.validation import AnyCase, InputError, Settings, Whole, validated

PASS, BET = 0, 1
CARDS = "JQK"
HIDDEN = -1

LAYOUT = Layout()
_CARD = LAYOUT.add("card", 3, "one-hot: jack, queen, king", is_private=True)
_MOVES = LAYOUT.add("moves", 6, "for each of up to three moves, one-hot: pass, bet")
_SECOND = LAYOUT.add("second", 1, "whether I move second")


class State(contract.GameState):
    cards: Annotated[list[int], np.int8, 2]
    moves: Int8
    bets: Int8  # the bit set of the moves that were bets


@contract.chance_outcomes.register
def chance_outcomes(state: State) -> int:
    return 9


@contract.chance_weight.register
def chance_weight(state: State, outcome: int) -> int:
    return int(outcome // 3 != outcome % 3)


@contract.apply_chance.register
def apply_chance(state: State, outcome: int) -> None:
    state.cards[0], state.cards[1] = divmod(outcome, 3)
    state.player = 0


@contract.legal_actions.register
def legal_actions(state: State) -> int:
    return bit(PASS) | bit(BET)


@contract.apply_action.register
def apply_action(state: State, action: int) -> None:
    faced_a_bet, other = state.bets != 0, 1 - state.player
    state.bets |= action << state.moves
    state.moves += 1
    if not faced_a_bet and (action == BET or state.moves == 1):
        state.player = other
        return
    has_folded = faced_a_bet and action == PASS
    winner = other if has_folded else int(state.cards[1] > state.cards[0])
    chips = 2 if action == BET else 1
    state.score[winner], state.score[1 - winner] = chips, -chips
    state.player = contract.FINISHED


@rule
def is_showdown(state: State) -> bool:
    has_folded = state.bets != 0 and not has(state.bets, max(state.moves - 1, 0))
    return state.player == contract.FINISHED and not has_folded


@contract.conceal.register
def conceal(state: State, seat: int) -> None:
    if not is_showdown(state):
        state.cards[1 - seat] = HIDDEN


@contract.sample_worlds.register
def sample_worlds(view: State, seat: int, stream: Stream, worlds: Rows) -> None:
    for index in range(len(worlds)):
        overwrite(worlds[index], view)
        if not is_showdown(view):
            worlds[index].cards[1 - seat] = draw_member(stream, 0b111 ^ bit(view.cards[seat]))


@contract.list_worlds.register
def list_worlds(view: State, seat: int, first: int, worlds: Rows) -> int:
    for index in range(len(worlds)):
        overwrite(worlds[index], view)
        if not is_showdown(view):
            worlds[index].cards[1 - seat] = nth(0b111 ^ bit(view.cards[seat]), first + index)
    return 1 if is_showdown(view) else 2


@contract.observe.register
def observe(view: State, seat: int, out: NDArray[np.int8]) -> None:
    out[_CARD + view.cards[seat]] = 1
    for move in range(view.moves):
        out[_MOVES + 2 * move + has(view.bets, move)] = 1
    out[_SECOND] = seat


@contract.retrace.register
def retrace(state: State, events: NDArray[np.int8]) -> int:
    events[0] = 3 * state.cards[0] + state.cards[1]
    for move in range(state.moves):
        events[1 + move] = has(state.bets, move)
    return 1 + state.moves


class _Told(Settings):
    hand: Annotated[Literal["j", "q", "k"], AnyCase]
    history: str = ""
    seat: Whole | None = None


class KuhnPoker(Game[Settings, State]):
    """Kuhn poker: two seats stake one chip and get one card each, of J, Q and K (the highest).

    In turn they check (pass), or bet one more chip. After a bet, the other folds (pass) or calls
    (bet). After two checks or a call, both cards are shown and the higher one wins.
    """

    name = "kuhn_poker"
    options_class = Settings
    state_class = State
    num_actions = 2
    hides_information = True
    max_length = 3
    max_return = 2.0
    unit = "chips"
    players = 2
    layout = LAYOUT

    def set_up(self, state: State) -> None:
        """There are no options to write."""

    def action_name(self, action: int) -> str:
        return "bet" if action == BET else "pass"

    def move_label(self, view: State, action: int) -> str:
        return (("check", "bet"), ("fold", "call"))[bool(view.bets)][action]

    def consequences(self, before: State, after: State) -> list[str]:
        lines = super().consequences(before, after)
        if is_showdown(after):
            cards = (f"player_{seat}'s {CARDS[after.cards[seat]]}" for seat in range(2))
            lines.insert(0, f"Showdown: {' against '.join(cards)}")
        return lines

    def views_from(self, told: Mapping[str, Any]) -> Rows:
        given, state = validated(_Told, told), self.new_state().child(1)
        for number, move in enumerate(given.history.replace(",", " ").split(), 1):
            try:
                state.apply(move)
            except InputError as error:
                raise InputError(f"move {number} ({move}) cannot have happened: {error}") from None
        if state.is_over or given.seat not in (None, state.player):
            raise InputError("after these moves it is not this seat's turn")
        views = np.array([state.record])
        views["cards"] = HIDDEN
        views["cards"][0, state.player] = CARDS.index(given.hand.upper())
        return views

    def holders(self, view: State, worlds: Rows) -> dict[str, NDArray[np.int64]]:
        other = 1 - view.player
        unseen = [card for card in range(len(CARDS)) if card != view.cards[view.player]]
        return {CARDS[c]: np.where(worlds["cards"][:, other] == c, other, -1) for c in unseen}

    def tabletop(self, view: State, seat: int | None) -> dict[str, Any]:
        hands = [
            f"player_{who}'s card: {'?' if card == HIDDEN else CARDS[card]}"
            for who, card in enumerate(view.cards)
        ]
        pot = 2 + int(view.bets).bit_count()
        return {"kind": "text", "text": "\n".join([*hands, f"Pot: {pot} chips"])}

    def legend(self) -> str:
        return "player_0's card comes first. A ? is a card that you cannot see."

    def describe(self, view: State, seat: int | None) -> str:
        cards = " ".join("?" if card == HIDDEN else CARDS[card] for card in view.cards)
        moves = " ".join(self.action_name(has(view.bets, move)) for move in range(view.moves))
        return f"Kuhn poker. Cards: {cards}. Moves: {moves or '-'}"
