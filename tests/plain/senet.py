"""Senet: race your pieces over thirty squares and bear them off."""

from collections import Counter

PASS = 30
WATER = 27
OFF = 31


class Senet:
    def __init__(
        self, ruleset="full", pieces=5, extra_throws=None, marked_exits=True, max_steps=2000
    ):
        assert ruleset in ("full", "late", "kendall")
        self.full = ruleset == "full"
        self.kendall = ruleset == "kendall"
        self.pieces = pieces
        if extra_throws is None:
            extra_throws = [1, 4, 5] if self.kendall else []
        self.extra_throws = list(extra_throws)
        self.exact_exits = {28: 3, 29: 2} if marked_exits else {}
        if self.kendall:
            self.exact_exits[30] = 1

        self.board = {}  # square -> seat
        self.player = 0
        self.throw = None
        self.other_misses_turn = False
        self.chance = "throw"
        self.over = False
        self.reached = Counter()
        self.phase = "play" if self.kendall else "opening"
        if self.kendall:
            self.set_up()

    @property
    def other(self):
        return 1 - self.player

    def set_up(self):
        for square in range(1, 2 * self.pieces + 1):
            self.board[square] = self.player if square % 2 == 0 else self.other

    def squares(self, seat):
        return sorted(square for square, owner in self.board.items() if owner == seat)

    def position(self):
        return {
            "pieces": [self.squares(0), self.squares(1)],
            "to_move": self.player,
            "throw": self.throw,
            "other_misses_turn": self.other_misses_turn,
        }

    def set_position(self, position):
        self.board = {square: seat for seat in (0, 1) for square in position["pieces"][seat]}
        self.player = position["to_move"]
        self.throw = position["throw"]
        self.other_misses_turn = position.get("other_misses_turn", False)
        self.phase, self.chance, self.over = "play", None, False

    def resolve(self, outcome):
        assert self.chance == "throw" and outcome in (1, 2, 3, 4, 5)
        if self.phase == "opening":
            if outcome == 1:
                self.reached[f"player {self.player} wins the opening"] += 1
                self.set_up()
                self.phase = "first throw"
            else:
                self.player = self.other
        elif self.phase == "first throw" and outcome not in (2, 3):
            self.reached["first throw repeated"] += 1
        else:
            self.phase, self.chance, self.throw = "play", None, outcome

    def run(self, square):
        """The consecutive enemy pieces that include this square; none if it holds no enemy."""
        if self.board.get(square) != self.other:
            return []
        low = high = square
        while self.board.get(low - 1) == self.other:
            low -= 1
        while self.board.get(high + 1) == self.other:
            high += 1
        return list(range(low, high + 1))

    def blocks(self, start, end):
        """The runs of which this move passes over enough pieces to be blocked."""
        passed = range(min(start, end) + 1, max(start, end))
        runs = [self.run(square) for square in passed]
        needed = 3 if self.kendall else 2
        return [run for run in runs if sum(square in passed for square in run) >= needed]

    def obstacle(self, start, end):
        """Why a move within squares 1 to 26 is not allowed, or None."""
        if end < 1:
            return "not past square 1"
        if end > 26:
            return "26 needs an exact throw"
        if self.board.get(end) == self.player:
            return "own piece"
        run = self.run(end)
        if run and self.kendall and end in (15, 26):
            return f"protected on {end}"
        if self.kendall and run == [25, 26]:
            return "protected by a neighbour on 26"
        if len(run) > 1 and end in (run[0], run[-1]):
            return "end of a run protected"
        if len(run) > 1 and self.kendall:
            return "inner piece protected"
        # An enemy on `end` that has come this far is a lone piece or an inner one.
        if any(block != run for block in self.blocks(start, end)):
            return "block"
        return None

    def forward(self, start):
        """Where the throw takes this piece, and the reason if it may not go."""
        end = start + self.throw
        if start > 26:
            wrong = self.throw != self.exact_exits.get(start, self.throw)
            return OFF, f"{start} needs an exact throw" if wrong else None
        if start == 26:
            if end not in self.board:
                return end, None
            return (end, "exit square taken") if self.kendall else (WATER, None)
        if not self.kendall:
            end = min(end, 26)
        return end, self.obstacle(start, end)

    def backward(self, start):
        end = start - self.throw
        return end, self.obstacle(start, end)

    def moves(self):
        """The legal moves as {start: end}, and the reasons why the others are refused."""
        mine = self.squares(self.player)
        if 26 in mine and not self.kendall:
            mine = [26]
        tries = [(start, *self.forward(start)) for start in mine]
        if all(refusal for _, _, refusal in tries):
            tries += [(start, *self.backward(start)) for start in mine if start <= 25]
        moves = {start: end for start, end, refusal in tries if not refusal}
        return moves, [refusal for _, _, refusal in tries if refusal]

    def legal(self):
        if self.over or self.chance:
            return []
        return sorted(start - 1 for start in self.moves()[0]) or [PASS]

    def step(self, action):
        assert action in self.legal(), f"illegal action {action}"
        moves, refusals = self.moves()
        self.reached.update(refusals)
        if action == PASS:
            self.reached["pass"] += 1
            self.end_turn()
        else:
            start = action + 1
            self.move(start, moves[start])
            if not self.squares(self.player):
                self.reached[f"player {self.player} wins"] += 1
                self.over, self.throw = True, None
                return [1, -1] if self.player == 0 else [-1, 1]
            self.after_move(moves[start])
        self.chance, self.throw = "throw", None
        return [0, 0]

    def move(self, start, end):
        del self.board[start]
        if end == OFF:
            self.reached[f"borne off from {start}"] += 1
        elif end == WATER:
            self.reached["water by a 1" if self.throw == 1 else "water by a taken square"] += 1
            home = max(square for square in range(1, 16) if square not in self.board)
            self.reached["reborn on 15" if home == 15 else "reborn below 15"] += 1
            self.board[home] = self.player
        elif start == 26:
            self.reached[f"from 26 to {end}"] += 1
            self.board[end] = self.player
        else:
            self.reached["forward" if end > start else "backward"] += 1
            if self.full and end < start and end in (15, 16):
                self.reached[f"backward onto {end}"] += 1
            if end == 26:
                self.reached["onto 26" if start + self.throw == 26 else "cut short at 26"] += 1
            if end in self.board:
                self.note_hit(start, end)
                self.board[start] = self.other
            self.board[end] = self.player

    def note_hit(self, start, end):
        if self.blocks(start, end):
            self.reached["inner hit through a block"] += 1
        else:
            self.reached["inner hit" if len(self.run(end)) > 1 else "lone hit"] += 1
        if end < start:
            self.reached["backward hit"] += 1
        if self.full and start in (15, 16):
            self.reached[f"swapped onto {start}"] += 1

    def after_move(self, end):
        """Decide who throws next. A reborn piece ended on 27, so 15 does nothing for it."""
        if self.full and end == 16:
            self.reached["netted on 16"] += 1
            if self.other_misses_turn:
                self.reached["missed turns cancel"] += 1
            self.other_misses_turn = not self.other_misses_turn
            self.player = self.other
        elif self.full and end == 15:
            self.reached["another throw on 15"] += 1
        elif end == 26 and not self.kendall:
            self.reached["own throw on 26"] += 1
        elif self.throw in self.extra_throws:
            self.reached["extra throw"] += 1
        else:
            self.end_turn()

    def end_turn(self):
        if self.other_misses_turn:
            self.reached["turn missed"] += 1
            self.other_misses_turn = False
        else:
            self.player = self.other


