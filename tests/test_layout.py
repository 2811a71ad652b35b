"""Imports run one way, and generic code knows no particular game."""

import ast
import graphlib
from importlib.util import resolve_name

from tests.support import ROOT

LAYERS = ("envs", "agents", "experiments")
GAMES = {"grasobern", "bauernfangen", "senet", "kuhn_poker"}
FILES = {
    ".".join(("folkzoo", *path.relative_to(ROOT).with_suffix("").parts)): path
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*.py")
}
MODULES = {name.removesuffix(".__init__") for name in FILES}


def imports_of(name):
    """Our modules that it imports as it runs, inside functions too."""
    tree = ast.parse(FILES[name].read_text())
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in MODULES else source


IMPORTS = {name.removesuffix(".__init__"): set(imports_of(name)) & MODULES for name in FILES}


def test_there_is_no_circle_and_no_layer_imports_a_later_one():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)
    for module, imported in IMPORTS.items():
        depth = LAYERS.index(module.split(".")[1])
        assert all(LAYERS.index(other.split(".")[1]) <= depth for other in imported), module


def test_only_catalogues_and_a_games_own_tools_import_it():
    def is_about_a_game(module):
        return any(game in module for game in GAMES)

    importers = {
        module.removeprefix("folkzoo.")
        for module, imported in IMPORTS.items()
        if not is_about_a_game(module) and any(map(is_about_a_game, imported))
    }
    catalogues = {
        "envs",
        "agents.heuristics",
        "agents.networks.suits",
        "agents.search",
        "agents.solvers",
        "agents.solvers.open_cards",
    }
    tools = {"agents.search.expectimax", "experiments.commands.measuring"}
    assert importers == {*catalogues, *tools, "agents.specs", "experiments.bench.details"}
