"""A training run: the updates, checkpoints and learning curve, and then the model and results."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from folkzoo.agents.learning import checkpoint
from folkzoo.agents.learning.checkpoint import Checkpoint
from folkzoo.agents.learning.settings import TrainSettings
from folkzoo.agents.learning.trainer import Trainer
from folkzoo.agents.networks.model_file import FILE_NAME, save_model, snapshot_file
from folkzoo.envs.game import AnyGame
from folkzoo.errors import DivergedError, InputError
from folkzoo.formats import load_tensors
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores
from folkzoo.signals import noting_interrupts

from .. import migrations
from ..arena.evaluation import rate_snapshots
from ..charts import learning_curves, save_chart
from ..compute.settings import make_workers
from ..compute.workers import RemoteWorkers, Stopwatch, Workers
from ..config import Config
from ..measures import Exam, Finding, Measure, measures_in
from ..progress import Report
from ..results import (
    CurvePoint,
    Curves,
    Estimate,
    MixtureWeight,
    TrainingResults,
)
from .callbacks import Callback, Update, call_all
from .folder import RunFolder
from .metrics_log import MetricsLog
from .stored import stages_of


def try_out(game: AnyGame, train: TrainSettings, loader: Loader, *, loads_init: bool) -> None:
    """Build a trainer and drop it, so that a bad part is refused before a folder is made."""
    trainer = Trainer(game, train, loader=loader)
    Checkpoint(Path(checkpoint.FILE_NAME), trainer)
    if loads_init:
        trainer.start()


class _Progress(Curves):
    """What a checkpoint keeps beside the trainer."""

    model_config = ConfigDict(frozen=False)

    seconds: float = 0.0
    totals: dict[str, int | float] = Field(default_factory=dict)
    """`cpu_seconds`, `moves` and `tried_moves`, unless an earlier release began the run."""
    standing: str = ""
    """The latest point of the curve, in words."""
    ended_short_of: int | None = None
    """If a callback has ended the run: its `train.steps` then. Another target lets it go on."""
    games_device: str = "cpu"
    why_games_on_cpu: str | None = None
    """These two are of the latest update."""
    measures_its_model: bool = False
    """False for a run that an earlier release began, whose curves must go on as they were.

    It measured PSRO's last network, and the NashConv of any policy as that mixes.
    """


class TrainingRun:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        loader: Loader,
        report: Report,
        callbacks: Sequence[Callback],
    ) -> None:
        self.callbacks = callbacks
        self.config, self.folder, self.loader, self.report = config, folder, loader, report
        self.game = config.game.make(loader)
        threads = config.compute.threads or usable_cores()
        self.trainer = Trainer(self.game, config.train, config.seed, threads, loader=loader)
        self.is_extension = any(stages_of(folder))
        self.checkpoint = Checkpoint(folder.path / checkpoint.FILE_NAME, self.trainer)
        totals = {"cpu_seconds": 0.0, "moves": 0, "tried_moves": 0}
        self.progress = _Progress(curve=[], totals=totals, measures_its_model=True)
        self.measures = measures_in(config.evaluation)
        self._exact: dict[tuple[str, int], Finding] = {}
        if self.checkpoint.path.exists():
            stored = load_tensors(self.checkpoint.path, "checkpoint", checkpoint.FORMAT_VERSION)
            stored = migrations.upgraded_checkpoint(*stored)
            notes = self.checkpoint.restore(*stored, may_lose_state=loader.accepts_changes)
            self.progress = _Progress.model_validate(notes)

    def finish(self) -> TrainingResults:
        """Train from wherever the run stands, and return its results."""
        compute, trainer = self.config.compute, self.trainer
        with (
            make_workers(compute, self.loader) if compute.is_chosen else Workers() as workers,
            closing(MetricsLog(self.folder.path, trainer.updates, trainer.steps)) as log,
        ):
            try:
                self._train(workers, log)
            except DivergedError as error:
                last = self.checkpoint.path
                raise DivergedError(f"{error}. The last good state is {last}") from None
        self.report(1, "evaluating")
        self._add_curve_point()  # for a run that was cut short at the steps that it had done
        self._save_snapshots()
        self._save_model()
        results = self._results()
        chart = learning_curves({"": results}, results.unit)
        save_chart(chart, self.folder.path / "learning_curve.png")
        return results

    def _train(self, workers: Workers, log: MetricsLog) -> None:
        trainer, saved_at = self.trainer, time.monotonic()
        first = trainer.updates
        with noting_interrupts(can_drop=lambda: trainer.updates == first) as interrupted:
            trainer.start()
            if not self.checkpoint.path.exists():
                self._save()
            while not self._is_done:
                stopwatch, steps = Stopwatch(workers), trainer.steps
                if isinstance(workers, RemoteWorkers):
                    metrics = trainer.update(stopwatch.map, workers.count)
                else:
                    metrics = trainer.update()
                self.progress.games_device = str(trainer.games_device or "cpu")
                self.progress.why_games_on_cpu = trainer.why_games_on_cpu
                metrics |= self._add_costs(stopwatch, trainer.steps - steps)
                self.checkpoint.after_update()
                self._log(metrics | self._add_curve_point(), log)
                self.report(trainer.progress, self.progress.standing)
                is_due = time.monotonic() - saved_at >= trainer.settings.checkpoint_seconds
                is_stopping = interrupted.is_set()
                if is_due or is_stopping or self._is_done:
                    self._save()
                    saved_at = time.monotonic()
                if is_stopping:
                    break

    def _add_costs(self, stopwatch: Stopwatch, steps: int) -> dict[str, float]:
        """Add what the latest update took, and return the totals."""
        progress, moves = self.progress, self.trainer.latest_moves
        latest = {
            "cpu_seconds": stopwatch.cpu_seconds,
            "moves": steps + moves.played + moves.tried,
            "tried_moves": moves.tried,
        }
        progress.seconds += stopwatch.seconds
        progress.totals = {name: total + latest[name] for name, total in progress.totals.items()}
        return {"seconds": progress.seconds, **progress.totals}

    @property
    def _is_done(self) -> bool:
        trainer = self.trainer
        return trainer.progress >= 1 or self.progress.ended_short_of == trainer.settings.steps

    def _log(self, metrics: dict[str, float], log: MetricsLog) -> None:
        """Show the callbacks an update's metrics, and write them with what those have added."""
        trainer = self.trainer
        try:
            ends, points = call_all(self.callbacks, Update(metrics, self.config, trainer))
        except InputError as error:
            log.write(metrics)
            self._save()
            raise InputError(
                f"{error}\nThe run is saved in {self.folder.path}"
            ) from error.__cause__
        for name, value in points.items():
            self._extend_curve(name, Estimate(mean=value, ci95=[value, value]))
        if ends and trainer.progress < 1:
            self.progress.ended_short_of = trainer.settings.steps
        log.write(metrics | points | self._add_curve_point())

    def _save(self) -> None:
        """A finished model stays in place until the extension that replaces it has finished."""
        self.checkpoint.save(self.progress.to_dict())
        if not self.is_extension:
            self._save_model()

    def _save_model(self) -> None:
        trainer, path = self.trainer, self.folder.path / FILE_NAME
        # No times, so that equal runs give equal files.
        about = {"config": self.config.resolved(), "steps": trainer.steps}
        about |= {"threads": trainer.threads, "device": str(trainer.algorithm.device)}
        model = trainer.model()
        if not self.progress.measures_its_model:
            model = replace(model, mixture=())
        save_model(model, path, self.game, about)

    def _save_snapshots(self) -> None:
        trainer, folder = self.trainer, self.folder
        models = {snapshot.steps: snapshot.model for snapshot in trainer.league.snapshots}
        snapshot_file(folder.path, 0).parent.mkdir(exist_ok=True)
        for steps, model in (models | {trainer.steps: trainer.algorithm.model()}).items():
            save_model(model, snapshot_file(folder.path, steps), self.game)

    def _extend_curve(self, name: str, figure: Estimate) -> CurvePoint:
        point, curves = CurvePoint(steps=self.trainer.steps, **dict(figure)), self.progress.by_name
        if name in curves:
            curves[name].append(point)
        else:
            self.progress = self.progress.with_curves(curves | {name: [point]})
        return point

    def _add_curve_point(self) -> dict[str, float]:
        """Measure the agent if that is due, and return the metrics for the log."""
        if not self._is_point_due():
            return {}
        exam, steps = self._exam("curve"), self.trainer.steps
        rows = exam.against_opponents()
        self.progress.curve += [
            CurvePoint(steps=steps, opponent=row.opponent, **row.figures()) for row in rows
        ]
        standing = [f"{row.opponent} {row.mean:+.2f}" for row in rows]
        metrics = {f"against/{row.opponent}": row.mean for row in rows}
        metrics |= {f"adjusted/{row.opponent}": row.adjusted.mean for row in rows if row.adjusted}
        for measure in self.measures:
            figure = self._take(measure, exam).figure
            point = self._extend_curve(measure.curve_field or measure.key, figure)
            metrics[measure.key] = point.best.mean
            standing.append(f"{measure.key} {point.best.mean:.3g}")
        self.progress.standing = "  ".join(standing)
        return metrics

    def _is_point_due(self) -> bool:
        points, steps = self.config.evaluation.curve_points, self.trainer.steps

        def interval(steps: int) -> int:
            return int(steps / self.trainer.settings.steps * points)

        others = self.progress.by_name
        curves = [self.progress.curve, *(others.get(m.curve_field or m.key) for m in self.measures)]
        last = max((curve[-1].steps for curve in curves if curve), default=None)
        if not points or last == steps:
            return False
        return last is None or interval(steps) > interval(last) or self._is_done

    def _exam(self, purpose: Literal["curve", "results"]) -> Exam:
        trainer, is_as_it_plays = self.trainer, self.progress.measures_its_model
        agent = exploited = trainer.agent(mixture=is_as_it_plays)
        is_greedy = trainer.algorithm.kind == "policy" and not trainer.settings.play_temperature
        if is_greedy and not is_as_it_plays:
            exploited = trainer.agent(mixture=False, temperature=1)
        evaluation, seed = self.config.evaluation, self.config.seed
        return Exam(agent, exploited, purpose, evaluation, seed, trainer.threads, self.loader)

    def _take(self, measure: Measure, exam: Exam) -> Finding:
        occasion = measure.key, self.trainer.steps
        found = self._exact.get(occasion) or measure.take(exam)
        if found.is_exact:
            self._exact[occasion] = found
        return found

    def _results(self) -> TrainingResults:
        trainer, evaluation, league = self.trainer, self.config.evaluation, self.trainer.league
        exam, unit = self._exam("results"), self.game.result_unit
        fields: dict[str, Any] = {**self.progress.totals}
        for measure in self.measures:
            found = self._take(measure, exam)
            if found.fields is None:
                final = measure.metric(evaluation, unit).yardstick(found.figure)
                fields.setdefault("added_measures", {})[measure.key] = final
            else:
                fields |= found.fields
        if league.settings.weighting == "psro":
            weights = zip(league.snapshots, league.meta_strategy().round(6).tolist())
            fields["psro"] = [MixtureWeight(steps=each.steps, weight=w) for each, w in weights]
        return TrainingResults(
            game=str(self.game),
            unit=unit,
            seed=self.config.seed,
            steps=trainer.steps,
            threads=trainer.threads,
            device=str(trainer.algorithm.device),
            games_device=self.progress.games_device,
            why_games_on_cpu=self.progress.why_games_on_cpu,
            transferred_from=trainer.transferred_from,
            seconds=self.progress.seconds,
            evaluation=exam.against_opponents(),
            curve=self.progress.curve,
            ended_by_callback=trainer.progress < 1 or None,
            snapshots=rate_snapshots(trainer, evaluation.snapshot_deals),
            **fields,
        ).with_curves(self.progress.by_name)
