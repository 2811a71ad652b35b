"""A model's file, and finding the model that a user names."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from folkzoo.envs.game import AnyGame, GameIdentity
from folkzoo.envs.registry import full_name
from folkzoo.envs.validation import Settings, SpecField, Whole, validated
from folkzoo.errors import InputError, SettingError
from folkzoo.files import is_there, user_path
from folkzoo.formats import CHECKSUM, header, load_header, load_tensors, naming_damage, save_tensors
from folkzoo.loader import Code, Loader
from folkzoo.specs import Spec
from folkzoo.user_code import is_ours

from .code_reference import CodeReference
from .model import Activation, Architecture, Kind, Model
from .suits.shapes import GIVES_LOGITS
from .transfer import transferred

FORMAT_VERSION = 4
"""A model is written in the lowest version that can hold it."""
FILE_NAME = "model.safetensors"
CHAMPION = "champion"
NEWEST_CHAMPION = 1
_MEMBER = "mixture/"
_FOLDER = Path(__file__).parents[1] / "pretrained"


def champion_version(loader: Loader) -> int:
    """What a plain `champion` means: the newest, or in a resumed run what it meant at the start."""
    return NEWEST_CHAMPION if loader.champion_version is None else loader.champion_version


def has_champion(game: AnyGame) -> bool:
    return is_ours(type(game).__module__) and any(_files_of(game))


def champion_knows(game: AnyGame) -> bool:
    """Whether a champion ships for these very rules, and so plays without `transfer`."""
    if not has_champion(game):
        return False
    about = load_header(_champion_file(game, None, NEWEST_CHAMPION), "model", FORMAT_VERSION)
    return not game.difference_from(about["game"])


def _files_of(game: AnyGame) -> Iterator[Path]:
    return _FOLDER.glob(f"{game.name}_v{game.version}.*.safetensors")


def _champion_file(game: AnyGame, version: int | None, newest: int) -> Path:
    """The `GAME_vN.VERSION[.RULES].safetensors` whose rules are nearest to the game's."""
    files: dict[int, list[Path]] = {}
    for path in _files_of(game):
        files.setdefault(int(path.name.split(".")[1]), []).append(path)
    if not files:
        ending = f"_v{game.version}" * bool(game.version)
        raise InputError(f"no champion ships for {game.name}{ending}")
    if version is None:
        version = max((each for each in files if each <= newest), default=min(files))
    if version not in files:
        known = ", ".join(map(str, sorted(files)))
        raise InputError(f"{game.name} has no champion of version {version}; there are: {known}")

    def differences(path: Path) -> int:
        options = load_header(path, "model", FORMAT_VERSION)["game"]["options"]
        return sum(options.get(key, value) != value for key, value in own.items())

    own = game.identity["options"]
    return min(sorted(files[version], key=lambda path: len(path.name)), key=differences)


class ModelSettings(Settings):
    version: Annotated[Whole, Field(ge=0)] | None = None
    """Which `champion` to play: 0 is the older and weaker one. Defaults to the newest."""
    transfer: bool = False
    """Let it play under other options of its game than it was trained for."""
    trust: bool = False
    """Allow importing the user's network and encoder that the model's file names."""
    network: SpecField | None = None
    """The spec of the model's network, if that code has moved or was passed as an object."""
    encoder: SpecField | None = None
    """The spec of the model's encoder, if that code has moved or was passed as an object."""


class _Member(BaseModel):
    """A snapshot in a mixture. The names of its arrays begin with its place in the list."""

    weight: Annotated[float, Field(gt=0, le=1)]
    kind: Kind


class _About(BaseModel):
    game: GameIdentity
    kind: Kind
    activation: Activation = "relu"
    architecture: Architecture = "mlp"
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    network: CodeReference | None = None
    encoder: CodeReference | None = None
    mixture: list[_Member] = []
    training: dict[str, Any]


def save_model(
    model: Model,
    path: Path,
    game: AnyGame,
    training: dict[str, Any] | None = None,
    home: Path | None = None,
) -> None:
    """`home` is the folder that the file is meant for, if it is written in another first."""
    parts = {"network": model.network, "encoder": model.encoder}
    about: dict[str, Any] = {"game": game.identity, "kind": model.kind}
    about |= {"temperature": model.temperature, "activation": model.activation}
    for role, code in parts.items():
        if code is not None:
            about[role] = CodeReference.to(code, home or path.parent).model_dump()
    if model.architecture != "mlp":
        about["architecture"] = model.architecture
    is_plain = model.architecture == "mlp" and "input_range" not in model.tensors
    needs_version_3 = model.needs_users_code or GIVES_LOGITS in model.tensors
    version, tensors = 3 if needs_version_3 else 1 if is_plain else 2, dict(model.tensors)
    if model.mixture:
        version = FORMAT_VERSION
        about["mixture"] = [{"weight": weight, "kind": each.kind} for weight, each in model.mixture]
        for place, (_, member) in enumerate(model.mixture):
            tensors |= {f"{_MEMBER}{place}/{name}": each for name, each in member.tensors.items()}
    save_tensors(path, tensors, header("model", version, **about, training=training or {}))


