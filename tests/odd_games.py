"""Small games of unusual shapes, as plain trees, and their exact values by enumeration.

Each is registered with OpenSpiel, so that all of them share one set of compiled rules.
"""

import functools
from dataclasses import dataclass

import numpy as np
import pyspiel
import pytest

from folkzoo.envs import make_game
from folkzoo.envs.view import view_of

CHANCE = -1


@dataclass(frozen=True, eq=False)
class Node:
    """A chance event or a move. In place of a child, a tuple of returns ends the game."""

    player: int
    children: tuple
    weights: tuple = ()
    seen_by: tuple | None = None
    """The seats that learn which child it was. By default all do."""


def move(seat, *children, secret=False):
    return Node(seat, children, seen_by=(seat,) if secret else None)


def chance(*children, weights=None, seen_by=None):
    return Node(CHANCE, children, weights or (1,) * len(children), seen_by)


def wins(amount):
    return amount, -amount


def _auction(value):
    """Sealed bids of 0 to 2, and a coin for a tie."""

    def sold(bid, rival):
        won, lost = wins(value - bid), wins(rival - 2)
        return won if bid > rival else lost if bid < rival else chance(won, lost)

    return move(0, *(move(1, *(sold(b, r) for r in range(3))) for b in range(3)), secret=True)


def _guess(seen_by):
    """Take 1, or have a die thrown and call it for 3. A wrong call costs 3."""
    calls = (move(0, *(wins(3 if call == die else -3) for call in range(4))) for die in range(4))
    choice = move(0, wins(1), chance(*calls, seen_by=seen_by))
    return chance(choice, choice, seen_by=(1,))


def _odd_one_out(card):
    """Three secret picks. The one that stands alone is paid by the others, by seat 2's card."""

    def pick(picks):
        if len(picks) < 3:
            return move(len(picks), pick((*picks, 0)), pick((*picks, 1)), secret=True)
        stake = (1 + 3 * card) * (len(set(picks)) > 1) * (1 if sum(picks) == 1 else -1)
        return tuple(stake * (2 if picks.count(each) == 1 else -1) for each in picks)

    return pick(())


_BIASED = (0, -25, 50), (25, 0, -5), (-50, 5, 0)
_SECOND_THROW = chance(wins(1), wins(-200), weights=(3, 1))

TREES = {
    "ends_on_chance": chance(_auction(1), _auction(4), seen_by=(0,)),
    "chance_in_mid_deal": _guess(seen_by=(0,)),
    "unseen_chance_in_mid_deal": _guess(seen_by=(1,)),
    "opens_with_a_move": move(0, *(move(1, *map(wins, row)) for row in _BIASED), secret=True),
    "rare_large_loss": move(0, wins(0), chance(wins(1), wins(-100), weights=(9, 1))),
    "rare_loss_after_a_forced_move": move(
        0, wins(0), chance(wins(1), move(1, _SECOND_THROW), weights=(4, 1))
    ),
    "single_seat": chance(
        move(0, (1,), chance((0,), move(0, (6,), (-2,)))), move(0, (3,), (-1,), (0,))
    ),
    "three_seats": chance(_odd_one_out(0), _odd_one_out(1), seen_by=(2,)),
    "general_sum": move(
        0, (1, 1), move(1, (0, 2), move(0, (5, 4), (2, 6))), move(1, (9, 0), (-3, 1))
    ),
    "many_actions": move(
        0,
        *(
            chance(*(wins((a % 21 == 20) * a + die % 3 - 1) for die in range(63)))
            for a in range(63)
        ),
    ),
    "may_end_before_a_move": chance(wins(5), move(0, move(1, wins(2), wins(-4)), wins(-1))),
}


def walk(node, events=(), known=None, odds=1.0):
    """Each node or end: the events that lead to it, what each seat knows, and chance's odds."""
    known = known or [()] * 3
    yield node, events, known, odds
    for event, child in enumerate(node.children) if isinstance(node, Node) else ():
        sees = [node.seen_by is None or seat in node.seen_by for seat in range(3)]
        after = [(*each, event if does else "?") for each, does in zip(known, sees)]
        share = node.weights[event] / sum(node.weights) if node.player == CHANCE else 1
        yield from walk(child, (*events, event), after, odds * share)


def hides_information(name):
    return any(isinstance(node, Node) and node.seen_by for node, *_ in walk(TREES[name]))


def every_game(among=lambda name: True):
    return pytest.mark.parametrize("name", [name for name in TREES if among(name)])


