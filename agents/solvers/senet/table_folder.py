"""A solved table on disk: `table.json` says what `values.npy` holds, and how far it has got."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame, GameIdentity
from folkzoo.envs.senet import Senet
from folkzoo.envs.system.atomic_files import write_atomically
from folkzoo.envs.system.stored_formats import header, read_header
from folkzoo.envs.validation import SettingError, validated

from .index import Values, empty_index

FORMAT_VERSION = 1
ABOUT_FILE = "table.json"
VALUES_FILE = "values.npy"


class About(BaseModel):
    game: GameIdentity
    residuals: list[Annotated[float, Field(ge=0)]] = []
    """For each finished layer, from two pieces on the board up."""
    seconds: float = 0.0
    sweeps: int = 0


def default_folder(game: Senet) -> Path:
    options = game.options
    name = f"senet-{options.ruleset}-{options.pieces}"
    if options.extra_throws is not None:
        name += "-extra" + "".join(map(str, options.extra_throws))
    return Path("tables", name + ("" if options.marked_exits else "-unmarked"))


def index_for(game: Senet) -> Values:
    return empty_index(game.options.pieces, game.options.switches.netting)


@dataclass
class TableFolder:
    path: Path
    game: Senet
    about: About

    @staticmethod
    def open(path: Path) -> "TableFolder":
        file = path / ABOUT_FILE
        try:
            stored = read_header(file.read_bytes(), file, "table", FORMAT_VERSION)
            about = validated(About, stored)
            return TableFolder(path, Senet(**about.game.options), about)
        except OSError:
            raise InputError(f"there is no table in {path}; `folkzoo solve` makes one") from None
        except SettingError as error:
            raise InputError(f"{file} is a damaged table: {error}") from None

    @property
    def is_finished(self) -> bool:
        return len(self.about.residuals) == 2 * self.game.options.pieces - 1

    def save_about(self) -> None:
        stored = header("table", FORMAT_VERSION, **self.about.model_dump())
        write_atomically(self.path / ABOUT_FILE, json.dumps(stored, indent=2) + "\n")

    def mapped(self, mode: Literal["r", "r+"]) -> tuple[Values, "np.memmap[Any, Any]"]:
        index, file = index_for(self.game), self.path / VALUES_FILE
        try:
            if mode == "r+":
                np.lib.format.open_memmap(file, "r")  # opening to write would pad a short file
            memory = np.lib.format.open_memmap(file, mode)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{file} is a damaged table, or cut short: {error}") from None
        if memory.shape != (index.layer_starts[-1],) or memory.dtype != np.float32:
            raise InputError(f"{file} is not the table for {self.game}")
        return index._replace(results=np.asarray(memory)), memory

    def require_rules_of(self, game: AnyGame) -> None:
        """The number of pieces may differ: a smaller table is right for a larger game's endings."""
        identity = self.about.game.model_dump()
        if isinstance(game, Senet):
            identity["options"]["pieces"] = game.options.pieces
        if difference := game.difference_from(identity):
            raise InputError(f"{self.path} is a table for {difference}")


def load_table(path: Path, game: AnyGame) -> Values:
    folder = TableFolder.open(path)
    folder.require_rules_of(game)
    if not folder.is_finished:
        raise InputError(f"{path} is not finished; run the same `folkzoo solve` to carry on")
    return folder.mapped("r")[0]
