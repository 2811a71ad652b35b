"""Senet for people: its rules in words, why a move is illegal, and the board as a picture."""

import math
from typing import Any

from ..compiling import has, lowest, members
from ..contract import CHANCE, FINISHED
from ..display import Display
from ..pictures import Scene, Suits
from ..pictures.scene import Point, Props, Tabletop
from . import rules
from .rules import (
    NETTING,
    OFF,
    PASS,
    REBIRTH,
    REJUVENATION,
    SQUARES,
    WATER,
    State,
    legal_actions,
    target_of,
)
from .rulesets import Options

ROWS = (range(1, 11), range(20, 10, -1), range(21, 31))
_HOUSE_MARKS = {15: "+", 16: "#", 26: "*", 27: "~", 28: "3", 29: "2", 30: "1"}
_PIECE_MARKS = "XO"
_PIECE_STYLES = {r"(?<=[\[(])X": "bold cyan", r"(?<=[\[(])O": "bold red"}
_RETREAT = "No piece can go forward, so move one back."
_LEGEND = (
    "Each square shows its number and what is on it: X is a piece of player_0, O one of player_1. "
    "The empty houses show + (15), # (16), * (26), ~ (the water, 27), and 3, 2, 1 (the exits). "
    "A move is named by the square of the piece that moves."
)

_SIDE = 72
_LEFT, _TOP = 40, 58
_INK, _PATH = "#5b3d1e", "#b99a62"
_PIECE_COLOURS = ("#17707f", "#9c2b22")
_CONE = [(0.0, -1.0), (0.75, 0.9), (-0.75, 0.9)]
_SPOOL = [(-0.8, -0.8), (0.8, -0.8), (0.4, 0.05), (0.8, 0.9), (-0.8, 0.9), (-0.4, 0.05)]
_ARROW = [(0.6, 0.0), (-0.5, 0.7), (-0.5, -0.7)]


