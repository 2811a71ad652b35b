"""A model's file, and finding the model that a user names."""

import warnings
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame, GameIdentity
from folkzoo.envs.specs.grammar import parse_spec
from folkzoo.envs.specs.job import job
from folkzoo.envs.specs.objects import SpecField
from folkzoo.envs.specs.stored_code import StoredCode, relocated, restored, stored
from folkzoo.envs.specs.used_files import used_file
from folkzoo.envs.system.paths import is_there, user_path
from folkzoo.envs.system.stored_formats import (
    CHECKSUM,
    header,
    load_tensors,
    naming_damage,
    save_tensors,
)
from folkzoo.envs.validation import SettingError, Settings, Whole, normal_name, validated

from .champions import CHAMPION, champion_file
from .model import Activation, Architecture, Kind, Model
from .transfer import transferred

FORMAT_VERSION = 2
"""A plain MLP is still written as version 1."""
FILE_NAME = "model.safetensors"


class ModelSettings(Settings):
    version: Annotated[Whole, Field(ge=0)] | None = None
    """For `champion`: 0 is that of release 0.1. If unset, the newest."""
    transfer: bool = False
    """Let it play under other options of its game than it was trained for."""
    trust: bool = False
    """Import the network and the encoder that the file names, if they are a user's."""
    network: SpecField | None = None
    """The spec of its network, if that code has moved or was given as an object."""
    encoder: SpecField | None = None
    """The spec of its encoder, likewise."""


class _About(BaseModel):
    game: GameIdentity
    kind: Kind
    activation: Activation = "relu"
    architecture: Architecture = "mlp"
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    network: StoredCode | None = None
    encoder: StoredCode | None = None
    training: dict[str, Any]


def save_model(
    model: Model, path: Path, game: AnyGame, training: dict[str, Any] | None = None
) -> None:
    specs = {"network": model.network, "encoder": model.encoder}
    news: dict[str, Any] = {
        role: stored(spec, path.parent).model_dump() for role, spec in specs.items() if spec
    }
    if model.architecture != "mlp":
        news["architecture"] = model.architecture
    about: dict[str, Any] = {"game": game.identity, "kind": model.kind}
    about |= {"temperature": model.temperature, "activation": model.activation}
    about |= {**news, "training": training or {}}
    is_plain = not news and "input_range" not in model.tensors
    save_tensors(path, model.tensors, header("model", 1 if is_plain else FORMAT_VERSION, **about))


def find_model(spec: str, game: AnyGame, **settings: Any) -> Model:
    """The model for `champion`, a model file or a run folder, with any `ModelSettings`."""
    name, inline = parse_spec(spec)
    chosen = validated(ModelSettings, settings | inline)
    if normal_name(name) != CHAMPION:
        if chosen.version is not None:
            raise SettingError("only champion has versions", ("version",))
        return load_model(name, game, chosen)
    warn_of_hidden_run(name)
    path = champion_file(game, chosen.version, FORMAT_VERSION)
    with job():
        used_file(known_as := f"{CHAMPION} {path.stem}", place=path)  # wherever it is installed
        return load_model(known_as, game, chosen, shown_as="the champion")


def warn_of_hidden_run(built_in: str) -> None:
    if is_there(Path(built_in, FILE_NAME)):
        warning = f"{built_in} means the built-in one; for the run folder, write ./{built_in}"
        warnings.warn(warning, stacklevel=2)


def load_model(
    name: str | Path, game: AnyGame, settings: ModelSettings | None = None, shown_as: str = ""
) -> Model:
    """Read a model file, or the one in a run folder. It must be for these rules, or transferred."""
    path, settings = user_path(name), settings or ModelSettings()
    with naming_damage(path / FILE_NAME if path.is_dir() else path, "model"):
        path, _, content = used_file(name, FILE_NAME)
    tensors, header_fields = load_tensors(path, "model", FORMAT_VERSION, content)
    try:
        about = validated(_About, header_fields)
        difference = game.difference_from(about.game.model_dump())
    except SettingError as error:
        raise InputError(f"{path} is a damaged model: {error}") from None
    is_same_game = (about.game.name, about.game.version) == (game.name, game.version)
    if difference and not (is_same_game and settings.transfer):
        hint = "; add transfer=true to its spec to use it all the same" * is_same_game
        raise InputError(f"{shown_as or path} was trained for {difference}{hint}")
    network = _users_code(path, "network", about.network, settings.network, settings.trust)
    encoder = _users_code(path, "encoder", about.encoder, settings.encoder, settings.trust)
    model = Model(
        about.kind,
        tensors,
        about.temperature,
        about.activation,
        network,
        encoder,
        architecture=about.architecture,
    )
    own_game = type(game)(**about.game.options) if difference else game
    if not model.fits(own_game):
        raise InputError(f"{path} is a damaged model: its arrays do not form a {game.name} network")
    if CHECKSUM not in header_fields and model.is_wiped:
        raise InputError(f"{path} is a damaged model: one of its layers is all zeros")
    return transferred(model, own_game, game) if difference else model


def _users_code(
    path: Path, role: str, code: StoredCode | None, named: str | None, is_trusted: bool
) -> str | None:
    if code is None and named is not None:
        raise InputError(f"{path} uses no {role} of a user's, so it cannot be given one")
    if code is None or named is not None:
        return None if code is None or named is None else relocated(code, named)
    if not is_trusted:
        raise InputError(
            f"{path} needs the {role} {code.spec!r}, which is code; if you trust it, add "
            "trust=true to the model's spec"
        )
    try:
        return restored(code, path.parent)
    except InputError as error:
        hint = f"if it has moved, say where with {role}=file.py:Name"
        raise InputError(f"{path} needs the {role} {code.spec!r}: {error}; {hint}") from None
