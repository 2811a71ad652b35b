"""The part of a script that one of its classes or functions needs.

A script also starts experiments and names folders. Importing all of it would run those again, and
every edit to them would count as an edit to the class.
"""

import ast
import symtable
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from .files import without_folders
from .user_code import parse

_IMPORTS = ast.Import, ast.ImportFrom
_ASSIGNMENTS = ast.Assign, ast.AnnAssign
_DEFINITIONS = ast.FunctionDef, ast.ClassDef


class Excerpt(NamedTuple):
    text: str
    is_whole: bool
    """Whether the text says all. It does not if it needs a variable that is no plain value."""


def excerpt(source: bytes, values: Mapping[str, Any], name: str) -> Excerpt:
    """The definition of `name`, with all that it refers to.

    `values` are the script's globals. A plain one, such as a loop's variable or `args.width`, is
    written as it is now.
    """
    statements = list(_top_level(parse(source).body))
    tables = {each: symtable.symtable(ast.unparse(each), "", "exec") for each in statements}
    kept = {each for each in statements if _affects_all(each)}
    needed, plain, is_whole = [name], dict[str, str](), True
    for wanted in needed:
        if wanted not in values or wanted.startswith("__"):  # a built-in
            continue
        found = [each for each in statements if wanted in _bound(tables[each])]
        is_imported = all(isinstance(each, _IMPORTS) for each in found)
        if is_imported and (found or callable(values[wanted])):  # by name, or with a star
            kept.update(found)
        elif _plain_text(wanted, values[wanted], kept):
            plain[wanted] = ""
        elif len(found) == 1 and isinstance(found[0], _DEFINITIONS + _ASSIGNMENTS):
            kept.update(found)
            needed += sorted(set(_used(tables[found[0]])) - set(needed))
            is_whole &= isinstance(found[0], _DEFINITIONS)
            is_whole &= not any(wanted in _changed_in_place(each) for each in statements)
        else:
            is_whole = False
    for wanted in plain:  # what was kept since may read more of it
        plain[wanted] = _plain_text(wanted, values[wanted], kept)
        is_whole &= bool(plain[wanted]) and plain[wanted] == without_folders(plain[wanted])
    in_order = [each for each in statements if each in kept]
    lines = [ast.unparse(each) for each in in_order if isinstance(each, _IMPORTS)]
    lines += [f"{wanted} = {without_folders(text)}" for wanted, text in plain.items() if text]
    lines += [ast.unparse(each) for each in in_order if not isinstance(each, _IMPORTS)]
    return Excerpt("\n".join(lines) + "\n", is_whole)


def _top_level(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for each in statements:
        if isinstance(each, ast.If) and ast.unparse(each.test) == "__name__ == '__main__'":
            yield from each.body
        else:
            yield each


def _affects_all(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.ImportFrom):
        return False
    return statement.module == "__future__" or statement.names[0].name == "*"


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


def _plain_text(name: str, value: Any, statements: Iterable[ast.stmt]) -> str:
    """Source for a plain value, or for the plain attributes that the statements read, if any."""
    if _is_literal(value):
        return repr(value)
    nodes = [node for each in statements for node in ast.walk(each)]
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    read = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
    attributes = {key: getattr(value, key, ...) for key in sorted(read)}
    if uses and len(read) == len(uses) and all(map(_is_literal, attributes.values())):
        return f"__import__('types').SimpleNamespace(**{attributes!r})"
    return ""


def _is_literal(value: Any) -> bool:
    """A set is left out, since the order in its text differs between processes."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        is_plain = isinstance(value, int | float | str | bytes | tuple | list | dict | None)
        return is_plain and bool(ast.literal_eval(repr(value)) == value)
    return False