def find_model(spec: Spec, game: AnyGame, loader: Loader, **settings: Any) -> Model:
    """The model for `champion`, a model file or a run folder, with any `ModelSettings`."""
    if spec.given is not None:
        raise InputError(f"{spec} is an object; name a model file, a run folder or champion")
    chosen = validated(ModelSettings, settings | dict(spec.settings))
    if spec.keyword != CHAMPION:
        if chosen.version is not None:
            raise SettingError("only champion has versions", ("version",))
        return load_model(spec.name, game, loader, chosen)
    warn_of_hidden_run(spec.name)
    path = _champion_file(game, chosen.version, champion_version(loader))
    loader.file(name := f"{CHAMPION} {path.stem}", place=path)  # wherever it is installed
    return load_model(name, game, loader, chosen, shown_as="the champion")


def snapshot_file(run: Path, steps: int) -> Path:
    return run / "snapshots" / f"{steps}.safetensors"


def warn_of_hidden_run(built_in: str) -> None:
    if is_there(Path(built_in, FILE_NAME)):
        warning = f"{built_in} means the built-in one; for the run folder, write ./{built_in}"
        warnings.warn(warning, stacklevel=2)


def load_model(
    name: str | Path,
    game: AnyGame,
    loader: Loader,
    settings: ModelSettings | None = None,
    shown_as: str = "",
) -> Model:
    """Read a model file, or the one in a run folder. It must be for these rules, or transferred."""
    path, settings = user_path(name), settings or ModelSettings()
    with naming_damage(path / FILE_NAME if path.is_dir() else path, "model"):
        path, _, content = loader.file(name, FILE_NAME)
    tensors, header_fields = load_tensors(path, "model", FORMAT_VERSION, content)
    try:
        about = validated(_About, header_fields)
        difference = game.difference_from(about.game.model_dump())
    except SettingError as error:
        raise InputError(f"{path} is a damaged model: {error}") from None
    is_same_game = about.game.version == game.version and full_name(dict(about.game)) == full_name(
        game.identity
    )
    if difference and not (is_same_game and settings.transfer):
        hint = "; add transfer=true to its spec to use it all the same" * is_same_game
        raise InputError(f"{shown_as or path} was trained for {difference}{hint}")
    network = _users_code(path, "network", about.network, settings, loader)
    encoder = _users_code(path, "encoder", about.encoder, settings, loader)
    model = Model(
        about.kind,
        {name: each for name, each in tensors.items() if not name.startswith(_MEMBER)},
        about.temperature,
        about.activation,
        network,
        encoder,
        architecture=about.architecture,
    )
    own_game = type(game)(**about.game.options) if difference else game

    def fitted(stored: Model) -> Model:
        if not stored.fits(own_game):
            cause = f"its arrays do not form a {game.name} network"
            raise InputError(f"{path} is a damaged model: {cause}")
        if CHECKSUM not in header_fields and stored.is_wiped:
            raise InputError(f"{path} is a damaged model: one of its layers is all zeros")
        return transferred(stored, own_game, game) if difference else stored

    mixture = []
    for place, member in enumerate(about.mixture):
        prefix = f"{_MEMBER}{place}/"
        own = {
            name.removeprefix(prefix): v for name, v in tensors.items() if name.startswith(prefix)
        }
        snapshot = replace(model, kind=member.kind, tensors=own)
        mixture.append((member.weight, fitted(snapshot).as_in_league))
    return replace(fitted(model), mixture=tuple(mixture))


def training_config(spec: Spec) -> dict[str, Any]:
    """The config that a model file says it was trained by. Any other agent has an empty one."""
    path = user_path(spec.name)
    path = path / FILE_NAME if path.is_dir() else path
    if spec.given is not None or path.suffix != ".safetensors" or not is_there(path):
        return {}
    return dict(load_header(path, "model", FORMAT_VERSION)["training"].get("config", {}))


def _users_code(
    path: Path, role: str, reference: CodeReference | None, settings: ModelSettings, loader: Loader
) -> Code | None:
    """The model's network or encoder, as `role` says, if that is a user's."""
    named: Spec | None = getattr(settings, role)
    if reference is None:
        if named is not None:
            raise InputError(f"{path} uses no {role} of a user's, so it cannot be given one")
        return None
    if named is not None:
        return reference.replaced_by(named, loader)
    if not settings.trust:
        raise InputError(
            f"{path} needs the {role} {reference.spec!r}, which is code; if you trust it, add "
            "trust=true to the model's spec"
        )
    try:
        return reference.load(path.parent, loader)
    except InputError as error:
        hint = f"if it has moved, say where with {role}=file.py:Name"
        raise InputError(f"{path} needs the {role} {reference.spec!r}: {error}; {hint}") from None