def branches(ruleset="full", pieces=5, extra_throws=None, marked_exits=True, max_steps=2000):
    game = Senet(ruleset, pieces, extra_throws, marked_exits)
    # Each branch, with the fewest pieces a side that can bring it about.
    needs = {"forward": 1, "lone hit": 1, "own piece": 2, "end of a run protected": 2}
    needs |= {"onto 26": 1, "water by a 1": 1, "reborn on 15": 1, "reborn below 15": 1}
    needs |= {f"from 26 to {square}": 1 for square in (28, 29, 30)}
    needs |= {f"borne off from {square}": 1 for square in (26, 28, 29, 30)}
    needs |= {f"{square} needs an exact throw": 1 for square in game.exact_exits}
    needs |= {"player 0 wins": 1, "player 1 wins": 1, "not past square 1": 2}
    needs["pass"] = 1 if game.exact_exits else 2
    if game.extra_throws:
        needs["extra throw"] = 1
    if game.kendall:
        needs |= {"26 needs an exact throw": 1, "exit square taken": 1}
        needs |= {"protected on 15": 1, "protected on 26": 1, "protected by a neighbour on 26": 2}
        needs |= {"backward": 1, "backward hit": 1, "inner piece protected": 3, "block": 3}
    else:
        needs |= {"player 0 wins the opening": 1, "player 1 wins the opening": 1}
        needs |= {"first throw repeated": 1, "water by a taken square": 1}
        needs |= {"cut short at 26": 1, "own throw on 26": 1}
        needs |= {"block": 2, "inner hit": 3, "inner hit through a block": 4}
        # Only a run can turn a piece back, and a hit then needs one more enemy behind it.
        needs |= {"backward": 2, "backward hit": 3}
    if game.full:
        needs |= {"another throw on 15": 1, "netted on 16": 1}
        needs |= {"turn missed": 1, "missed turns cancel": 1}
        needs |= {"swapped onto 15": 1, "swapped onto 16": 1}
        needs |= {"backward onto 15": 2, "backward onto 16": 2}
    return {name for name, fewest in needs.items() if pieces >= fewest}
