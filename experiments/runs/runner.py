"""Running the experiment that a config describes, and carrying on one that was stopped."""

from pathlib import Path
from typing import Any

from folkzoo.agents import make_agent
from folkzoo.agents.networks.model_file import find_model
from folkzoo.envs import InputError
from folkzoo.envs.system.atomic_files import locked

from ..arena.run import make_contest, run_arena
from ..config import Config
from ..reports.csv_tables import write_tables
from ..reports.progress import Report, silent
from .folder import RunFolder
from .sweep import run_sweep


def check(config: Config) -> None:
    """Build every agent that the config names, so that a bad spec fails before any work."""
    for each in [runs[0] for _, runs in config.sweep_points()] if config.sweep else [config]:
        game, train = each.game.make(), each.train
        if each.arena is not None:
            make_contest(game, each.arena, each.seed).agents()
        if train is not None:
            teachers = [train.teacher] if train.teacher else []
            for spec in (*each.evaluation.opponents, *train.opponents.baselines, *teachers):
                make_agent(spec, game)
            train.require_room_for(game)
            if train.device == "cuda":
                from folkzoo.agents.learning.algorithms.base import find_device  # it imports torch

                find_device(train.device)
            if train.init is not None:
                train.require_shape_of(find_model(train.init, game))


def run(config: Config, out: str | Path, report: Report = silent) -> dict[str, Any]:
    """Run an experiment in a new or empty folder, and return what `results.json` holds."""
    check(config)
    folder = RunFolder(Path(out))
    with folder.created(config):
        return _carry_out(config, folder, report)


def resume(path: str | Path, report: Report = silent) -> dict[str, Any]:
    """Carry on a stopped run. For a finished one, this only returns its results."""
    folder = RunFolder(Path(path))
    config = folder.config()
    with locked(folder.path):
        folder.require_unchanged(config)
        if folder.is_finished:
            return folder.read_json("results")
        return _carry_out(config, folder, report)


def run_arena_command(
    config: Config, out: Path | None, report: Report
) -> tuple[dict[str, Any], Path | None]:
    """An arena makes a folder only if asked to, or to keep its games when an agent fails."""
    assert config.arena is not None
    if out is not None or config.arena.records:
        check(config)
        out = out or RunFolder.fresh("arena").path
        return run(config, out, report), out
    contest = make_contest(config.game.make(), config.arena, config.seed)
    results = run_arena(contest, config.arena, config.compute, report=report)
    if results["failure"] and results["games"]:
        folder = RunFolder.fresh("arena")
        with folder.created(config):
            _store(results, folder)
    if results["failure"]:
        raise InputError(results["failure"])
    return results, None


def _store(results: dict[str, Any], folder: RunFolder) -> dict[str, Any]:
    """Write the result files. If an agent failed, raise once they are safe."""
    write_tables(results, folder.path)
    stored = folder.write_json("results", results)
    if results.get("failure"):
        kept = f"The {results['games']:,} finished games before it are kept in {folder.path}"
        raise InputError(f"{results['failure']}\n{kept}")
    return stored


def _carry_out(config: Config, folder: RunFolder, report: Report) -> dict[str, Any]:
    if config.sweep is not None:
        return _store(run_sweep(config, folder.path, _run_or_resume, report), folder)
    if config.arena is not None:
        contest = make_contest(config.game.make(), config.arena, config.seed)
        return _store(run_arena(contest, config.arena, config.compute, folder.path, report), folder)
    from .training import TrainingRun  # it imports torch

    return _store(TrainingRun(config, folder.path, report).finish(), folder)


def _run_or_resume(task: tuple[Config, Path]) -> dict[str, Any]:
    config, path = task
    return resume(path) if (path / "config.yaml").exists() else run(config, path)