class SenetDisplay(Display[State]):
    """What people see of Senet."""

    options: Options
    text_styles = _PIECE_STYLES

    def action_name(self, action: int) -> str:
        return "pass" if action == PASS else f"square {action + 1}"

    def action_aliases(self, action: int) -> list[str]:
        return [] if action == PASS else [str(action + 1)]

    def position(self, state: State) -> dict[str, Any]:
        return {
            "pieces": [members(side) for side in state.pieces],
            "to_move": int(state.turn),
            "throw": int(state.throw) or None,
            "other_misses_turn": bool(state.other_misses_turn),
        }

    def announce(self, state: State, action: int, seat: int | None) -> str:
        if action == PASS:
            return f"threw {state.throw}, passes"
        target = target_of(state, action + 1)
        way = "back to" if target < action + 1 else "to"
        where = {WATER: "to the water", OFF: "off the board"}.get(target, f"{way} {target}")
        return f"threw {state.throw}, {action + 1} {where}"

    def consequences(self, before: State, after: State) -> list[str]:
        mover, other = int(before.turn), 1 - int(before.turn)
        if after.player < CHANCE:
            return [f"The race is won by player_{mover}" if after.score[mover] else "Cut off"]
        lines = []
        if hit := before.pieces[other] & ~after.pieces[other]:
            back = lowest(after.pieces[other] & ~before.pieces[other])
            lines.append(f"player_{other}'s piece on {lowest(hit)} is hit, and goes to {back}")
        arrived = after.pieces[mover] & ~before.pieces[mover]
        has_drowned = has(before.pieces[mover] & ~after.pieces[mover], REJUVENATION) and (
            0 < arrived < 1 << NETTING
        )
        if has_drowned:
            lines.append(
                f"player_{mover}'s piece falls in the water, and goes back to {lowest(arrived)}"
            )
        is_netted = before.netting and has(arrived, NETTING)
        if is_netted and before.other_misses_turn:
            lines.append("Both sides are in debt to the net, so the two missed turns cancel")
        elif is_netted:
            lines.append(f"The net costs player_{mover} the next turn")
        elif before.other_misses_turn and not after.other_misses_turn:
            lines.append(f"player_{other}'s turn is missed, because of the net")
        return lines + [f"Another throw for player_{mover}"] * int(after.turn == mover)

    def why_illegal(self, view: State, action: int) -> str:
        origin, throw = action + 1, int(view.throw)
        if action == PASS:
            return "a player may pass only if no piece can move"
        if not has(view.pieces[view.turn], origin):
            return f"the mover has no piece on {origin}"
        if rules.must_leave_rejuvenation(view):
            return f"this throw is for the piece on {REJUVENATION} alone"
        if origin > REJUVENATION:
            return f"a piece on {origin} can only bear off, with a throw of exactly {OFF - origin}"
        if origin == REJUVENATION:
            return f"from {REJUVENATION} a piece needs a free square, and {origin + throw} is taken"
        ahead = origin + throw if view.wait_on_rejuvenation else min(origin + throw, REJUVENATION)
        reason = _why_not_onto(view, ahead)
        if not rules.forward_movers(view):
            reason += f"; and going back, {_why_not_onto(view, origin - throw)}"
        return reason

    def why_forced(self, view: State, action: int) -> str:
        if action == PASS:
            return "no piece can go forward or back"
        if rules.must_leave_rejuvenation(view):
            return f"this throw is for the piece on {REJUVENATION} alone"
        if is_retreat(view):
            return "no piece can go forward, so one must go back, and only this one can"
        return f"no other piece can move {view.throw} square{'s' * int(view.throw > 1)}"

    def rules_text(self) -> str:
        pieces, switches = self.options.pieces, self.options.switches
        safe = ", ".join(map(str, switches.safe_squares))
        in_runs = "All pieces" if switches.whole_runs_protected else "The two ends"
        exits = (
            "28 on exactly 3, 29 on exactly 2"
            if switches.marked_exits
            else "28 and 29 on any throw"
        )
        lines = [
            f"Senet: two sides race {pieces} piece{'s' * (pieces > 1)} each along 30 "
            "squares. To bear a piece off is to move it off the board at the end of the track. The "
            "first to bear off all pieces wins.",
            "Four sticks are thrown, each light on one side. The throw is the number of light "
            "sides up, and none counts 5. So the throws 1 to 5 come 4, 6, 4, 1 and 1 times in 16.",
            "Move one piece forward by the throw, never onto your own. Landing on an enemy swaps "
            f"the two. {in_runs} of a run of adjacent enemies cannot be hit, nor pieces on {safe}. "
            f"No piece may jump {switches.block_length} adjacent enemies. If no piece can go "
            "forward, one must go back; if none can, pass.",
            "26 must be reached exactly. From there 1 is the water, 5 bears off, and 2, 3, 4 need "
            "a free square."
            if switches.wait_on_rejuvenation
            else "Every piece stops on 26 and throws again at once: 5 bears off, 2, 3, 4 go to "
            "28, 29, 30 if that is free, and anything else is the water.",
            f"The water sends a piece back to 15. Pieces bear off from {exits}, and from 30 on "
            + ("exactly 1." if switches.exact_last_exit else "any throw."),
        ]
        if switches.rebirth_throws_again:
            lines.append("Moving onto 15 earns another throw.")
        if switches.netting:
            lines.append(
                "Moving onto 16 forfeits the next turn. If both sides owe one, the two cancel."
            )
        if switches.extra_throws:
            throws = ", ".join(map(str, switches.extra_throws))
            lines.append(f"A move with any of {throws} earns another throw.")
        return "\n".join(lines)

    def legend(self) -> str:
        return _LEGEND

    def describe(self, view: State, seat: int | None) -> str:
        marks = {square: _HOUSE_MARKS[square] for square in houses_of(self.options)}
        for side, mark in zip(view.pieces, _PIECE_MARKS):
            marks |= {square: mark for square in range(1, SQUARES + 1) if has(side, square)}
        lines = [self._heading(view, f" ({_PIECE_MARKS[view.turn]})")]
        for row in ROWS:
            lines.append(" ".join(f"{square:>2}[{marks.get(square, ' ')}]" for square in row))
        off = [
            f"player_{who} ({_PIECE_MARKS[who]}) {view.piece_count - len(members(side))}"
            for who, side in enumerate(view.pieces)
        ]
        return "\n".join([*lines, "Borne off: " + ", ".join(off)])

    def scene(self, view: State, seat: int | None, suits: Suits = "german") -> Scene:
        houses = houses_of(self.options)
        scene = Scene(800, 390)
        scene.box((400, 195), (800, 390), "#f6efdd")
        scene.text((_LEFT - 8, 24), self._heading(view, ""), 16, _INK, "start")
        scene.box((400, _TOP + 1.5 * _SIDE), (10 * _SIDE + 16, 3 * _SIDE + 16), _INK, 6)
        for square in range(1, SQUARES + 1):
            x, y = _centre(square)
            colour = "#e9d5a7" if square % 2 else "#dfc690"
            if square in houses:
                colour = "#a9d3e3" if square == WATER else "#f7e9c4"
            scene.box((x, y), (_SIDE - 3, _SIDE - 3), colour, 3)
            scene.text((x - 31, y - 26), str(square), 11, _INK, "start")
            if square in houses:
                _house(scene, square, x, y)
        for square in range(1, SQUARES):
            (x, y), (next_x, next_y) = _centre(square), _centre(square + 1)
            way = complex(next_x - x, next_y - y) / _SIDE
            arrow = [((turned := complex(*point) * way).real, turned.imag) for point in _ARROW]
            scene.polygon(((x + next_x) / 2, (y + next_y) / 2), 7, arrow, _INK)
        for side, pieces in enumerate(view.pieces):
            shape, colour = (_CONE, _SPOOL)[side], _PIECE_COLOURS[side]
            for square in members(pieces):
                scene.polygon(_centre(square), 22, shape, colour)
            left = _LEFT + 480 * side
            scene.polygon((left + 4, 312), 9, shape, colour)
            scene.text((left + 22, 312), f"player_{side}, borne off:", 14, colour, "start")
            for index in range(int(view.piece_count) - len(members(pieces))):
                scene.polygon((left + 34 + 30 * index, 348), 14, shape, colour)
        if view.throw:
            for stick in range(4):
                colour = "#ffffff" if stick < view.throw % 5 else "#3a2a18"
                scene.box((364 + 24 * stick, 334), (13, 76), colour, 6, _INK)
        return scene

    def tabletop(self, view: State, seat: int | None) -> Tabletop:
        legal = members(legal_actions(view)) if view.player >= 0 else []
        waits = {"Misses a turn": f"player_{1 - view.turn}"} if view.other_misses_turn else {}
        facts = {"Rules": self.options.ruleset, "Points": "win +1, loss −1"} | waits
        return self.position(view) | {
            "kind": "board",
            "facts": list(facts.items()),
            "question": _RETREAT if legal and is_retreat(view) else "Move a piece.",
            "rows": [list(row) for row in ROWS],
            "off": [int(view.piece_count) - len(members(side)) for side in view.pieces],
            "targets": {move + 1: int(target_of(view, move + 1)) for move in legal if move != PASS},
        }

    def props(self, suits: Suits = "german") -> Props:
        houses, meanings = houses_of(self.options), house_meanings(self.options)
        legend = [(f"piece {seat}", f"player_{seat}'s pieces") for seat in range(2)]
        legend += [(f"house {square}", f"{square}. {meanings[square]}") for square in houses]
        return Props(board_pictures(houses), legend)

    def _heading(self, view: State, mark: str) -> str:
        if view.player >= 0:
            stage = f"player_{view.turn}{mark} threw {view.throw}"
            stage += f"; player_{1 - view.turn} misses a turn" if view.other_misses_turn else ""
        else:
            stage = f"player_{view.turn} has won" if view.player == FINISHED else "cut off"
        return f"Senet ({self.options.ruleset}): {stage}"


