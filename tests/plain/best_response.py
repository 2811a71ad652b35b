"""A best response by plain recursion over the plain model, with beliefs by brute force.

The rules and what a seat knows come from the plain model. Each world also carries a `State`, which
serves only to ask the agent.
"""

import copy
from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np

from folkzoo.envs.view import view_of

from . import bauernfangen, grasobern


class World(NamedTuple):
    model: object
    state: object
    weight: float
    won: float = 0.0

    def after(self, action, chance, seat):
        model = copy.copy(self.model)
        for name, value in vars(model).items():
            if isinstance(value, list):
                setattr(model, name, [set(v) if isinstance(v, set) else v for v in value])
        model.reached = Counter()
        won = self.won + model.step(action)[seat]
        return World(model, self.state.child(action), self.weight * chance, won)


def new_world(game, dealer, hands):
    """After the deal. Grasobern must be without knocking."""
    kind = grasobern.Grasobern if game.name == "grasobern" else bauernfangen.Bauernfangen
    model, state = kind(**game.options.model_dump(exclude_defaults=True)), game.new_state()
    model.resolve(dealer)
    model.resolve(hands)
    state.apply(dealer)
    for card in model.cards:
        state.apply(next(seat for seat, hand in enumerate(hands) if card in hand))
    return World(model, state, 1.0)


def splits(cards, sizes):
    if not sizes:
        yield []
        return
    for hand in combinations(sorted(cards), sizes[0]):
        for rest in splits(set(cards) - set(hand), sizes[1:]):
            yield [set(hand), *rest]


def chances_in(agent, worlds):
    rows = np.arange(len(worlds))
    states = np.frombuffer(b"".join(w.state.record.tobytes() for w in worlds), agent.game.dtype)
    return agent.probabilities(view_of(agent.game, states.copy(), rows, rows))


def values(agent, seat, worlds):
    """The weighted sums of what the seat wins with a best response, and as the agent plays.

    All these worlds have the same history, and the seat has the same hand in them.
    """
    if worlds[0].model.over:
        return np.full(2, sum(world.weight * world.won for world in worlds))
    is_mine, legal = worlds[0].model.player == seat, [world.model.legal() for world in worlds]
    has_choice = max(map(len, legal)) > 1
    chances = chances_in(agent, worlds[:1] if is_mine else worlds) if has_choice else None
    below = defaultdict(list)
    for row, world in enumerate(worlds):
        for action in legal[row]:
            if chance := chances[row, action] if has_choice and not is_mine else 1:
                below[action].append(world.after(action, chance, seat))
    found = {action: values(agent, seat, children) for action, children in below.items()}
    if not (is_mine and has_choice):
        return sum(found.values())
    best = max(each[0] for each in found.values())
    return np.array([best, sum(chances[0, action] * each[1] for action, each in found.items())])


def gain(agent, seat, dealer, hands, moves=()):
    """What the seat gains by a best response after these moves, and how many worlds fit them."""
    worlds = defaultdict(list)
    for dealt, history in _deals_that_fit(agent.game, seat, dealer, hands, moves):
        worlds[tuple(history)].append(new_world(agent.game, dealer, dealt))
    kept = [
        world for history in worlds for world in _replayed(agent, seat, worlds[history], history)
    ]
    best, own = values(agent, seat, kept) / sum(world.weight for world in kept)
    return best - own, len(kept)


def _replayed(agent, seat, worlds, history):
    for action in history:
        if not (worlds := [world for world in worlds if action in world.model.legal()]):
            break
        is_mine = worlds[0].model.player == seat
        chances = np.ones(len(worlds)) if is_mine else chances_in(agent, worlds)[:, action]
        worlds = [w.after(action, chance, seat) for w, chance in zip(worlds, chances) if chance]
    return worlds


def _deals_that_fit(game, seat, dealer, hands, moves):
    """Every deal of the cards that the seat has not seen, each with the moves made in it."""
    truth, played, exchange = new_world(game, dealer, hands), [set() for _ in hands], None
    for place, action in enumerate(moves):
        model, name = truth.model, game.action_name(action)
        phase = getattr(model, "phase", "play")
        if phase == "give":
            exchange = place, model.player, model.holder, model.called, name
        elif phase == "play" and name in model.cards:
            played[model.player].add(name)
        truth = truth.after(action, 1, seat)
    now, model = truth.model.hands, truth.model
    is_open = getattr(model, "contract", None) == "herrenbettel" and model.takers
    hidden = [s for s in range(len(hands)) if s != seat and not (is_open and s == model.declarer)]
    for split in splits(set().union(*(now[s] for s in hidden)), [len(now[s]) for s in hidden]):
        held = dict(enumerate(now)) | dict(zip(hidden, split))
        eight = [held[s] | played[s] for s in range(len(hands))]
        if exchange is None:
            yield eight, list(moves)
            continue
        place, caller, holder, called, given = exchange
        for card in [given] if seat in (caller, holder) else sorted(eight[holder]):
            if called in eight[caller] and card in eight[holder]:
                dealt = list(eight)
                dealt[caller], dealt[holder] = (eight[s] ^ {called, card} for s in (caller, holder))
                yield dealt, [*moves[:place], game.action_named(card), *moves[place + 1 :]]
