"""The API reference, made from signatures and docstrings."""

import ast
import importlib
import inspect
import re
import textwrap

from pydantic import BaseModel


def is_ours(thing):
    return getattr(getattr(thing, "py_func", thing), "__module__", "").startswith("folkzoo")


def api(module_name, *names):
    """A section for each of the module's public names, or for those given, less any `-Name`."""
    module = importlib.import_module(module_name)
    left_out = {name[1:] for name in names if name.startswith("-")}
    chosen = module.__all__ if left_out or not names else names
    things = {name: getattr(module, name) for name in chosen if name not in left_out}
    sections = [section(name, thing) for name, thing in things.items() if has_a_section(thing)]
    return "\n\n".join(sections)


def has_a_section(thing):
    return is_ours(thing) and (inspect.isclass(thing) or inspect.isfunction(plain_function(thing)))


def plain_function(thing):
    return inspect.unwrap(getattr(thing, "py_func", thing))


def section(name, thing):
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{name}{signature(thing)}`\n\n{docstring(name, thing)}"
    parts = [f"### {name}"]
    if "__init__" in vars(thing) and "__dataclass_fields__" not in vars(thing):
        parts.append(f"`{name}{signature(thing.__init__)}`")
    if bases := [f"`{base.__name__}`" for base in thing.__bases__ if is_ours(base)]:
        parts.append(f"A subclass of {' and '.join(bases)}.")
    parts.append(docstring(name, thing))
    # Settings have their tables in the manual.
    if not issubclass(thing, BaseModel) and (rows := list(member_rows(thing))):
        parts.append("\n".join(["| Member | |", "| --- | --- |", *rows]))
    return "\n\n".join(parts)


def docstring(name, thing):
    text = vars(thing).get("__doc__") if inspect.isclass(thing) else plain_function(thing).__doc__
    assert text and not text.startswith(f"{name}("), f"{name} needs a docstring"
    return inspect.cleandoc(text)


def signature(function):
    """As the source has it."""
    node = ast.parse(textwrap.dedent(inspect.getsource(plain_function(function)))).body[0]
    arguments = re.sub(r"^(self|cls)\b(, /)?(, )?", "", ast.unparse(node.args))
    arguments = re.sub(r"(?<=[\w\]'])=", " = ", arguments)
    returns = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    return plain_types(f"({arguments}){returns}")


def plain_types(text):
    text = re.sub(r"ClassVar\[(.*)\]", r"\1", text)
    return re.sub(r"'([A-Z][\w\[\], |]*)'", r"\1", text).replace("NDArray[np.", "NDArray[")


def member_rows(owner):
    body = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0].body
    for node, following in zip(body, [*body[1:], None]):
        if isinstance(node, ast.FunctionDef):
            if any(ast.unparse(each).endswith(".setter") for each in node.decorator_list):
                continue
            name, text = node.name, ast.get_docstring(node)
            member = vars(owner)[name]
            shown = name + signature(member) if inspect.isfunction(member) else name
            if isinstance(member, classmethod):
                shown = name + signature(member.__func__)
            elif shown == name:
                shown = f"{name}: {plain_types(ast.unparse(node.returns))}"
        elif isinstance(node, ast.AnnAssign):
            name, is_explained = node.target.id, isinstance(following, ast.Expr)
            text = inspect.cleandoc(following.value.value) if is_explained else None
            shown = f"{name}: {plain_types(ast.unparse(node.annotation))}"
        else:
            continue
        if name.startswith("_") or (not text and is_inherited(owner, name)):
            continue
        assert text, f"{owner.__name__}.{name} needs a docstring"
        cells = f"`{shown}`", " ".join(text.split())
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def is_inherited(owner, name):
    return name == "config" or any(
        hasattr(base, name) or name in inspect.get_annotations(base) for base in owner.__mro__[1:]
    )
