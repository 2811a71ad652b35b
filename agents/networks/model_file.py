"""A model's file, and finding the model that a user names."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from folkzoo.envs.drivers.random_games import has_editable_rules, rules_digest
from folkzoo.envs.game import AnyGame, GameIdentity
from folkzoo.envs.registry import full_name
from folkzoo.envs.validation import Settings, SpecField, Whole, validated
from folkzoo.errors import InputError, SettingError
from folkzoo.files import is_there, user_path, without_folders
from folkzoo.formats import CHECKSUM, header, load_header, load_tensors, naming_damage, save_tensors
from folkzoo.loader import Loader
from folkzoo.specs import Spec
from folkzoo.user_code import is_ours

from .code_reference import CodeReference
from .model import Activation, Architecture, Kind, Model
from .suits.shapes import GIVES_LOGITS, HISTORY
from .transfer import transferred

FORMAT_VERSION = 5
"""A model is written in the lowest version that can hold it."""
FILE_NAME = "model.safetensors"
CHAMPION = "champion"
NEWEST_CHAMPION = 2
_MEMBER, _OUTPUTS = "mixture/", "check/outputs"
_ROLES = ("network", "encoder")
_FOLDER = Path(__file__).parents[1] / "pretrained"


class NeedsTrustError(InputError):
    """A model has code of a user's, and its spec does not allow running that."""


class NeedsTransferError(InputError):
    """A model was trained under other rules of its game, and its spec does not allow that."""


def champion_version(loader: Loader) -> int:
    """What a plain `champion` means. In a resumed run, that is what it meant at the start."""
    return NEWEST_CHAMPION if loader.champion_version is None else loader.champion_version


def has_champion(game: AnyGame) -> bool:
    return is_ours(type(game).__module__) and bool(champion_files(game))


def champion_knows(game: AnyGame) -> bool:
    """Whether a champion ships for these very rules, and so plays without `transfer`."""
    if not has_champion(game):
        return False
    about = load_header(_champion_file(game, None, NEWEST_CHAMPION), "model", FORMAT_VERSION)
    return not game.difference_from(about["game"])


def champion_files(game: AnyGame) -> dict[int, list[Path]]:
    """The game's `GAME_vN.VERSION[.RULES].safetensors`, by version."""
    files: dict[int, list[Path]] = {}
    for path in _FOLDER.glob(f"{game.name}_v{game.version}.*.safetensors"):
        files.setdefault(int(path.name.split(".")[1]), []).append(path)
    return files


def _champion_file(game: AnyGame, version: int | None, newest: int) -> Path:
    """The file of that version whose rules are nearest to the game's."""
    if not (files := champion_files(game)):
        ending = f"_v{game.version}" if game.version else ""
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
    """Which `champion` to play: a higher one is newer and stronger. Defaults to the newest."""
    transfer: bool = False
    """Let it play under other options of its game than it was trained for."""
    trust: bool = False
    """Allow running the user's network and encoder that the model's file holds."""
    network: SpecField | None = None
    """The model's network, if the file holds no copy of it. It must give the stored outputs."""
    encoder: SpecField | None = None
    """The model's encoder, likewise."""


class _Member(BaseModel):
    """A snapshot in a mixture. The names of its arrays begin with its place in the list."""

    weight: Annotated[float, Field(gt=0, le=1)]
    kind: Kind


class _About(BaseModel):
    game: GameIdentity
    rules: str | None = None
    kind: Kind
    activation: Activation = "relu"
    architecture: Architecture = "mlp"
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    network: CodeReference | None = None
    encoder: CodeReference | None = None
    mixture: list[_Member] = []
    training: dict[str, Any]


def save_model(
    model: Model, path: Path, game: AnyGame, training: dict[str, Any] | None = None
) -> None:
    """Write a model's file. It holds a copy of a user's code, and no absolute path."""
    about: dict[str, Any] = {"game": game.identity, "kind": model.kind}
    about |= {"temperature": model.temperature, "activation": model.activation}
    if has_editable_rules(game):
        about["rules"] = rules_digest(game)
    if model.architecture != "mlp":
        about["architecture"] = model.architecture
    about = without_folders(about | {"training": training or {}})
    tensors = dict(model.tensors)
    for role in _ROLES:
        if (code := getattr(model, role)) is not None:
            about[role] = CodeReference.to(code).model_dump(exclude_none=True)
            about[role]["spec"] = without_folders(code.text)
    if model.needs_users_code:
        from .faithfulness import sample_outputs  # it imports torch

        tensors[_OUTPUTS] = sample_outputs(model, game)
    if model.mixture:
        about["mixture"] = [{"weight": weight, "kind": each.kind} for weight, each in model.mixture]
        for place, (_, member) in enumerate(model.mixture):
            tensors |= {f"{_MEMBER}{place}/{name}": each for name, each in member.tensors.items()}
    save_tensors(path, tensors, header("model", _lowest_version(model), **about))


