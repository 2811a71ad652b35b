"""A tuning: trials that search for good settings, and then the best few again on fresh seeds."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from folkzoo.envs.streams import root_key
from folkzoo.errors import InputError
from folkzoo.files import write_atomically
from folkzoo.loader import Loader

from ..arena.evaluation import contest_against
from ..arena.schedule import labels_for
from ..compute.mirror import TaskFolder, put_files
from ..compute.settings import make_workers
from ..compute.workers import Stopwatch, Workers
from ..config import Config
from ..config.yaml_text import dump_yaml
from ..measures import MEASURES, measures_in
from ..metrics import (
    Metric,
    against,
    curves_of,
    metrics_named,
    yardsticks_of,
)
from ..progress import Report
from ..results import (
    CurvePoint,
    Estimate,
    Finalist,
    RunResults,
    TrainingResults,
    Trial,
    TuningResults,
)
from .callbacks import Callback, Update
from .folder import RunFolder
from .pooling import mean_over_runs
from .search import Search
from .sweep import Attempt, attempt_runs, run_points

BEST = "best.yaml"
_PRUNED = "median at pruning"  # this point tells a pruned trial from one that the user ended
_PRUNED_FROM = 0.5  # of a trial's steps; before that, a high learning rate only looks bad
_FINISHED_BEFORE_PRUNING = 4
_SHARE_FOR_TIMING = 0.04

RunWith = Callable[..., RunResults]
"""A `RunOne` that also takes `callbacks`."""


class Tuning:
    """Building one checks the search space and the measure."""

    def __init__(self, config: Config, loader: Loader) -> None:
        assert config.train is not None and config.tune is not None
        self.config, self.train, self.tune, self.loader = config, config.train, config.tune, loader
        self.search, self.metric = Search(config, loader), _metric_of(config, loader)
        self.goes_by_curve = any(m.is_tuned_on_curve for m in MEASURES if m.key == self.metric.key)
        if self.goes_by_curve and not config.evaluation.curve_points:
            cause = f"the {self.metric.title} is tuned on its curve"
            raise InputError(f"{cause}: set evaluation.curve_points")

    def finish(
        self, folder: RunFolder, run_with: RunWith, callbacks: Sequence[Callback], report: Report
    ) -> TuningResults:
        """Go on from wherever it stands, write `best.yaml`, and return the results."""
        tune, folder = self.tune, RunFolder(folder.path.absolute())
        work = tune.trials * tune.trial_share
        share = work / (work + tune.finalists * tune.seeds)
        with make_workers(self.config.compute, self.loader, self.train.device) as workers:
            trials = self._run_trials(
                folder, run_with, callbacks, workers, lambda done, note: report(share * done, note)
            )
            chosen = {trial.number: trial for trial in self._best(trials)}
            seeds = [_seed(self.config, "finalist", number) for number in range(tune.seeds)]
            points = {
                number: (f"trial {number}", [self._at_full_length(trial, seed) for seed in seeds])
                for number, trial in chosen.items()
            }
            again = run_points(
                self.config,
                points,
                folder.path,
                self.loader,
                partial(run_with, callbacks=callbacks),
                workers,
                lambda done, note: report(share + (1 - share) * done, f"finalists: {note}"),
            )
        ranked = [
            (self._finalist(trial, [RunFolder(folder.path / run) for run in group.runs]), group)
            for trial, group in zip(chosen.values(), again.groups)
            if group.runs
        ]
        # A setting that fails on some seeds is no good, however well the others do.
        ranked.sort(key=lambda pair: (bool(pair[1].failed), self._badness(pair[0].mean)))
        best = self._at_full_length(chosen[ranked[0][0].trial], self.config.seed).resolved()
        del best["compute"]
        best["evaluation"] = self.config.resolved()["evaluation"]
        write_atomically(folder.path / BEST, dump_yaml(best))
        lost = [group for group in again.groups if not group.runs]
        return TuningResults(
            complete=True,
            game=again.game,
            unit=again.unit,
            groups=[*(group for _, group in ranked), *lost],
            measure=self.metric.title,
            measure_unit=self.metric.unit,
            lower_is_better=self.metric.lower_is_better,
            finalists=[finalist for finalist, _ in ranked],
            trials=trials,
        )

    def _run_trials(
        self,
        folder: RunFolder,
        run_with: RunWith,
        callbacks: Sequence[Callback],
        workers: Workers,
        report: Report,
    ) -> list[Trial]:
        trials, tune = folder.read_trials(), self.tune
        if not all(map(self.search.could_propose, trials)):
            raise InputError(f"the search space has changed since {folder.path} began: tune anew")
        left = [n for n in range(tune.trials) if n >= len(trials) or trials[n].state == "running"]
        seed, steps = _seed(self.config, "trial"), self.train.steps * tune.trial_share
        seconds = tune.seconds and tune.seconds * tune.trial_share
        under_way = deque[int]()

        def path_of(index: int) -> Path:
            return folder.path / "trials" / str(index + 1)

        def end(index: int, attempt: Attempt) -> None:
            trials[index] = self._ended(trials[index], attempt, RunFolder(path_of(index)))
            folder.write_trials(trials)
            done = sum(trial.state != "running" for trial in trials)
            report(done / tune.trials, f"{done} of {tune.trials} trials")

        def tasks() -> Iterator[Any]:
            for index in left:
                if index == len(trials):
                    if (new := self.search.propose(trials, self.metric.lower_is_better)) is None:
                        return
                    trials.append(new)
                    folder.write_trials(trials)
                try:
                    config = self._config_of(trials[index], seed, steps)
                except InputError as error:  # its values do not go together
                    end(index, Attempt(None, str(error)))
                    continue
                pruners = [_MedianPruner(self.metric, folder, list(trials))] if tune.prune else []
                run_one = partial(_run_trial, run_with, [*callbacks, *pruners], seconds)
                place = TaskFolder.of(path_of(index), folder.path / "run.json", workers.may_be_far)
                under_way.append(index)
                yield run_one, [config], place, self.loader

        # A trial is proposed only once a worker is free, so that it knows all that it can.
        workers.tasks_each = 1
        report(1 - len(left) / tune.trials, "")
        for attempt, files in attempt_runs(workers, tasks()):
            put_files(path_of(index := under_way.popleft()), files)
            if index == 0 and attempt.failure and not (attempt.has_diverged or attempt.was_killed):
                raise InputError(attempt.failure)  # the config itself is at fault
            end(index, attempt)
        return trials

    def _ended(self, trial: Trial, attempt: Attempt, folder: RunFolder) -> Trial:
        if not isinstance(results := attempt.results, TrainingResults):
            return trial.model_copy(update={"state": "failed", "cause": attempt.failure})
        target = folder.read_about().config["train"]["steps"]
        figures = {
            "state": "pruned" if _PRUNED in (results.added_curves or {}) else "finished",
            "value": self._figure(results).mean,
            "curve": [(point.steps / target, point.best.mean) for point in self._curve(results)],
            "steps": results.steps,
            "seconds": results.seconds,
        }
        return trial.model_copy(update=figures)

    def _best(self, trials: Sequence[Trial]) -> list[Trial]:
        """Short trials favour settings that learn fast, so then the first is always among them."""
        if not (ended := [trial for trial in trials if trial.state != "failed"]):
            raise InputError(f"every trial failed; the first: {trials[0].cause}")
        keeps_first = self.tune.trial_share < 1 and self.tune.finalists > 1

        def rank(trial: Trial) -> tuple[bool, bool, float]:
            is_kept = keeps_first and trial.number == 1
            return not is_kept, trial.state == "pruned", self._badness(trial.value or 0)

        distinct: dict[str, Trial] = {}
        for trial in sorted(ended, key=rank):
            distinct.setdefault(json.dumps(self._config_of(trial, 0, 10**9).resolved()), trial)
        return list(distinct.values())[: self.tune.finalists]

    def _finalist(self, trial: Trial, folders: Sequence[RunFolder]) -> Finalist:
        runs = [run for each in folders if isinstance(run := each.read_results(), TrainingResults)]
        return Finalist(
            trial=trial.number,
            settings=trial.settings
            | {"train.steps": folders[0].read_about().config["train"]["steps"]},
            seconds=sum(run.seconds for run in runs),
            **dict(mean_over_runs([self._figure(run) for run in runs])),
        )

    def _at_full_length(self, trial: Trial, seed: int) -> Config:
        if self.tune.seconds is None:
            return self._config_of(trial, seed, self.train.steps)
        return self._config_of(trial, seed, _round(trial.steps / trial.seconds * self.tune.seconds))

    def _config_of(self, trial: Trial, seed: int, steps: float) -> Config:
        settings = self.search.settings_of(trial.draws) | {"evaluation.snapshot_deals": 0}
        return _with_steps(self.search.config_with(settings | {"seed": seed}), steps)

    def _figure(self, results: TrainingResults) -> Estimate:
        if self.goes_by_curve:
            return self._curve(results)[-1]
        rows = {f"against/{row.opponent}": row.best for row in results.evaluation}
        return (rows | {m.key: each for m, each in yardsticks_of(results).items()})[self.metric.key]

    def _curve(self, results: TrainingResults) -> list[CurvePoint]:
        curves = curves_of(results, results.unit).items()
        return next((points for metric, points in curves if metric.key == self.metric.key), [])

    def _badness(self, figure: float) -> float:
        return figure if self.metric.lower_is_better else -figure


def _metric_of(config: Config, loader: Loader) -> Metric:
    assert config.tune is not None
    evaluation, game = config.evaluation, config.game.make(loader)
    unit = game.result_unit
    metrics = [measure.metric(evaluation, unit) for measure in measures_in(evaluation)]
    contests = (contest_against(game, each, each, 0, loader, "") for each in evaluation.opponents)
    names = [contest.names_of(contest.agents())[1] for contest in contests]
    metrics += [against(name, unit) for name in reversed(labels_for(names))]
    if not metrics:
        raise InputError("there is nothing to tune for: evaluation measures nothing")
    if config.tune.measure is None:
        return metrics[0]
    try:
        return metrics_named([config.tune.measure], metrics)[0]
    except InputError as error:
        raise InputError(f"tune.measure: {error}") from None


@dataclass(frozen=True)
class _MedianPruner:
    """The median stopping rule, as a callback."""

    metric: Metric
    folder: RunFolder
    trials: list[Trial]
    """As they were when its trial began, for a worker that cannot reach the folder."""

    def __call__(self, update: Update) -> bool:
        assert update.config.train is not None
        key, share = self.metric.key, update["steps"] / update.config.train.steps
        if key not in update or share < _PRUNED_FROM:
            return False
        trials = self.folder.read_trials() or self.trials
        curves = [np.transpose(trial.curve) for trial in trials if trial.state == "finished"]
        if len(curves) < _FINISHED_BEFORE_PRUNING:
            return False
        figure = update.get(key.replace("against/", "adjusted/", 1), update[key])
        median = float(np.median([np.interp(share, shares, values) for shares, values in curves]))
        is_behind = figure > median if self.metric.lower_is_better else figure < median
        if is_behind:
            update.add_point(_PRUNED, median)
        return is_behind


def _run_trial(
    run_with: RunWith,
    callbacks: Sequence[Callback],
    seconds: float | None,
    config: Config,
    folder: RunFolder,
    loader: Loader,
) -> RunResults:
    """With `seconds`, the steps are set where it runs. A trial that has begun keeps its own."""
    if seconds is not None and folder.has_begun:
        config = _with_steps(config, folder.read_about().config["train"]["steps"])
    elif seconds is not None:
        rate = _steps_per_second(config, loader, _SHARE_FOR_TIMING * seconds)
        config = _with_steps(config, _round(rate * seconds))
    return run_with(config, folder, loader, callbacks=callbacks)


def _steps_per_second(config: Config, loader: Loader, seconds: float) -> float:
    from folkzoo.agents.learning.trainer import Trainer  # it imports torch

    assert config.train is not None
    no_warm_start = {"warm_start_steps": 0, "teacher": None}
    changes = no_warm_start if config.train.warm_start_steps else {}
    endless = config.train.model_copy(update=changes | {"steps": 10**15})
    game, threads = config.game.make(loader), config.compute.threads or 1
    trainer = Trainer(game, endless, config.seed, threads, loader=loader)
    trainer.update()  # the first is unlike the rest
    first, stopwatch = trainer.steps, Stopwatch(Workers())
    while trainer.steps == first or stopwatch.seconds < seconds:
        trainer.update()
    return (trainer.steps - first) / stopwatch.seconds


def _with_steps(config: Config, steps: float) -> Config:
    """A warm start keeps its share of them."""
    assert config.train is not None
    whole = max(round(steps), 2 if config.train.warm_start_steps else 1)
    warm = config.train.warm_start_steps and max(
        config.train.warm_start_steps * whole // config.train.steps, 1
    )
    train = config.train.model_copy(update={"steps": whole, "warm_start_steps": warm})
    return config.model_copy(update={"train": train})


def _round(steps: float) -> float:
    return float(f"{steps:.2g}")


def _seed(config: Config, *purpose: Any) -> int:
    """Far from the small seeds that people choose, so that theirs stay fresh."""
    return 10**8 + root_key(config.seed, "tuning", *purpose) % (9 * 10**8)
