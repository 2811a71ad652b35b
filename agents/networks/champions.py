"""Finding a shipped champion. Its file is `GAME_vN.VERSION[.RULES].safetensors`."""

from pathlib import Path

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.job import pinned
from folkzoo.envs.system.stored_formats import load_header

CHAMPION = "champion"
NEWEST = 1
_FOLDER = Path(__file__).parents[1] / "pretrained"


def newest_in_job(version: int = NEWEST) -> int:
    """What a plain `champion` means in this job. A resumed run sets it to what it meant then."""
    return pinned(("champions",), lambda: version)


def champion_file(game: AnyGame, version: int | None, formats: int) -> Path:
    """Of that version or the newest: the file for these rules, or else for the default ones."""
    files: dict[int, list[Path]] = {}
    for path in _FOLDER.glob(f"{game.name}_v{game.version}.*.safetensors"):
        files.setdefault(int(path.name.split(".")[1]), []).append(path)
    if not files:
        ending = f"_v{game.version}" * bool(game.version)
        raise InputError(f"no champion ships for {game.name}{ending}")
    if version is None:
        version = max((each for each in files if each <= newest_in_job()), default=min(files))
    if version not in files:
        known = ", ".join(map(str, sorted(files)))
        raise InputError(f"{game.name} has no champion of version {version}; there are: {known}")
    default, *others = sorted(files[version], key=lambda path: len(path.name))
    for path in others:
        if game.difference_from(load_header(path, "model", formats)["game"]) is None:
            return path
    return default