def _lowest_version(model: Model) -> int:
    if HISTORY in model.tensors:
        return 5
    if model.needs_users_code or model.mixture:
        return 4
    if GIVES_LOGITS in model.tensors:
        return 3
    return 1 if model.architecture == "mlp" and "input_range" not in model.tensors else 2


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
        own_game = _game_trained_for(about.game, game, shown_as or str(path))
    except SettingError as error:
        raise InputError(f"{path} is a damaged model: {error}") from None
    difference = game.difference_from(own_game.identity)
    outputs = tensors.pop(_OUTPUTS, None)
    if about.rules is not None and about.rules != rules_digest(own_game):
        difference, outputs = f"other rules of {own_game}, which have been edited since", None
    if difference and not settings.transfer:
        hint = "add transfer=true to its spec to use it all the same"
        raise NeedsTransferError(f"{shown_as or path} was trained for {difference}; {hint}")
    weights = {name: each for name, each in tensors.items() if not name.startswith(_MEMBER)}
    model = Model(
        about.kind, weights, about.temperature, about.activation, architecture=about.architecture
    )
    model = _with_users_code(model, about, settings, outputs, own_game, path, loader)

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


def _game_trained_for(stored: GameIdentity, game: AnyGame, shown_as: str) -> AnyGame:
    """The game with the stored options. It raises if those are of another game."""
    identity, own = stored.model_dump(), without_folders(game.identity)
    if without_folders(identity) == own:
        return game
    if (stored.name, stored.version) != (game.name, game.version):
        raise InputError(f"{shown_as} was trained for {game.difference_from(identity)}")
    if full_name(identity) != full_name(own):
        raise InputError(f"{shown_as} was trained for {full_name(identity)}, not {game}")
    return type(game)(**stored.options)


def _with_users_code(
    model: Model,
    about: _About,
    settings: ModelSettings,
    outputs: NDArray[np.float32] | None,
    game: AnyGame,
    path: Path,
    loader: Loader,
) -> Model:
    """Add the model's network and encoder, once they are seen to give its stored outputs."""
    given, stored = dict[str, Any](), dict[str, CodeReference]()
    for role in _ROLES:
        reference, spec = getattr(about, role), getattr(settings, role)
        if reference is None and spec is not None:
            raise InputError(f"{path} uses no {role} of a user's, so it cannot be given one")
        if spec is not None:
            given[role] = reference.replaced_by(spec, loader)
        elif reference is not None and settings.trust:
            stored[role] = reference
        elif reference is not None:
            raise NeedsTrustError(
                f"{path} needs the {role} {reference.spec!r}, which is code; if you trust it, add "
                "trust=true to the model's spec"
            )
    if not (given or stored):
        return model

    def checked(*, from_copies: bool) -> Model:
        from .faithfulness import require_outputs  # it imports torch

        parts = dict(given)
        for role, reference in stored.items():
            if from_copies and reference.source is not None:
                parts[role] = reference.from_copy(loader)
            else:
                parts[role] = reference.by_name(path.parent, loader, is_checked=outputs is not None)
        if outputs is not None:
            require_outputs(replace(model, **parts), game, outputs)
        return replace(model, **parts)

    try:
        return checked(from_copies=True)
    except InputError as error:
        # A copy lacks what is not source, such as a file of data beside it.
        if outputs is not None and any(each.source for each in stored.values()):
            with suppress(InputError):
                return checked(from_copies=False)
        packages = (f" It came from {each.package}." for each in stored.values() if each.package)
        keys = " and ".join(f"{role}=" for role in stored | given)
        raise InputError(
            f"{path} cannot play: {error}\nGive the code that it was trained with as {keys}, in "
            f"its spec or to make_agent.{''.join(packages)}"
        ) from None
