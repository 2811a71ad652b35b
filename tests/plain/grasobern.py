"""Grasobern: avoid the first trick, the last trick and the Grasober, or play a contract."""

from .cards import RANKS, TrickGame, beats, pack

CARDS = pack(RANKS)
BIDS = ["bettel", "herrenbettel", "mord"]
ACTIONS = [*CARDS, "pass", "knock", *BIDS, "herrenmord", "retourbettel", "schleichmord"]
BETTELS = ["bettel", "retourbettel", "herrenbettel"]
MORDS = ["mord", "herrenmord", "schleichmord"]
TARIFFS = {"bettel": 3, "herrenbettel": 6, "mord": 4, "herrenmord": 8, "schleichmord": 7}


class Grasobern(TrickGame):
    def __init__(
        self,
        knocking=True,
        contracts=True,
        penalty_card="GO",
        revoke="forbid",
        tariffs=None,
        deals=1,
    ):
        super().__init__(4, CARDS, deals)
        self.knocking = knocking
        self.contracts = contracts
        self.penalty_card = penalty_card
        self.revoke = revoke
        self.tariffs = TARIFFS | (tariffs or {})
        self.tariffs.setdefault("retourbettel", self.tariffs["bettel"])

    def start_deal(self):
        self.knocked = False
        self.contract = None
        self.declarer = None
        self.called = None
        self.holder = None
        self.offender = None
        self.penalty_taker = None
        self.takers = []  # the winner of each trick so far
        if self.knocking:
            self.phase, self.player = "cut", (self.dealer - 1) % 4
        else:
            self.start_auction()

    def start_auction(self):
        self.phase = "auction" if self.contracts else "play"
        self.player = self.after(self.dealer)

    def start_play(self):
        self.phase = "play"
        self.player = self.declarer if self.contract else self.after(self.dealer)

    def legal(self):
        if self.over or self.chance:
            return []
        return sorted(ACTIONS.index(choice) for choice in self.choices())

    def choices(self):
        hand = self.hands[self.player]
        if self.phase == "cut":
            return {"pass", "knock"}
        if self.phase == "auction":
            higher = BIDS[BIDS.index(self.contract) + 1 :] if self.contract else BIDS
            return {"pass", *higher}
        if self.phase == "call":
            return {"herrenmord"} | (set(CARDS) - hand)
        if self.phase == "give":
            return hand - {self.called}
        if self.phase == "retour":
            return {"pass", "retourbettel"}
        return self.playable() | ({"schleichmord"} if self.may_schleich() else set())

    def playable(self):
        cards = self.following()
        if self.contract in BETTELS and self.trick:
            return {card for card in cards if beats(card, self.best()[1])} or cards
        if not self.contract and self.duty() and self.revoke == "forbid":
            return {self.penalty_card}
        return cards

    def duty(self):
        """Why the normal game would demand the penalty card of this seat now, or None."""
        hand = self.hands[self.player]
        if not self.trick or self.penalty_card not in hand:
            return None
        if not any(card[0] == self.suit_led() for card in hand):
            return "cannot follow"
        if self.suit_led() == "G" and any(beats(card, self.penalty_card) for _, card in self.trick):
            return "higher leaf"
        return None

    def may_schleich(self):
        return (
            self.contracts
            and not self.contract
            and not self.trick
            and set(self.takers) == {self.player}
            and len(self.hands[self.player]) >= 3
        )

    def step(self, action):
        assert action in self.legal(), f"illegal action {action}"
        act = {
            "cut": self.cut,
            "auction": self.bid,
            "call": self.call,
            "give": self.give,
            "retour": self.retour,
            "play": self.play,
        }[self.phase]
        return act(ACTIONS[action]) or [0, 0, 0, 0]

    def declare(self, contract):
        self.contract, self.declarer = contract, self.player

    def cut(self, word):
        self.knocked = word == "knock"
        self.reached["knock" if self.knocked else "no knock"] += 1
        self.start_auction()

    def bid(self, word):
        if word != "pass":
            if self.contract:
                self.reached["overbid"] += 1
            self.declare(word)
        if word == "mord":
            self.phase = "call"
        elif self.player != self.dealer:
            self.player = self.after(self.player)
        else:
            if not self.contract:
                self.reached["four passes"] += 1
            self.start_play()

    def call(self, choice):
        if choice == "herrenmord":
            self.declare(choice)
            self.start_play()
            return
        self.called = choice
        self.holder = next(seat for seat in range(4) if choice in self.hands[seat])
        self.hands[self.holder].remove(choice)
        self.hands[self.declarer].add(choice)
        self.phase = "give"

    def give(self, card):
        self.reached["exchange"] += 1
        self.hands[self.declarer].remove(card)
        self.hands[self.holder].add(card)
        self.phase, self.player = "retour", self.holder

    def retour(self, word):
        if word == "retourbettel":
            self.declare(word)
        self.start_play()

    def play(self, choice):
        if choice == "schleichmord":
            self.declare(choice)
            return None
        self.note_duties(choice)
        taken = self.lay(choice)
        if not taken:
            return None
        self.takers.append(self.player)
        if self.penalty_card in taken:
            self.penalty_taker = self.player

        declarer_took = self.player == self.declarer
        broken = declarer_took if self.contract in BETTELS else not declarer_took
        if self.contract and (broken or len(self.takers) == 8):
            rewards = self.settle_contract(won=not broken)
        elif len(self.takers) == 8:
            rewards = self.settle_normal()
        else:
            return None
        self.end_deal()
        return [2 * blocks if self.knocked else blocks for blocks in rewards]

    def note_duties(self, card):
        """Remember a revoke, and count each duty where it made a difference."""
        if self.may_schleich():
            self.reached["schleichmord declined"] += 1
        if self.contract in BETTELS and self.playable() != self.following():
            self.reached["must beat"] += 1
        duty = self.duty()
        if not duty or len(self.following()) == 1:
            return
        if self.contract:
            if card != self.penalty_card:
                self.reached["no duty in a contract"] += 1
        elif card == self.penalty_card:
            self.reached[f"duty: {duty}"] += 1
        else:
            self.reached[f"revoke: {duty}"] += 1
            self.offender = self.player

    def settle_contract(self, won):
        self.reached[f"{self.contract} {'won' if won else 'lost'}"] += 1
        tariff = self.tariffs[self.contract] * (1 if won else -1)
        return [3 * tariff if seat == self.declarer else -tariff for seat in range(4)]

    def settle_normal(self):
        self.reached["normal game"] += 1
        first, last = self.takers[0], self.takers[-1]
        payer = self.penalty_taker if self.offender is None else self.offender
        if payer != self.penalty_taker:
            self.reached["offender pays for another"] += 1
        if first == last == self.penalty_taker == payer:
            self.reached["bauer"] += 1
        rewards = [1, 1, 1, 1]
        rewards[first] -= 1
        rewards[last] -= 1
        rewards[payer] -= 2
        return rewards


def branches(
    knocking=True, contracts=True, penalty_card="GO", revoke="forbid", tariffs=None, deals=1
):
    names = {"follow suit", "discard", "normal game", "bauer"}
    names |= {"duty: cannot follow", "duty: higher leaf"}
    if knocking:
        names |= {"knock", "no knock"}
    if contracts:
        names |= {"four passes", "overbid", "exchange", "schleichmord declined"}
        names |= {"must beat", "no duty in a contract"}
        names |= {f"{contract} {end}" for contract in BETTELS + MORDS for end in ("won", "lost")}
    if revoke == "penalise":
        names |= {"revoke: cannot follow", "revoke: higher leaf", "offender pays for another"}
    if deals > 1:
        names.add("deal passes")
    return names
