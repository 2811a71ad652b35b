"""YAML 1.2 within limits, with errors that give the line."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError

from folkzoo.errors import InputError
from folkzoo.specs import POINTED_THOUSANDS, PointedThousands

from .overrides import usual_name

MAX_BYTES = 256_000
MAX_DEPTH = 16
MAX_VALUES = 20_000
"""With every alias expanded."""

_NUMBERS = re.compile(r"\[[\d\s,._eE+-]*\]")
_CUT_AT_ITS_COMMA = re.compile(r"\d,0\d")
_THOUSANDS = re.compile(r"1,\d{3}")
_MAYBE_ONE_NUMBER = re.compile(r"[1-9]\d?,\d{3}|\d,\d+")
_SEEDS = re.compile(r"seeds\s*(=|:\s*$)", re.IGNORECASE)  # which nobody writes with a separator
_WIDTHS = re.compile(r"hidden\s*(=|:)", re.IGNORECASE)  # never fractions, nor tens of thousands
_ODD_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})


class _Constructor(SafeConstructor):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, _ in node.value if isinstance(node, nodes.MappingNode) else []:
            if not isinstance(key, nodes.ScalarNode):
                cause = "a list or a section stands where a key should; write choices as [a, b]"
                raise ConstructorError(problem=cause, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: Any) -> float:
        """It marks a number such as 2.000, so that a key for whole numbers can refuse it."""
        is_doubtful = POINTED_THOUSANDS.fullmatch(node.value)
        return (
            PointedThousands(node.value) if is_doubtful else float(self.construct_yaml_float(node))
        )


_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.construct_decimal)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def parse_yaml(text: str, source: str) -> Any:
    text = text.translate(_ODD_SPACES)
    try:
        _check_limits(text, source)
        return _yaml().load(text)
    except (YAMLError, ValueError, TypeError, AssertionError, KeyError, AttributeError) as error:
        # ruamel asserts that it knows the version, and trips over a value that defies its tag.
        if isinstance(error, InputError):
            raise
        raise InputError(_explain(error, text, source)) from None


def dump_yaml(data: Any, width: int = MAX_BYTES) -> str:
    """By default no line is folded: ruamel folds long keys into text that is not YAML."""
    yaml, out = _yaml(), io.StringIO()
    yaml.width = width
    # In a path, an odd space is meant. Written as an escape, it is read back as it was.
    plain = json.dumps(data, ensure_ascii=False, default=str)
    yaml.allow_unicode = plain.translate(_ODD_SPACES) == plain
    yaml.dump(data, out)
    return out.getvalue()


def line_of(text: str, path: Sequence[str | int]) -> int | None:
    """The line of the last key on this path that the text holds."""
    node, line = _yaml().compose(text.translate(_ODD_SPACES)), None
    above: list[Any] = []
    for key in path:
        pairs = node.value if isinstance(node, nodes.MappingNode) else []
        name = usual_name(str(key), above)
        matches = [pair for pair in pairs if usual_name(pair[0].value, above) == name]
        above.append(name)
        if not matches:
            break
        line, node = matches[-1][0].start_mark.line + 1, matches[-1][1]
    return line


def _check_limits(text: str, source: str) -> None:
    """Counts what the aliases would expand to, without expanding them."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in _yaml().parse(text):
        if isinstance(event, events.AliasEvent):
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        else:
            values += 1
        where = f"{source}, line {event.start_mark.line + 1}"
        if isinstance(event, events.SequenceStartEvent):
            _check_commas(text, event.end_mark.index - 1, where)
        if len(opened) > MAX_DEPTH:
            raise InputError(f"{where}: nested deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise InputError(f"{where}: over the limit of {MAX_VALUES:,} values, counting aliases")


def _check_commas(text: str, start: int, where: str) -> None:
    """In `[1,024]` or `[0,1, 0,5]`, a comma within a number would start another one."""
    key = where + text[text.rfind("\n", 0, start) + 1 : start]
    if not (found := _NUMBERS.match(text, start)) or _SEEDS.search(key):
        return
    items = re.split(r",\s+", found[0].strip("[], \n"))
    commas_differ = len(items) > 1 and not _WIDTHS.search(key)
    doubtful = filter((_MAYBE_ONE_NUMBER if commas_differ else _THOUSANDS).fullmatch, items)
    for item in [*filter(_CUT_AT_ITS_COMMA.search, items), *doubtful]:
        raise InputError(
            f"{where}: {item} could be one number or several: write decimals as 0.5 and thousands "
            "as 1_000, and put a space after a comma between numbers"
        )


def _explain(error: Exception, text: str, source: str) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{source}: not valid YAML: {str(error).partition(chr(10))[0]}"
    lines = text.split("\n")
    cause = f"not valid YAML: {getattr(error, 'problem', error)}"
    if isinstance(error, DuplicateKeyError):
        key = re.search(r'duplicate key (".*?")', cause)
        cause = f"duplicate key {key[1] if key else ''}: each key may be given only once"
    elif mark.line < len(lines) and "\t" in lines[mark.line]:
        cause = "YAML does not allow a tab here; indent with spaces"
    return f"{source}, line {mark.line + 1}: {cause}"
