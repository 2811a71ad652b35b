"""Finding a shipped champion. Its file is `GAME_vN.VERSION[.RULES].safetensors`."""

from collections.abc import Iterator
from pathlib import Path

from folkzoo.envs import InputError
from folkzoo.envs.compiling.fingerprint import is_ours
from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.job import pinned
from folkzoo.envs.system.stored_formats import load_header

CHAMPION = "champion"
NEWEST = 1
_FOLDER = Path(__file__).parents[1] / "pretrained"


def newest_in_job(version: int = NEWEST) -> int:
    """What a plain `champion` means in this job. A resumed run sets it to what it meant then."""
    return pinned(("champions",), lambda: version)


def has_champion(game: AnyGame) -> bool:
    return is_ours(type(game).__module__) and any(_files_of(game))


def _files_of(game: AnyGame) -> Iterator[Path]:
    return _FOLDER.glob(f"{game.name}_v{game.version}.*.safetensors")


def champion_file(game: AnyGame, version: int | None, formats: int) -> Path:
    """Of that version or the newest: the file for the nearest rules, and of equals the default."""
    files: dict[int, list[Path]] = {}
    for path in _files_of(game):
        files.setdefault(int(path.name.split(".")[1]), []).append(path)
    if not files:
        ending = f"_v{game.version}" * bool(game.version)
        raise InputError(f"no champion ships for {game.name}{ending}")
    if version is None:
        version = max((each for each in files if each <= newest_in_job()), default=min(files))
    if version not in files:
        known = ", ".join(map(str, sorted(files)))
        raise InputError(f"{game.name} has no champion of version {version}; there are: {known}")

    def differences(path: Path) -> int:
        options = load_header(path, "model", formats)["game"]["options"]
        return sum(options.get(key, value) != value for key, value in own.items())

    own = game.identity["options"]
    return min(sorted(files[version], key=lambda path: len(path.name)), key=differences)
