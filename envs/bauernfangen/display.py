"""Bauernfangen for people: its rules in brief, what each trick and deal paid, and its table."""

from ..compiling import members
from ..contract import FINISHED
from ..pictures import Suits
from ..pictures.scene import Props
from ..tricks.display import TRICK_RULES, TrickDisplay, deal_number, tricks_so_far
from .rules import FARMERS, State, is_catching, worth


class BauernfangenDisplay(TrickDisplay[State]):
    """What people see of Bauernfangen."""

    def pot(self, state: State) -> float:
        """The euros in the pot. A return leg that is played alone starts with it full."""
        alone = state.deals_to_avoid == 0
        cents = (int(state.deals) * worth(FARMERS) if alone else 0) - int(sum(state.score))
        return cents / self.score_per_unit

    def worth_of_trick(self, before: State, after: State) -> str:
        cents = after.score[after.leader] - before.score[after.leader]
        farmers = self.pack.names(FARMERS & (before.trick | after.gone & ~before.gone))
        verb = "earns" if cents > 0 else "costs"
        return f"it {verb} {abs(cents) / 100:.2f} euros, for {farmers}" if cents else ""

    def consequences(self, before: State, after: State) -> list[str]:
        lines = self._trick_taken(before, after)
        if after.deals_done == before.deals_done:
            return lines
        sign = 1 if is_catching(before) else -1
        paid = (
            f"player_{seat} {sign * own / 100:+.2f}"
            for seat, own in enumerate(_taken(after))
            if own
        )
        lines.append(f"All four farmers are taken. Euros in this deal: {', '.join(paid)}")
        if after.player == FINISHED:
            best = max(after.score[: after.seats]) / 100
            lines.append(f"The match is won by {winners(after)}, with {best:+.2f} euros")
        elif is_catching(after) and not is_catching(before):
            lines.append(
                "The first leg is over. From now on, catch the farmers to win the pot back"
            )
        return lines

    def rules_text(self) -> str:
        start = self.initial_state()[0]
        avoiding, catching = int(start.deals_to_avoid), int(start.deals - start.deals_to_avoid)
        deals = f"{max(avoiding, catching)} deal{'s' * (max(avoiding, catching) > 1)}"
        avoid = "avoid the farmers: whoever takes one pays its worth into the pot."
        catch = "catch the farmers: whoever takes one gets its worth out of the pot."
        legs = f"The match has one leg of {deals}, in which you {avoid if avoiding else catch}"
        if avoiding and catching:
            legs = (
                f"The match has two legs of {deals}. In the first, {avoid} In the second, {catch}"
            )
        return (
            f"Bauernfangen: {start.seats} seats, each for himself. {TRICK_RULES}\n"
            "The four Unters are the farmers: HU is worth 0.40 euros, SU 0.30, GU 0.20 and "
            f"EU 0.10. A deal ends when all four have been taken.\n{legs} The highest balance wins."
        )

    def legend(self) -> str:
        return f"{super().legend()} A balance is a seat's euros so far."

    def facts(self, view: State) -> dict[str, str]:
        aim = "catch" if _is_return_leg(view) else "avoid"
        return {"Aim": f"{aim} the farmers", "Pot": f"{self.pot(view):.2f} euros"}

    def marks(self, view: State) -> dict[str, str]:
        sign = "+" if _is_return_leg(view) else "−"
        return {self.pack.name(card): f"{sign}{worth(1 << card)}" for card in members(FARMERS)}

    def props(self, suits: Suits = "german") -> Props:
        pictures, legend = super().props(suits)
        meaning = "The four Unters are the farmers. Each is marked with its worth in cents."
        return Props(pictures, [*legend, ("SU", meaning)])

    def _heading(self, view: State) -> list[str]:
        stage = "catch the farmers" if is_catching(view) else "avoid the farmers"
        if view.player < 0:
            stage = f"over, won by {winners(view)}" if view.player == FINISHED else "over"
        return [
            f"Bauernfangen, deal {deal_number(view)}, dealer player_{view.dealer}: {stage}",
            f"Pot: {self.pot(view):.2f}",
        ]

    def notes(self, view: State) -> list[str]:
        return [f"balance {cents / 100:+.2f}" for cents in view.score[: view.seats]]


def _is_return_leg(view: State) -> bool:
    """Of the deal whose cards are on the table, even if it has ended."""
    return bool(view.deals_done + (view.player >= 0) > view.deals_to_avoid)


def _taken(view: State) -> list[int]:
    """For each seat, the cents of the farmers that it took in the deal that has just ended."""
    tricks, cents = tricks_so_far(view), [0] * int(view.seats)
    takers = [trick[0][0] for trick in tricks[1:]] + [int(view.leader)]
    for trick, taker in zip(tricks, takers):
        cents[taker] += worth(sum(1 << card for _, card in trick))
    return cents


def winners(view: State) -> str:
    scores = list(view.score[: view.seats])
    return " and ".join(f"player_{seat}" for seat, own in enumerate(scores) if own == max(scores))
