"""Imports run one way, between files and between folders, and generic code knows no game."""

import ast
import graphlib
import re
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

from tests.support import ROOT

LAYERS = ("folkzoo", "envs", "agents", "experiments")
GAMES = ("grasobern", "bauernfangen", "hearts", "oh_hell", "senet", "kuhn_poker")
PATHS = {
    path.relative_to(ROOT).with_suffix("").parts: path
    for layer in LAYERS
    for path in (ROOT / layer).glob("*.py" if layer == "folkzoo" else "**/*.py")
}


def module_name(parts):
    return ".".join(("folkzoo", *parts[parts[0] == "folkzoo" :]))


FILES = {module_name(parts).removesuffix(".__init__"): parts for parts in PATHS}


def imports_in(source, package):
    """The modules that it names: in functions, under TYPE_CHECKING and through importlib too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else module for name in names)
        elif isinstance(node, ast.Call) and re.search(
            r"(import_module|__import__)$", ast.unparse(node.func)
        ):
            name = ast.unparse(node.args[0]).replace("__package__", repr(package))
            yield resolve_name(name.removeprefix("f").strip("'").partition(".{")[0], package)


def imports_of(parts):
    """A package that loads its names lazily lists them in its stub."""
    paths = filter(Path.exists, (PATHS[parts], PATHS[parts].with_suffix(".pyi")))
    package = module_name(parts).rpartition(".")[0]
    names = {name for path in paths for name in imports_in(path.read_text(), package)}
    return {FILES[name] for name in names if name in FILES} - {parts}


IMPORTS = {parts: imports_of(parts) for parts in PATHS}


@pytest.mark.parametrize(
    "source",
    [
        "if TYPE_CHECKING:\n    from .view import View",
        "def late():\n    import folkzoo.envs.view",
        "importlib.import_module('.view', __package__)",
        "import_module(f'folkzoo.envs.view.{name}')",
    ],
)
def test_a_hidden_import_is_seen(source):
    assert list(imports_in(source, "folkzoo.envs")) == ["folkzoo.envs.view"]


def test_the_package_is_whole_in_a_checkout_as_an_editor_sees_it():
    for parts, path in PATHS.items():
        assert (ROOT / (module_name(parts).replace(".", "/") + ".py")).samefile(path)


def test_no_private_member_is_used_outside_its_file():
    trees = {file: list(ast.walk(ast.parse(path.read_text()))) for file, path in PATHS.items()}
    defined = defaultdict(set)
    for file, nodes in trees.items():
        for node in nodes:
            if isinstance(node, ast.FunctionDef) or isinstance(getattr(node, "ctx", 0), ast.Store):
                defined[getattr(node, "name", None) or ast.unparse(node).removeprefix("self.")].add(
                    file
                )
    used = [
        (file, node.attr)
        for file, nodes in trees.items()
        for node in nodes
        if isinstance(node, ast.Attribute) and re.match("_(?!fields)[a-z]", node.attr)
        if ast.unparse(node.value) not in ("self", "cls", "super()")
        if defined[node.attr] and file not in defined[node.attr]
    ]
    assert used == []


def test_only_the_kernel_cache_reads_bytecode_or_closures():
    reading = re.compile(
        r"__closure__|cell_contents|getclosurevars|co_(code|consts|names)\b|import dis\b"
    )
    readers = [file for file, path in PATHS.items() if reading.search(path.read_text())]
    assert [file for file in readers if file[:2] != ("envs", "compiling")] == []


def test_no_layer_imports_a_later_one():
    for file, imported in IMPORTS.items():
        assert all(LAYERS.index(other[0]) <= LAYERS.index(file[0]) for other in imported), file


def test_there_is_no_circle_between_files_or_between_folders():
    neighbours = defaultdict(set)
    for file, imported in IMPORTS.items():
        for other in imported:
            depth = 1 + next(place for place, (a, b) in enumerate(zip(file, other)) if a != b)
            neighbours[file[:depth]].add(other[:depth])
    assert ("experiments", "arena") in neighbours["experiments", "runs"]
    graphlib.TopologicalSorter(neighbours).prepare()


def test_computing_never_imports_showing():
    showing = {
        file[1] for file, imported in IMPORTS.items() if any("reports" in f for f in imported)
    }
    assert showing <= {"reports", "commands", "play", "bench"}


def test_a_game_is_imported_only_by_its_own_files_and_by_lists_of_what_ships():
    def is_about_a_game(file):
        return any(game in part for part in file for game in GAMES)

    def uses_only_as_a_list(file):
        """It names them in a module-level table or call, and computes nothing with them."""
        tree = ast.parse(PATHS[file].read_text())
        imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
        names = {
            alias.asname or alias.name
            for node in imports
            for alias in node.names
            if is_about_a_game((node.module or "", alias.name))
        }
        definitions = [
            node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)
        ]
        inner = [node for definition in definitions for node in ast.walk(definition)]
        is_named = any(isinstance(node, ast.Name) and node.id in names for node in inner)
        sources = [node.module or "" for node in inner if isinstance(node, ast.ImportFrom)]
        return not is_named and not is_about_a_game(sources)

    generic = [file for file in PATHS if not is_about_a_game(file)]
    assert [file for file in generic if not uses_only_as_a_list(file)] == []


def test_no_context_variable_carries_a_run():
    users = [file for file, path in PATHS.items() if "ContextVar" in path.read_text()]
    assert [file for file in users if file[:2] != ("envs", "compiling")] == []
