"""The Senet board with its houses, and the throwing sticks."""

import math

from ..compiling import members
from ..pictures import Scene
from ..pictures.scene import Point
from .rules import NETTING, REBIRTH, REJUVENATION, SQUARES, WATER, State

_SIDE = 72
_LEFT, _TOP = 40, 58
_INK, _PATH = "#5b3d1e", "#b99a62"
_PIECE_COLOURS = ("#17707f", "#9c2b22")
_CONE = [(0.0, -1.0), (0.75, 0.9), (-0.75, 0.9)]
_SPOOL = [(-0.8, -0.8), (0.8, -0.8), (0.4, 0.05), (0.8, 0.9), (-0.8, 0.9), (-0.4, 0.05)]
_ARROW = [(0.6, 0.0), (-0.5, 0.7), (-0.5, -0.7)]


def board(view: State, houses: list[int], heading: str) -> Scene:
    scene = Scene(800, 390)
    scene.box((400, 195), (800, 390), "#f6efdd")
    scene.text((_LEFT - 8, 24), heading, 16, _INK, "start")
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
    for seat, pieces in enumerate(view.pieces):
        shape, colour = (_CONE, _SPOOL)[seat], _PIECE_COLOURS[seat]
        for square in members(pieces):
            scene.polygon(_centre(square), 22, shape, colour)
        left = _LEFT + 480 * seat
        scene.polygon((left + 4, 312), 9, shape, colour)
        scene.text((left + 22, 312), f"player_{seat}, borne off:", 14, colour, "start")
        for index in range(int(view.piece_count) - len(members(pieces))):
            scene.polygon((left + 34 + 30 * index, 348), 14, shape, colour)
    if view.throw:
        for stick in range(4):
            colour = "#ffffff" if stick < view.throw % 5 else "#3a2a18"
            scene.box((364 + 24 * stick, 334), (13, 76), colour, 6, _INK)
    return scene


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
