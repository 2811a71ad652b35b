"""What the two card games share. A card is its name, suit first, such as "GO"."""

from collections import Counter

SUITS = "EGHS"
RANKS = "789TUOKA"


def pack(ranks):
    """The cards in the order of their action numbers."""
    return [suit + rank for suit in SUITS for rank in ranks]


def beats(card, other):
    return card[0] == other[0] and RANKS.index(card[1]) > RANKS.index(other[1])


class TrickGame:
    """Dealing, following suit and taking tricks, without trumps."""

    def __init__(self, players, cards, deals):
        self.players = players
        self.cards = cards
        self.deals = deals
        self.deals_done = 0
        self.chance = "dealer"
        self.dealer = None
        self.player = None
        self.hands = [set() for _ in range(players)]
        self.trick = []  # (seat, card), the lead first
        self.over = False
        self.reached = Counter()

    def resolve(self, outcome):
        assert self.chance, "no chance event is awaited"
        if self.chance == "dealer":
            self.dealer = outcome
            self.chance = "deal"
        else:
            self.hands = [set(hand) for hand in outcome]
            assert sorted(card for hand in outcome for card in hand) == sorted(self.cards)
            assert all(len(hand) * self.players == len(self.cards) for hand in self.hands)
            self.chance = None
            self.start_deal()

    def start_deal(self):
        self.player = self.after(self.dealer)

    def end_deal(self):
        self.deals_done += 1
        self.player = None
        if self.deals_done == self.deals:
            self.over = True
        else:
            self.reached["deal passes"] += 1
            self.dealer = self.after(self.dealer)
            self.chance = "deal"

    def after(self, seat):
        return (seat + 1) % self.players

    def suit_led(self):
        return self.trick[0][1][0]

    def following(self):
        """The cards that following suit allows."""
        hand = self.hands[self.player]
        if not self.trick:
            return set(hand)
        return {card for card in hand if card[0] == self.suit_led()} or set(hand)

    def best(self):
        """The seat and the card that are winning the trick."""
        best = self.trick[0]
        for seat, card in self.trick:
            if beats(card, best[1]):
                best = (seat, card)
        return best

    def lay(self, card):
        """Play a card. If it completes the trick, return the cards; `player` then took them."""
        if self.trick:
            self.reached["follow suit" if card[0] == self.suit_led() else "discard"] += 1
        self.hands[self.player].remove(card)
        self.trick.append((self.player, card))
        if len(self.trick) < self.players:
            self.player = self.after(self.player)
            return []
        taken = [card for _, card in self.trick]
        self.player = self.best()[0]
        self.trick = []
        return taken
