"""A game's tree from the disk cache, since walking a large one takes many seconds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..compiling.cache import cache_folder, load_entry, save_entry
from ..compiling.fingerprint import fingerprint
from ..fields import Field, Layout
from .rules import Tables
from .source import is_built_in, pyspiel_stamp, require_fit, require_small
from .tree import Tree, walk

_TABLES, _REST = "tables.npz", "tree.json"


def tree_of(source: Any) -> Tree:
    """Only OpenSpiel's own games are stored, since any other's rules may change under its name."""
    if not is_built_in(source):
        return _walked(source)
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    digest = fingerprint((), [], str(source), pyspiel_stamp(), code)
    entry = cache_folder() / f"tree-{digest}"
    if (stored := load_entry(entry, _read)) is not None:
        return stored
    tree = _walked(source)
    save_entry(entry, lambda folder: _write(tree, folder))
    return tree


def _walked(source: Any) -> Tree:
    require_fit(source)
    require_small(source)
    return walk(source)


def _write(tree: Tree, folder: Path) -> None:
    np.savez_compressed(folder / _TABLES, **tree.tables._asdict())
    (folder / _REST).write_text(json.dumps([asdict(tree.layout)["fields"], tree.score_per_unit]))


def _read(folder: Path) -> Tree:
    fields, score_per_unit = json.loads((folder / _REST).read_text())
    with np.load(folder / _TABLES) as tables:
        return Tree(Tables(**tables), Layout([Field(**each) for each in fields]), score_per_unit)