def _why_not_onto(state: State, target: int) -> str:
    if target < 1:
        return "the board ends at square 1"
    if target > REJUVENATION:
        return f"{REJUVENATION} must be reached by an exact throw"
    if has(state.pieces[state.turn], target):
        return f"a piece cannot land on one of its own side, as on {target}"
    if has(rules.protected(state, state.pieces[1 - state.turn]), target):
        return f"the enemy on {target} is protected, and cannot be hit"
    return f"{state.block_length} adjacent enemies block the way to {target}"


def is_retreat(state: State) -> bool:
    """Whether the mover has to move a piece back."""
    can_advance = rules.must_leave_rejuvenation(state) or rules.forward_movers(state)
    return not can_advance and bool(rules.backward_movers(state))


def house_meanings(options: Options) -> dict[int, str]:
    switches = options.switches
    return {
        15: "Rebirth: " + ("another throw" if switches.rebirth_throws_again else "after the water"),
        16: "The net: miss a turn",
        26: "Rejuvenation: every piece stops here",
        27: "The water: back to 15",
        28: "Bear off with a 3",
        29: "Bear off with a 2",
        30: "Bear off with " + ("a 1" if switches.exact_last_exit else "any throw"),
    }


def board_pictures(houses: list[int]) -> dict[str, Scene]:
    pictures = {f"house {square}": Scene(_SIDE, _SIDE) for square in houses}
    for square, scene in zip(houses, pictures.values()):
        _house(scene, square, _SIDE / 2, _SIDE / 2)
    for seat, shape in enumerate((_CONE, _SPOOL)):
        pictures[f"piece {seat}"] = scene = Scene(48, 48)
        scene.polygon((24, 24), 22, shape, _PIECE_COLOURS[seat])
    return pictures


