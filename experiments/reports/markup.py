"""Tables in LaTeX and Markdown. Whatever a cell holds stays text."""

import re
import unicodedata
from collections.abc import Sequence

from folkzoo.files import printable

Cells = Sequence[Sequence[str]]

_LETTERS_IN_LINE = 72  # of \small text in an article
_GAP = 3  # letters between two columns
_LATEX = {character: f"\\{character}" for character in "#$%&{}"} | {
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break it would open an argument, and so would a star
    "*": "{*}",
    '"': "''",
    "`": "{`}",
    "=": r"=\allowbreak{}",
    "/": r"/\allowbreak{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "µ": r"$\mu$",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc"))
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_LATEX |= {
    chr(0x3B1 + place): name if name == "o" else f"$\\{name}$"
    for place, name in enumerate(_GREEK.split())
}


def latex_text(text: str) -> str:
    """In ASCII, and for no package. A letter that plain LaTeX lacks is given by its code point."""

    def written(character: str) -> str:
        if character in _LATEX or character.isascii():
            return _LATEX.get(character, character)
        base, *accents = list(unicodedata.normalize("NFD", character))
        if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
            return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
        return f"{{[}}U+{ord(character):04X}]"

    signed = re.sub(r"(?<!\S)-(?=\d)", "−", unicodedata.normalize("NFC", printable(text)))
    return re.sub("-(?=-)", "-{}", "".join(map(written, signed.replace("–", "-"))))


def _printed_length(text: str) -> int:
    return len(text) + len("U+0000]") * latex_text(text).count("{[}U+")


def latex_table(columns: Sequence[str], rows: Cells) -> str:
    """A bare tabular. The first column is on the left, and wraps if the line is full."""
    widths = [max(map(_printed_length, column)) + _GAP for column in zip(columns, *rows)]
    room = max(_LETTERS_IN_LINE - sum(widths[1:]), 14)
    wraps, width = widths[0] > room, (room - _GAP) / _LETTERS_IN_LINE

    def line(cells: Sequence[str]) -> str:
        texts = [latex_text(cell) for cell in cells]
        if wraps:
            texts[0] = rf"\parbox[t]{{{width:.2f}\linewidth}}{{\raggedright {texts[0]}\strut}}"
        return " & ".join(texts) + r" \\"

    opening = rf"{{\small\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}"
    lines = [opening, r"\hline", line(columns), r"\hline", *map(line, rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}}"])


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&$~#]", r"\\\g<0>", printable(text))


def markdown_table(columns: Sequence[str], rows: Cells) -> str:
    rules = ["---"] + ["--:"] * (len(columns) - 1)
    lines = [[markdown_text(cell) for cell in cells] for cells in (columns, *rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (lines[0], rules, *lines[1:]))
