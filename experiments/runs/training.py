"""A training run: the updates, checkpoints and learning curve, and then the model and results."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pydantic import ConfigDict, Field

from folkzoo.agents import Agent
from folkzoo.agents.learning import checkpoint
from folkzoo.agents.learning.checkpoint import Checkpoint
from folkzoo.agents.learning.settings import TrainSettings
from folkzoo.agents.learning.trainer import Trainer
from folkzoo.agents.networks.model_file import FILE_NAME, save_model, snapshot_file
from folkzoo.agents.search.defaults import luck_judge
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key
from folkzoo.errors import DivergedError, InputError
from folkzoo.formats import load_tensors
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores
from folkzoo.signals import noting_interrupts
from folkzoo.specs import Spec

from .. import migrations
from ..analysis.grading import benchmark_for, grade, split_positions
from ..arena.contest import Contest
from ..arena.evaluation import contest_against, evaluate, measure_margin, rate_snapshots
from ..arena.settings import adjusts
from ..charts import learning_curves, save_chart
from ..compute.settings import make_workers
from ..compute.workers import Stopwatch, Workers
from ..config import Config
from ..exploit.measure import curve_label, nash_conv_in_training
from ..progress import Report
from ..results import (
    CURVES,
    CurvePoint,
    Evaluation,
    Grade,
    Margin,
    MixtureWeight,
    NashConv,
    Result,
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


class _Progress(Result):
    """What a checkpoint keeps beside the trainer."""

    model_config = ConfigDict(frozen=False)

    seconds: float = 0.0
    standing: str = ""
    """The latest point of the curve, in words."""
    curve: list[CurvePoint] = Field(default_factory=list)
    margin_curve: list[CurvePoint] = Field(default_factory=list)
    grade_curve: list[CurvePoint] = Field(default_factory=list)
    nash_conv_curve: list[CurvePoint] = Field(default_factory=list)
    added_curves: dict[str, list[CurvePoint]] = Field(default_factory=dict)
    ended_short_of: int | None = None
    """If a callback has ended the run: its `train.steps` then. Another target lets it go on."""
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
        self.progress = _Progress(measures_its_model=True)
        self._exact_by_steps: dict[int, NashConv] = {}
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
        trainer, progress, saved_at = self.trainer, self.progress, time.monotonic()
        first = trainer.updates
        with noting_interrupts(can_drop=lambda: trainer.updates == first) as interrupted:
            trainer.start()
            if not self.checkpoint.path.exists():
                self._save()
            while not self._is_done:
                stopwatch = Stopwatch(workers)
                metrics = trainer.update(stopwatch.map, workers.count)
                progress.seconds += stopwatch.seconds
                self.checkpoint.after_update()
                self._log({**metrics, "seconds": progress.seconds, **self._add_curve_point()}, log)
                self.report(trainer.progress, progress.standing)
                is_due = time.monotonic() - saved_at >= trainer.settings.checkpoint_seconds
                is_stopping = interrupted.is_set()
                if is_due or is_stopping or self._is_done:
                    self._save()
                    saved_at = time.monotonic()
                if is_stopping:
                    break

    @property
    def _is_done(self) -> bool:
        trainer = self.trainer
        return trainer.progress >= 1 or self.progress.ended_short_of == trainer.settings.steps

    def _log(self, metrics: dict[str, float], log: MetricsLog) -> None:
        """Show the callbacks an update's metrics, and write them with what those have added."""
        trainer, progress = self.trainer, self.progress
        try:
            ends, points = call_all(self.callbacks, Update(metrics, self.config, trainer))
        except InputError as error:
            log.write(metrics)
            self._save()
            raise InputError(
                f"{error}\nThe run is saved in {self.folder.path}"
            ) from error.__cause__
        for name, value in points.items():
            point = CurvePoint(steps=trainer.steps, mean=value, ci95=[value, value])
            progress.added_curves.setdefault(name, []).append(point)
        if ends and trainer.progress < 1:
            progress.ended_short_of = trainer.settings.steps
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

    def _add_curve_point(self) -> dict[str, float]:
        """Measure the agent if that is due, and return the metrics for the log."""
        evaluation, progress, steps = self.config.evaluation, self.progress, self.trainer.steps

        def interval(steps: int) -> int:
            return int(steps / self.trainer.settings.steps * evaluation.curve_points)

        last = max((p.steps for name in CURVES for p in getattr(progress, name)), default=None)
        is_due = last is None or interval(steps) > interval(last) or self._is_done
        if not is_due or last == steps or not evaluation.curve_points:
            return {}
        rows = self._evaluate(evaluation.curve_deals, "curve")
        progress.standing = "  ".join(f"{row.opponent} {row.mean:+.2f}" for row in rows)
        progress.curve += [
            CurvePoint(steps=steps, opponent=r.opponent, **r.figures()) for r in rows
        ]
        metrics = {f"against/{row.opponent}": row.mean for row in rows}
        metrics |= {f"adjusted/{row.opponent}": row.adjusted.mean for row in rows if row.adjusted}
        if (margin := self._margin(evaluation.curve_deals, "curve")) is not None:
            progress.margin_curve.append(CurvePoint(steps=steps, **dict(margin)))
            progress.standing += f"  margin {margin.best.mean:+.2f}"
            metrics["margin"] = margin.best.mean
        if (loss := self._grade("curve")) is not None:
            progress.grade_curve.append(CurvePoint(steps=steps, mean=loss.mean, ci95=loss.ci95))
            progress.standing += f"  exact loss {loss.mean:.3f}"
            metrics["exact_loss"] = loss.mean
        if (found := self._exploitability("curve")) is not None:
            progress.nash_conv_curve.append(CurvePoint(steps=steps, **dict(found.to_estimate())))
            progress.standing += f"  NashConv {found.nash_conv:.3g}"
            metrics["nash_conv"] = found.nash_conv
        return metrics

    def _agent(self, **settings: float) -> Agent:
        return self.trainer.agent(mixture=self.progress.measures_its_model, **settings)

    def _exploitability(self, purpose: str) -> NashConv | None:
        chosen, trainer = self.config.evaluation, self.trainer
        if not chosen.exploitability:
            return None
        if trainer.steps in self._exact_by_steps:
            return self._exact_by_steps[trainer.steps]
        key = root_key(self.config.seed, "exploit", purpose)
        sampling = chosen.exploit_cards, chosen.exploit_deals
        agent = self._agent()
        if (
            not (self.progress.measures_its_model or trainer.settings.play_temperature)
            and trainer.algorithm.kind == "policy"
        ):
            agent = self._agent(temperature=1)
        found = nash_conv_in_training(agent, *sampling, key, trainer.threads)
        if found.exact:
            self._exact_by_steps[trainer.steps] = found
        return found

    def _grade(self, purpose: str) -> Grade | None:
        if not self.config.evaluation.grade:
            return None
        benchmark = benchmark_for(self.game, self.config.evaluation.table, self.loader)
        positions = split_positions(benchmark)[0] if purpose == "curve" else benchmark
        return grade(self._agent(), positions, seed=self.config.seed)

    def _evaluate(self, deals: int, purpose: str) -> list[Evaluation]:
        return evaluate(self._contests(self.config.evaluation.opponents, deals, purpose), deals)

    def _margin(self, deals: int, purpose: str) -> Margin | None:
        if (opponent := self.config.evaluation.margin_over) is None:
            return None
        return measure_margin(self._contests([opponent], deals, purpose)[0], deals)

    def _contests(self, opponents: Sequence[Spec], deals: int, purpose: str) -> list[Contest]:
        game, agent, chosen = self.game, self._agent(), self.config.evaluation
        in_all = deals * (chosen.curve_points if purpose == "curve" else 1)
        is_adjusted = adjusts(chosen.adjust, chosen.table, in_all)
        judge = luck_judge(game, chosen.table) if is_adjusted else None
        return [
            contest_against(game, agent, opponent, self.config.seed, self.loader, purpose, judge)
            for opponent in opponents
        ]

    def _results(self) -> TrainingResults:
        trainer, evaluation, league = self.trainer, self.config.evaluation, self.trainer.league
        mixture, found = None, self._exploitability("results")
        if league.settings.weighting == "psro":
            weights = zip(league.snapshots, league.meta_strategy().round(6).tolist())
            mixture = [MixtureWeight(steps=each.steps, weight=weight) for each, weight in weights]
        return TrainingResults(
            game=str(self.game),
            unit=self.game.result_unit,
            seed=self.config.seed,
            steps=trainer.steps,
            threads=trainer.threads,
            device=str(trainer.algorithm.device),
            transferred_from=trainer.transferred_from,
            psro=mixture,
            seconds=self.progress.seconds,
            evaluation=self._evaluate(evaluation.deals, "results"),
            curve=self.progress.curve,
            margin=self._margin(evaluation.deals, "results"),
            margin_curve=self.progress.margin_curve or None,
            grade=self._grade("results"),
            grade_curve=self.progress.grade_curve or None,
            nash_conv=found.nash_conv if found else None,
            exploitability=found.bare() if found else None,
            nash_conv_curve=self.progress.nash_conv_curve or None,
            nash_conv_label=curve_label(found) if found else None,
            added_curves=self.progress.added_curves or None,
            ended_by_callback=trainer.progress < 1 or None,
            snapshots=rate_snapshots(trainer, evaluation.snapshot_deals),
        )
