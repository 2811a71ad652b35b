"""Opening text files as people's editors save them, and showing people's text safely."""

import codecs
import re
from pathlib import Path

from ..validation import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_of(start: bytes) -> str:
    """The encoding of a file that begins with these bytes, and whose text begins in ASCII."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(mark):
            return encoding
    if b"\0" in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8"


def from_eight_bits(content: bytes) -> str:
    """UTF-8, or failing that Windows-1252."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def read_text(path: Path, limit: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    encoding = encoding_of(content)
    try:
        text = from_eight_bits(content) if encoding == "utf-8" else content.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a text file, or it is cut short") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def printable(text: str) -> str:
    """With escapes written out for what would control a terminal, or cannot be encoded."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
