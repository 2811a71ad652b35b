"""Variants of our games, each with one planted fault."""

from folkzoo.envs import contract
from folkzoo.envs.bauernfangen import Bauernfangen
from folkzoo.envs.compiling import Int8, bit, copy_of, overwrite
from folkzoo.envs.kuhn_poker import KuhnPoker
from folkzoo.envs.kuhn_poker import game as kuhn
from folkzoo.envs.streams import draw_below
from folkzoo.envs.tricks.knowledge import deal_unseen_cards

EXPECTED = {}


def plant(check, base=KuhnPoker, blamed=None):
    """The function replaces the rule that its name begins with, in a game named as it ends."""

    def make_variant(function):
        rule, name = function.__name__.split("__")
        state = type(f"{name}_state", (base.state_class,), {"__module__": __name__})
        function.__annotations__ = {"state": state}
        getattr(contract, rule).register(function)
        globals()[name] = type(name, (base,), {"state_class": state, "__module__": __name__})
        EXPECTED[name] = check, blamed or rule

    return make_variant


@plant("leak")
def observe__shows_the_other_card(state, seat, out):
    kuhn.observe(state, seat, out)
    out[9] = state.cards[1 - seat] == 2


@plant("leak")
def conceal__hides_nothing(state, seat):
    pass


@plant("leak")
def legal_actions__give_a_card_away(state):
    return bit(kuhn.PASS) | (bit(kuhn.BET) if state.cards[1 - state.player] != 2 else 0)


@plant("sampling")
def sample_worlds__deal_my_card_again(state, seat, stream, worlds):
    for index in range(len(worlds)):
        overwrite(worlds[index], state)
        worlds[index].cards[1 - seat] = draw_below(stream, 3)


@plant("sampling")
def sample_worlds__always_deal_the_next_card(state, seat, stream, worlds):
    for index in range(len(worlds)):
        overwrite(worlds[index], state)
        worlds[index].cards[1 - seat] = (state.cards[seat] + 1) % 3


@plant("sampling")
def sample_worlds__favour_high_cards(state, seat, stream, worlds):
    kuhn.sample_worlds(state, seat, stream, worlds)
    for index in range(len(worlds)):
        if draw_below(stream, 3) == 0:
            worlds[index].cards[1 - seat] = 1 if state.cards[seat] == 2 else 2


@plant("sampling")
def sample_worlds__change_my_card(state, seat, stream, worlds):
    kuhn.sample_worlds(state, seat, stream, worlds)
    worlds[0].cards[0], worlds[0].cards[1] = worlds[0].cards[1], worlds[0].cards[0]


@plant("sampling", Bauernfangen)
def sample_worlds__forget_the_voids(state, seat, stream, worlds):
    forgetful = copy_of(state)
    for other in range(state.seats):
        forgetful.lacks[other] = 0
    deal_unseen_cards(forgetful, stream, worlds)
    for index in range(len(worlds)):
        for other in range(state.seats):
            worlds[index].lacks[other] = state.lacks[other]


@contract.retrace.register
def no_history(state: forget_the_voids.state_class, events):  # noqa: F821
    return 0  # or the history would give the fault away first


@plant("history")
def retrace__forgets_the_deal(state, events):
    events[0] = 1
    return 1


@plant("bounds")
def observe__writes_past_the_end(state, seat, out):
    out[8 + state.moves] = 1


@plant("bounds")
def observe__leaves_its_range(state, seat, out):
    out[0] = state.moves


@plant("bounds")
def legal_actions__offer_a_third(state):
    return 0b111


@plant("bounds")
def apply_action__indexes_past_a_field(state, action):
    state.cards[state.moves] += 0
    kuhn.apply_action(state, action)


@plant("bounds")
def apply_chance__seats_a_third_player(state, outcome):
    state.player = 2


@plant("overflow")
def apply_action__counts_too_far(state, action):
    kuhn.apply_action(state, action)
    if state.player < 0:
        state.bets += 125


@plant("endless")
def apply_action__lets_both_pass_for_ever(state, action):
    if action == kuhn.BET or state.bets:
        kuhn.apply_action(state, action)
    else:
        state.player = 1 - state.player


lets_both_pass_for_ever.max_length = 200  # noqa: F821  (random play ends long before)


@plant("endless")
def apply_action__never_returns(state, action):
    while action:
        pass


@plant("endless")
def apply_chance__deals_for_ever(state, outcome):
    pass


@plant("no legal action")
def legal_actions__run_out(state):
    return 0b11 if state.moves < 2 else 0


@plant("sampling")
def list_worlds__ignore_first(state, seat, first, worlds):
    return kuhn.list_worlds(state, seat, 0, worlds)


@plant("chance")
def chance_weight__is_always_zero(state, outcome):
    return 0


@plant("returns")
def apply_action__pays_from_nowhere(state, action):
    kuhn.apply_action(state, action)
    state.score[0] = abs(state.score[0])


@plant("compile", blamed="its rules")
def apply_action__has_a_typo(state, action):
    state.movs += 1


class UnlistedState(kuhn.State):
    pass


@contract.conceal.register
def conceal(state: UnlistedState, seat):
    kuhn.conceal(state, seat)


class Unlisted(KuhnPoker):
    """No fault: with a `conceal` of its own, it does not inherit `list_worlds`."""

    state_class = UnlistedState


class TellsTheCard(KuhnPoker):
    def announce(self, state, action, seat):
        return f"{self.action_name(action)} with {state.cards[state.player]}"


class HasTwoPasses(KuhnPoker):
    def action_name(self, action):
        return "pass"


EXPECTED |= {
    "TellsTheCard": ("leak", "announce"),
    "HasTwoPasses": ("names", "action_name"),
}


class HiddenTurnState(contract.GameState):
    coin: Int8


class HiddenTurn(KuhnPoker):
    """On heads, seat 1 makes a move that nobody sees. Then seat 0 guesses the coin."""

    name, state_class = "hidden_turn", HiddenTurnState

    def describe(self, view, seat):
        return "A coin lies covered."

    def move_label(self, view, action):
        return ("tails", "heads")[action]


@contract.chance_outcomes.register
def _sides(state: HiddenTurnState) -> int:
    return 2


@contract.chance_weight.register
def _fair(state: HiddenTurnState, outcome: int) -> int:
    return 1


@contract.apply_chance.register
def _toss(state: HiddenTurnState, outcome: int) -> None:
    state.coin = state.player = outcome


@contract.legal_actions.register
def _either(state: HiddenTurnState) -> int:
    return 3


@contract.apply_action.register
def _guess(state: HiddenTurnState, action: int) -> None:
    if state.player == 0:
        state.score[0] = 1 if action == state.coin else -1
        state.score[1] = -state.score[0]
    state.player = 0 if state.player == 1 else contract.FINISHED


@contract.conceal.register
def _cover(state: HiddenTurnState, seat: int) -> None:
    state.coin = 0


@contract.observe.register
def _nothing(view: HiddenTurnState, seat: int, out) -> None:
    out[0] = 0


@contract.sample_worlds.register
def _either_side(view: HiddenTurnState, seat: int, stream, worlds) -> None:
    for index in range(len(worlds)):
        overwrite(worlds[index], view)
        worlds[index].coin = 1 if view.player == 1 else draw_below(stream, 2)
