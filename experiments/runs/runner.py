"""Running the experiment that a config describes, and carrying on one that was stopped."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from folkzoo.agents.registry import load_agent
from folkzoo.agents.search.defaults import luck_judge
from folkzoo.envs.contract import retrace
from folkzoo.errors import InputError
from folkzoo.files import for_shell, locked, user_path
from folkzoo.loader import Loader
from folkzoo.signals import raising_interrupts
from folkzoo.user_code import require_no_import_under_way

from ..arena.run import make_contest, run_arena
from ..compute.ray_workers import gpus_for
from ..config import Config
from ..config.loading import ConfigLike, Overrides, load_for_tuning, load_with, parse_overrides
from ..measures import measures_in
from ..progress import Report, silent
from ..results import ArenaResults, RunResults, SweepResults
from ..tables import write_csv, write_tables
from .callbacks import Callback, checked_callbacks
from .folder import RunFolder
from .resuming import (
    EXTENDABLE,
    changed_keys,
    is_as_finished,
    record_changes,
    require_no_sweep_member,
    stored_config,
)
from .stored import StoredRun
from .sweep import run_sweep
from .tidy import tidy_rows
from .tuning import Tuning

_SECONDS_WORTH_KEEPING = 10


def run(
    config: ConfigLike,
    out: str | Path,
    report: Report = silent,
    *,
    callbacks: Iterable[Callback] = (),
) -> dict[str, Any]:
    """Run an experiment in the new or empty folder `out`, and return what `results.json` holds.

    `config` is a `Config`, or anything that `load_config` takes. `report` is called now and then
    with the share that is done and a short note. Each of the `callbacks` is given an `Update` after
    every update of training. Returning `True` ends the run, with its model and its results.
    """
    require_no_import_under_way()
    loader, folder = Loader(), RunFolder(user_path(out))
    config = load_with(loader, config)
    callbacks = checked_callbacks(callbacks, config)
    check(config, loader)
    start(config, folder, loader, report, callbacks)
    return folder.read_json("results")


def resume(
    path: str | Path,
    report: Report = silent,
    *,
    overrides: Overrides = (),
    changed_code: bool = False,
    callbacks: Iterable[Callback] = (),
) -> dict[str, Any]:
    """Carry on a stopped run or extend a finished one, and return its results.

    `overrides` are as for `load_config`. They can set `train.steps`, `arena.deals`, `sweep.seeds`
    or `tune.trials` to anything that includes the work done, change `compute`, or give again an
    opaque object, such as an instance. They can also say where a model, a table or a source file
    has moved to. If one of those has changed since, the run carries on only with `changed_code`.
    A run does not store its `callbacks`, so give them again.
    """
    require_no_import_under_way()
    if not callable(report):
        raise InputError(f"the second argument of resume is report; write overrides={report!r}")
    loader, folder = Loader(), RunFolder(user_path(path))
    folder.require_run()
    loader.accepts_changes = changed_code
    given = {".".join(keys) for keys, _, _ in parse_overrides(overrides)}
    if given or not is_as_finished(folder):
        asked = [key for key in EXTENDABLE if key in given or key.partition(".")[0] in given]
        require_no_sweep_member(folder, asked)
        config = stored_config(folder, loader, overrides)
        callbacks = checked_callbacks(callbacks, config)
        _carry_on(config, folder, loader, report, asked, changed_code, callbacks)
    return folder.read_json("results")


def tune(
    config: ConfigLike,
    out: str | Path,
    overrides: Overrides = (),
    *,
    trials: int | None = None,
    report: Report = silent,
) -> dict[str, Any]:
    """Search for good settings of a training run, write `best.yaml`, and return the results.

    `config` and `overrides` are as for `load_config`. A key of `train` that the overrides set is
    not searched. If `out` holds this same tuning, that is carried on, also to more `trials`.
    """
    require_no_import_under_way()
    loader, folder = Loader(), RunFolder(user_path(out))
    config = load_for_tuning(loader, config, overrides, trials)
    stored = folder.read_about().config if folder.has_begun else {}
    if "tune" not in stored:
        check(config, loader)
        start(config, folder, loader, report)
    elif others := sorted(changed_keys(stored, config.resolved()).keys() - {"tune.trials"}):
        raise InputError(
            f"{folder.path} holds a tuning with another {others[0]}: choose another --out, or "
            f"carry that one on with `folkzoo resume {for_shell(folder.path)}`"
        )
    else:
        _carry_on(config, folder, loader, report, ["tune.trials"], False, ())
    return folder.read_json("results")


def check(config: Config, loader: Loader, *, is_resumed: bool = False) -> None:
    """Build every agent and part that the config names, so that a bad spec fails at once."""
    if config.tune is not None:
        Tuning(config, loader)
    for each in [runs[0] for _, runs in config.sweep_points()] if config.sweep else [config]:
        game, train = each.game.make(loader), each.train
        if each.arena is not None:
            make_contest(game, each.arena, each.seed, loader)
        if train is None:
            continue
        teachers = [train.teacher] if train.teacher else []
        for spec in (*each.evaluation.opponents, *train.opponents.baselines, *teachers):
            load_agent(spec, game, loader)
        for measure in measures_in(each.evaluation):
            measure.check(each.evaluation, game, loader)
        needs_history = each.evaluation.exploitability and train.opponents.weighting == "psro"
        if needs_history and game.has_teams:
            raise InputError(
                "PSRO's mixture has no NashConv in a game with teams, whose partners draw together"
            )
        if needs_history and not retrace.supports(game.dtype):
            raise InputError(
                f"the NashConv of PSRO's mixture needs a seat's earlier moves, and {game.name} "
                "registers no rule for retrace"
            )
        may_adjust = each.evaluation.adjust is not False
        if may_adjust and (judge := luck_judge(game, each.evaluation.table)):
            load_agent(judge, game, loader)

        from .training import try_out  # it imports torch

        trains_elsewhere = (config.sweep or config.tune) and config.compute.backend == "ray"
        if trains_elsewhere:
            gpus_for(train.device, {"GPU": 1})  # whether the cluster has one is seen as it starts
            train = train.model_copy(update={"device": "cpu"})
        try_out(game, train, loader, loads_init=not is_resumed)


def start(
    config: Config,
    folder: RunFolder,
    loader: Loader,
    report: Report,
    callbacks: Sequence[Callback] = (),
) -> RunResults:
    """Run a config that has been checked, in a new folder."""
    with _resumable(folder), folder.created(config, loader):
        return _run_job(config, folder, loader, report, callbacks)


def run_arena_command(
    config: Config, out: Path | None, loader: Loader, report: Report
) -> tuple[ArenaResults, RunFolder | None]:
    """An arena makes a folder only if asked to, or to keep its games when it cannot finish."""
    assert config.arena is not None
    contest = make_contest(config.game.make(loader), config.arena, config.seed, loader)
    if out is not None or config.arena.records:
        folder = RunFolder(out) if out else RunFolder.fresh("arena")
        stored = start(config, folder, loader, report)
        assert isinstance(stored, ArenaResults)
        return stored, folder

    def save_if_long(save: Callable[[Path], None]) -> None:
        if time.monotonic() - started > _SECONDS_WORTH_KEEPING:
            folder = RunFolder.fresh("arena")
            with _resumable(folder), folder.created(config, loader):
                save(folder.path)
                raise KeyboardInterrupt

    started = time.monotonic()
    results = run_arena(contest, config.arena, config.compute, report=report, on_stop=save_if_long)
    if results.failure and results.games:
        folder = RunFolder.fresh("arena")
        with folder.created(config, loader):
            _store(results, folder)
    if results.failure:
        raise InputError(results.failure)
    return results, None


@contextmanager
def _resumable(folder: RunFolder) -> Iterator[None]:
    try:
        with raising_interrupts():
            yield
    except KeyboardInterrupt as interrupt:
        if (folder.path / "config.yaml").exists():
            # It replaces that of a run within a sweep.
            interrupt.__notes__ = [f"To carry on: folkzoo resume {for_shell(folder.path)}"]
        raise


def _carry_on(
    config: Config,
    folder: RunFolder,
    loader: Loader,
    report: Report,
    asked: Collection[str],
    changed_code: bool,
    callbacks: Sequence[Callback],
) -> RunResults:
    """Go on in a folder that has begun. `asked` has the targets that may have moved."""
    with _resumable(folder), locked(folder.path):
        if asked or not folder.is_finished:
            check(config, loader, is_resumed=folder.has_begun)
        record_changes(folder, config, loader, asked, changed_code)
        if folder.is_finished:
            return folder.read_results()
        return _run_job(config, folder, loader, report, callbacks)


def _run_job(
    config: Config, folder: RunFolder, loader: Loader, report: Report, callbacks: Sequence[Callback]
) -> RunResults:
    """Hand the config to the code for its kind of experiment, and store the results."""
    results: RunResults
    if config.sweep is not None:
        run_one = partial(_start_or_carry_on, callbacks=callbacks)
        results = run_sweep(config, folder.path, loader, run_one, report)
        sweep = StoredRun(folder.path, folder.read_about(), results)
        write_csv(folder.path / "runs.csv", tidy_rows([sweep]))
    elif config.tune is not None:
        results = Tuning(config, loader).finish(folder, _start_or_carry_on, callbacks, report)
    elif config.arena is not None:
        contest = make_contest(config.game.make(loader), config.arena, config.seed, loader)
        results = run_arena(contest, config.arena, config.compute, folder.path, report)
    else:
        from .training import TrainingRun  # it imports torch

        results = TrainingRun(config, folder, loader, report, callbacks).finish()
    _store(results, folder)
    return results


def _store(results: RunResults, folder: RunFolder) -> None:
    """Write the result files. If an agent or a run failed, raise once they are safe."""
    write_tables(results, folder.path)
    folder.write_json("results", results.to_dict())
    if isinstance(results, SweepResults) and results.failure:
        raise InputError(f"{results.failure}\nThe other runs are kept in {folder.path}")
    if isinstance(results, ArenaResults) and results.failure:
        done = f"The {results.games:,} finished games before it"
        raise InputError(f"{results.failure}\n{done} are kept in {folder.path}")


def _start_or_carry_on(
    config: Config, folder: RunFolder, loader: Loader, callbacks: Sequence[Callback] = ()
) -> RunResults:
    """For a run of a sweep or a tuning, which has been through the checks for all of its runs."""
    if not (folder.path / "config.yaml").exists():
        return start(config, folder, loader, silent, callbacks)
    return _carry_on(
        config, folder, loader, silent, EXTENDABLE, changed_code=True, callbacks=callbacks
    )
