"""Bauernfangen: avoid the four Unters in the first leg, and catch them in the return leg."""

from .cards import TrickGame, beats, pack

ACTIONS = pack("TUOKA")
FARMER_CENTS = {"HU": 40, "SU": 30, "GU": 20, "EU": 10}
LEGS = {"both": ["avoid", "catch"], "avoid": ["avoid"], "catch": ["catch"]}


class Bauernfangen(TrickGame):
    def __init__(self, players=4, deals_per_leg=4, legs="both", ranks="TUOKA"):
        self.leg_of_deal = [leg for leg in LEGS[legs] for _ in range(deals_per_leg)]
        super().__init__(players, pack(ranks), len(self.leg_of_deal))

    def legal(self):
        if self.over or self.chance:
            return []
        return sorted(ACTIONS.index(card) for card in self.following())

    def step(self, action):
        assert action in self.legal(), f"illegal action {action}"
        card = ACTIONS[action]
        if self.trick:
            winners = {held for held in self.following() if beats(held, self.best()[1])}
            if winners and card not in winners:
                self.reached["duck"] += 1

        cents = [0] * self.players
        farmers = [taken for taken in self.lay(card) if taken in FARMER_CENTS]
        for farmer in farmers:
            leg = self.leg_of_deal[self.deals_done]
            self.reached[f"{farmer} captured in the {leg} leg"] += 1
            cents[self.player] += FARMER_CENTS[farmer] * (-1 if leg == "avoid" else 1)
        if len(farmers) > 1:
            self.reached["several farmers in one trick"] += 1
        if farmers and not any(farmer in hand for farmer in FARMER_CENTS for hand in self.hands):
            self.reached["deal ends early" if any(self.hands) else "deal is played out"] += 1
            self.end_deal()
        return [amount / 100 for amount in cents]


def branches(players=4, deals_per_leg=4, legs="both", ranks="TUOKA"):
    names = {"discard", "several farmers in one trick", "deal is played out"}
    names |= {f"{card} captured in the {leg} leg" for card in FARMER_CENTS for leg in LEGS[legs]}
    if len(ranks) > 1:
        names |= {"follow suit", "deal ends early"}
    if len(ranks) > 2:  # takes a card on either side of the one to beat
        names.add("duck")
    if deals_per_leg * len(LEGS[legs]) > 1:
        names.add("deal passes")
    return names
