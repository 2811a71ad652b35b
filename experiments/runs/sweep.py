"""A sweep: one run for each seed at each point of a grid, summed up over the seeds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from folkzoo.errors import DivergedError, InputError
from folkzoo.files import FolderInUseError, discard, write_atomically
from folkzoo.loader import Loader

from ..compute.mirror import Files, TaskFolder, files_in, put_files
from ..compute.settings import make_workers
from ..compute.workers import MAX_RETRIES, RemoteWorkers, Workers
from ..config import Config
from ..progress import Report
from ..results import FailedRun, RunResults, SeedGroup, SweepResults
from .folder import RunFolder
from .pooling import SingleResults, over_seeds
from .resuming import changed_keys, work_done
from .stored import StoredRun, stages_of

RunOne = Callable[[Config, RunFolder, Loader], RunResults]
"""Starts a run in a folder, carries it on there, or returns what it has finished."""
Task = tuple[RunOne, list[Config], TaskFolder, Loader]
Points = Mapping[int, tuple[str, Sequence[Config]]]
"""By its number, each point's name and a config for each seed."""


class Attempt(NamedTuple):
    results: RunResults | None
    failure: str = ""
    has_diverged: bool = False
    """That is a finding, which another try would only repeat."""
    was_killed: bool = False


def run_sweep(
    config: Config, folder: Path, loader: Loader, run_one: RunOne, report: Report
) -> SweepResults:
    points = dict(enumerate(config.sweep_points(), 1))
    devices = {run.train.device for _, runs in points.values() for run in runs if run.train}
    with make_workers(config.compute, loader, max(devices - {"cpu"}, default="cpu")) as workers:
        return run_points(config, points, folder.absolute(), loader, run_one, workers, report)


def run_points(
    config: Config,
    points: Points,
    folder: Path,
    loader: Loader,
    run_one: RunOne,
    workers: Workers,
    report: Report,
) -> SweepResults:
    """Finish each run in `folder/runs`, and sum up each point over its seeds."""
    by_point = {
        name: _as_begun([(run, folder / "runs" / f"{number}-seed{run.seed}") for run in runs])
        for number, (name, runs) in points.items()
    }
    places = [place for own in by_point.values() for place in own]
    attempts: dict[Path, Attempt] = {}
    stages = {path: list(stages_of(RunFolder(path))) for _, path in places}
    for run, path in places:
        for stage in stages[path]:
            if stage.results.complete and not changed_keys(stage.about.config, run.resolved()):
                attempts[path] = Attempt(stage.results)
    left = {path: _legs(run, path, stages) for run, path in places if path not in attempts}
    tasks = (
        (run_one, legs, TaskFolder.of(path, folder / "run.json", workers.may_be_far), loader)
        for path, legs in left.items()
    )
    report(len(attempts) / len(places), f"{len(attempts)} of {len(places)} runs")
    for path, (attempt, files) in zip(left, attempt_runs(workers, tasks)):
        put_files(path, files)
        attempts[path] = attempt
        report(len(attempts) / len(places), f"{len(attempts)} of {len(places)} runs")
    faults = [each.failure for each in attempts.values() if each.failure and not each.has_diverged]
    if not (finished := [each.results for each in attempts.values() if each.results]):
        raise InputError(f"every run failed; the first: {attempts[places[0][1]].failure}")
    return SweepResults(
        complete=not faults,
        failure=faults[0] if faults else None,
        game=str(config.game.make(loader)),
        unit=finished[0].unit,
        groups=[_group(name, own, attempts) for name, own in by_point.items()],
    )


def _as_begun(places: list[tuple[Config, Path]]) -> list[tuple[Config, Path]]:
    """One point's runs keep the defaults that it began with, which a later release may change."""
    begun = [RunFolder(path) for _, path in places if RunFolder(path).has_begun]
    if not begun or (train := places[0][0].train) is None:
        return places
    stored = begun[0].read_about().config["train"]
    changed = {
        key: stored[key]
        for key, value in train
        if key not in train.model_fields_set
        and isinstance(value, int | float | str)
        and stored.get(key, value) != value
    }
    train = train.model_copy(update=changed)
    return [(run.model_copy(update={"train": train}), path) for run, path in places]


def _legs(run: Config, path: Path, stages: Mapping[Path, list[StoredRun]]) -> list[Config]:
    """The run at each target that its fellow seeds finished on their way, and then at its own.

    The learning rate falls to 0 at each target, so only runs that stop alike are equal seeds.
    """
    if run.train is None:
        return [run]
    folder = RunFolder(path)
    point = f"{path.name.partition('-')[0]}-seed*"
    finished = (stage for fellow in stages if fellow.match(point) for stage in stages[fellow])
    targets = {stage.about.config["train"]["steps"] for stage in finished}
    own = folder.read_about().config["train"]["steps"] if folder.has_begun else None
    done = work_done(folder, "train.steps")
    ahead = sorted(at for at in targets if at < run.train.steps and (at > done or at == own))
    trainings = [run.train.model_copy(update={"steps": at}) for at in ahead]
    return [*(run.model_copy(update={"train": each}) for each in trainings), run]


def attempt_runs(workers: Workers, tasks: Iterable[Task]) -> Iterator[tuple[Attempt, Files]]:
    """Each run's attempt, in order. One whose process keeps being killed fails alone."""
    attempt = _attempt if isinstance(workers, RemoteWorkers) else _attempt_here
    return workers.map(attempt, tasks, lambda lost: (Attempt(None, str(lost), was_killed=True), {}))


def _attempt(task: Task) -> tuple[Attempt, Files]:
    """One run, through each of its `_legs`. A failure is returned."""
    run_one, legs, folder, loader = task
    with folder.entered() as path:
        try:
            for config in legs:
                attempt = Attempt(run_one(config, RunFolder(path, folder.path), loader))
        except FolderInUseError:
            raise
        except InputError as error:
            cause = str(error).replace(str(path), str(folder.path))
            attempt = Attempt(None, cause, isinstance(error, DivergedError))
        return attempt, {} if path == folder.path else files_in(path)


def _attempt_here(task: Task) -> tuple[Attempt, Files]:
    """Without workers a kill ends the command, so a file beside the run counts its starts.

    It notes the work that was saved at each, and only a kill leaves it there.
    """
    folder = RunFolder(task[2].path)
    log = folder.path.with_name(f".{folder.path.name}.starts")
    done = str(max(work_done(folder, key) for key in ("train.steps", "arena.deals")))
    starts = log.read_text().split() if log.exists() else []
    try:
        if starts.count(done) >= MAX_RETRIES:
            cause = f"its process died {MAX_RETRIES} times without saving more work"
            return Attempt(None, cause, was_killed=True), {}
        log.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(log, " ".join([*starts, done]))
        return _attempt(task)
    finally:
        discard(log)


def _group(
    name: str, places: Sequence[tuple[Config, Path]], attempts: dict[Path, Attempt]
) -> SeedGroup:
    finished, failed = {}, []
    for run, path in places:
        results, cause, *_ = attempts[path]
        if isinstance(results, SingleResults):
            finished[f"runs/{path.name}"] = results
        else:
            failed.append(FailedRun(seed=run.seed, run=f"runs/{path.name}", cause=cause))
    return over_seeds(name, finished).model_copy(update={"failed": failed or None})