class Exact:
    """A tree's values. A policy gives the chances of the moves for `(seat, what it knows)`."""

    def __init__(self, name):
        self.nodes = {
            events: rest for node, events, *more in walk(TREES[name]) for rest in [(node, *more)]
        }
        self.seats = next(len(n) for n, _, _ in self.nodes.values() if not isinstance(n, Node))
        self.decisions = {}
        for events, (node, known, _) in self.nodes.items():
            if isinstance(node, Node) and node.player != CHANCE:
                self.decisions.setdefault((node.player, known[node.player]), []).append(events)
        self.sizes = {key: len(self.nodes[at[0]][0].children) for key, at in self.decisions.items()}
        self.uniform = {key: np.full(size, 1 / size) for key, size in self.sizes.items()}

    def chances(self, events, policy):
        node, known, _ = self.nodes[events]
        if node.player == CHANCE:
            return np.divide(node.weights, sum(node.weights))
        return policy[node.player, known[node.player]]

    def returns(self, policy, events=()):
        if not isinstance(node := self.nodes[events][0], Node):
            return np.array(node, float)
        chances = self.chances(events, policy)
        return sum(p * self.returns(policy, (*events, e)) for e, p in enumerate(chances) if p)

    def reach(self, events, policy, but=None):
        """The chance of getting there, if the seat `but` wants to."""
        steps = [
            place for place in range(len(events)) if self.nodes[events[:place]][0].player != but
        ]
        return np.prod([self.chances(events[:place], policy)[events[place]] for place in steps])

    def move_values(self, decision, policy):
        """To the mover, over the nodes that it cannot tell apart."""
        seat, nodes = decision[0], self.decisions[decision]
        weights = np.array([self.reach(events, policy, but=seat) for events in nodes]) + 1e-300
        values = [
            [
                self.returns(policy, (*events, action))[seat]
                for action in range(self.sizes[decision])
            ]
            for events in nodes
        ]
        return weights @ values / weights.sum()

    def with_best_response(self, policy, seat):
        policy = dict(policy)
        for decision in sorted(self.decisions, key=lambda each: -len(each[1])):
            if decision[0] == seat:
                best = self.move_values(decision, policy).argmax()
                policy[decision] = np.eye(self.sizes[decision])[best]
        return policy

    def nash_conv(self, policy):
        best = [self.returns(self.with_best_response(policy, s))[s] for s in range(self.seats)]
        return sum(best) - self.returns(policy).sum()


exact = functools.cache(Exact)


class _State(pyspiel.State):
    def __init__(self, game):
        super().__init__(game)
        self.name, self.events = game.name, ()

    @property
    def node(self):
        return exact(self.name).nodes[self.events][0]

    def is_terminal(self):
        return not isinstance(self.node, Node)

    def current_player(self):
        return pyspiel.PlayerId.TERMINAL if self.is_terminal() else self.node.player

    def chance_outcomes(self):
        return list(enumerate(exact(self.name).chances(self.events, None)))

    def returns(self):
        return list(self.node) if self.is_terminal() else [0] * exact(self.name).seats

    def _legal_actions(self, player):
        return list(range(len(self.node.children)))

    def _apply_action(self, action):
        self.events = (*self.events, action)

    def _action_to_string(self, player, action):
        return f"move {action}"

    def __str__(self):
        return str(self.events)


class _Observer:
    """One-hot in what the seat knows. All ends look alike."""

    def __init__(self, name):
        self.tree = tree = exact(name)
        inner = (known for node, known, _ in tree.nodes.values() if isinstance(node, Node))
        views = dict.fromkeys((seat, known[seat]) for known in inner for seat in range(tree.seats))
        self.places = {view: place for place, view in enumerate(views, 1)}
        self.tensor = np.zeros(1 + len(views), np.float32)
        self.dict = {"view": self.tensor}

    def set_from(self, state, player):
        self.tensor[:] = 0
        self.tensor[self.places.get((player, self.tree.nodes[state.events][1][player]), 0)] = 1

    def string_from(self, state, player):
        return str(self.tree.nodes[state.events][1][player])


@functools.cache
def odd_game(name):
    tree, kinds = exact(name), pyspiel.GameType
    information = "IMPERFECT" if hides_information(name) else "PERFECT"
    kind = kinds(
        short_name=f"odd_{name}",
        long_name=name,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=getattr(kinds.Information, f"{information}_INFORMATION"),
        utility=kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=tree.seats,
        min_num_players=tree.seats,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=False,
        provides_observation_tensor=False,
    )
    info = pyspiel.GameInfo(max(tree.sizes.values()), 63, tree.seats, -200.0, 200.0, None, 9)

    class Game(pyspiel.Game):
        def __init__(self, params=None):
            super().__init__(kind, info, params or {})
            self.name = name

        def new_initial_state(self):
            return _State(self)

        def make_py_observer(self, iig_obs_type=None, params=None):
            return _Observer(name)

    pyspiel.register_game(kind, Game)
    return make_game("openspiel", game=kind.short_name)


def view_at(name, histories, sees_all=False):
    """Our view after each of these lists of events."""
    game = odd_game(name)
    states = [
        functools.reduce(lambda s, e: s.child(e), each, game.new_state()) for each in histories
    ]
    rows = np.arange(len(states))
    return view_of(game, np.array([each.record for each in states]), rows, rows, sees_all=sees_all)


def view_of_decisions(name):
    """A row for each of `exact(name).decisions`."""
    return view_at(name, [nodes[0] for nodes in exact(name).decisions.values()])


def policy_of(agent, name):
    chances = agent.probabilities(view_of_decisions(name))
    return {key: row[:size] for (key, size), row in zip(exact(name).sizes.items(), chances)}