def _centre(square: int) -> Point:
    row, column = divmod(square - 1, 10)
    column = 9 - column if row == 1 else column
    return _LEFT + (column + 0.5) * _SIDE, _TOP + (row + 0.5) * _SIDE


def _house(scene: Scene, square: int, x: float, y: float) -> None:
    if square == REBIRTH:  # an ankh
        scene.box((x, y - 12), (17, 22), "#f7e9c4", 8.5, _PATH, 4)
        scene.box((x, y + 1), (30, 4), _PATH)
        scene.box((x, y + 13), (4, 26), _PATH)
    elif square == NETTING:
        for offset in (-15, -5, 5, 15):
            scene.box((x + offset, y + 2), (2, 42), _PATH)
            scene.box((x, y + 2 + offset), (42, 2), _PATH)
    elif square == REJUVENATION:  # three nefer signs
        for offset in (-16, 0, 16):
            scene.box((x + offset, y - 2), (3, 32), _PATH)
            scene.box((x + offset, y - 11), (10, 3), _PATH)
            scene.disc((x + offset, y + 16), 6, _PATH)
    elif square == WATER:
        crest = [(step * 3 - 24.0, 3 * math.sin(step * math.pi / 2)) for step in range(17)]
        wave = crest + [(across, down + 3) for across, down in reversed(crest)]
        for offset in (-10, 2, 14):
            scene.polygon((x, y + offset), 1, wave, "#2f7fa3")
    else:  # a stroke for each point of the throw that bears off
        strokes = SQUARES + 1 - square
        for stroke in range(strokes):
            scene.box((x + 12 * (stroke - (strokes - 1) / 2), y + 2), (5, 32), _PATH, 2)


def houses_of(options: Options) -> list[int]:
    """The squares that have a rule of their own."""
    switches = options.switches
    plain = ([] if switches.netting else [16]) + ([] if switches.marked_exits else [28, 29])
    return [square for square in _HOUSE_MARKS if square not in plain]
