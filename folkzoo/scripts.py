"""The part of a script that one of its classes or functions needs.

A script also starts experiments and names folders. Importing all of it would run those again, and
every edit to them would count as an edit to the class.
"""

import ast
import hashlib
import re
import symtable
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from .user_code import parse

_IMPORTS = ast.Import, ast.ImportFrom
_ASSIGNMENTS = ast.Assign, ast.AnnAssign
_DEFINITIONS = ast.FunctionDef, ast.ClassDef


def excerpt(source: bytes, values: Mapping[str, Any], name: str) -> str | None:
    """The definition of `name` with all that it refers to, or `None` if that cannot stand alone.

    `values` are the script's globals. A plain one, such as a loop's variable, is written as it is.
    """
    statements = list(_top_level(parse(source).body))
    tables = {each: symtable.symtable(ast.unparse(each), "", "exec") for each in statements}
    needed, plain, kept = [name], {}, {each: "" for each in statements if _affects_all(each)}
    for wanted in needed:
        if wanted not in values or wanted.startswith("__"):
            continue
        found = [each for each in statements if wanted in _bound(tables[each])]
        if found and all(isinstance(each, _IMPORTS) for each in found):
            kept |= dict.fromkeys(found, "")
        elif _is_literal(values[wanted]):
            plain[wanted] = values[wanted]
        elif len(found) == 1 and isinstance(found[0], _DEFINITIONS + _ASSIGNMENTS):
            if any(wanted in _changed_in_place(each) for each in statements):
                return None
            kept[found[0]] = _note_of(values[wanted]) if isinstance(found[0], _ASSIGNMENTS) else ""
            needed += sorted(set(_used(tables[found[0]])) - set(needed))
        else:
            return None
    lines = [ast.unparse(each) + kept[each] for each in statements if each in kept]
    futures = sum(line.startswith("from __future__") for line in lines)
    lines[futures:futures] = [f"{key} = {value!r}" for key, value in plain.items()]
    return "\n".join(lines) + "\n"


def _top_level(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for each in statements:
        if isinstance(each, ast.If) and ast.unparse(each.test) == "__name__ == '__main__'":
            yield from each.body
        else:
            yield each


def _affects_all(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _bound(table: symtable.SymbolTable) -> set[str]:
    symbols = table.get_symbols()
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}


def _used(table: symtable.SymbolTable) -> Iterator[str]:
    """The globals that a statement refers to, in its functions too."""
    yield from (each.get_name() for each in table.get_symbols() if each.is_global())
    for child in table.get_children():
        yield from _used(child)


def _changed_in_place(statement: ast.stmt) -> set[str]:
    """The names in assignments such as `Net.width = 8`."""
    targets = (
        node.value
        for node in ast.walk(statement)
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
    )
    return {each.id for each in targets if isinstance(each, ast.Name)}


def _is_literal(value: Any) -> bool:
    """A set is left out, since the order in its text differs between processes."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        is_plain = isinstance(value, int | float | str | bytes | tuple | list | dict | None)
        return is_plain and bool(ast.literal_eval(repr(value)) == value)
    return False


def _note_of(value: Any) -> str:
    """A comment that tells apart the results of one assignment, such as parsed arguments."""
    shown = sorted(map(repr, value)) if isinstance(value, set | frozenset) else value
    text = re.sub(r" at 0x\w+|\b(__main__|folkzoo_file_\w+)\.", "", repr(shown))
    return f"  # {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
