"""What a training run measures: the `evaluation` section, and a `Measure` for each figure.

To add a figure, write its `Measure` here, list it in `MEASURES`, and give `EvaluationSettings` its
switch. Curves, results, sweeps, tuning, comparisons and reports then have it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from folkzoo.agents import Agent
from folkzoo.agents.heuristics import heuristic_action
from folkzoo.agents.networks.model_file import CHAMPION, champion_knows
from folkzoo.agents.registry import load_agent
from folkzoo.agents.search.defaults import luck_judge
from folkzoo.envs.game import AnyGame
from folkzoo.envs.streams import root_key
from folkzoo.envs.validation import Reasons, Settings, SpecField, Whole
from folkzoo.loader import Loader
from folkzoo.specs import Spec

from . import metrics
from .analysis.grading import benchmark_for, grade, split_positions
from .arena.contest import Contest
from .arena.evaluation import contest_against, evaluate, measure_margin
from .arena.settings import Deals, adjusts
from .exploit.measure import curve_label, nash_conv_in_training, require_measurable_in_training
from .metrics import Metric
from .results import Estimate, Evaluation


class EvaluationSettings(Settings):
    opponents: tuple[SpecField, ...] = (Spec.of("random"), Spec.of("heuristic"))
    """Agent specs. The trained agent plays against a table of each, in every seat or team.

    The default has `heuristic` only if the game has one. In a card game it also has `champion`, if
    one ships for the rules.
    """
    margin_over: SpecField | None = None
    """Measure the margin over this agent too, at each point of the curve and at the end."""
    deals: Deals = 10_000
    """Deals for the final results."""
    curve_points: Annotated[Whole, Field(ge=0, le=1000)] = 10
    """How often the agent is measured during training, for the learning curve. 0 draws none."""
    curve_deals: Deals = 1000
    """Deals for each of those points. Training, the curve and the results share no deals."""
    adjust: bool | None = None
    """Senet: also report luck-adjusted results. On by default with a table or up to 2,000 deals."""
    table: str | None = None
    """A solved table, to measure the luck for `adjust` and to draw positions for `grade`."""
    grade: bool = False
    """Senet: measure the exact loss per decision too, at each point of the curve and at the end."""
    exploitability: bool = False
    """Measure NashConv too, at each point of the curve and at the end. Exact in small games."""
    exploit_deals: Deals | None = None
    """Sample this many deals for NashConv. Defaults to none in a small game, and else to 100."""
    exploit_cards: Annotated[Whole, Field(ge=1)] | None = None
    """Bound NashConv from this many cards in hand. Defaults to 3, unless the game is small."""
    snapshot_deals: Annotated[Whole, Field(ge=0)] = 200
    """Deals for each pairing of up to 8 snapshots, which rates the run over time. 0 skips it."""

    _section: ClassVar = ("evaluation",)

    def idle_keys(self) -> Reasons:
        if not self.exploitability:
            yield "exploit_deals", "exploitability is not measured"
            yield "exploit_cards", "exploitability is not measured"
        if not self.curve_points:
            yield "curve_deals", "there is no curve"

    def with_opponents_for(self, game: AnyGame, *, rules_vary: bool) -> "EvaluationSettings":
        """With the default `opponents` of this game, unless they were given."""
        if "opponents" in self.model_fields_set:
            return self
        names = ["random"]
        if heuristic_action.supports(game.dtype):
            names.append("heuristic")
        if game.hides_information and not rules_vary and champion_knows(game):
            names.append(CHAMPION)
        # They stay a default, which follows a later change of the game, unless a sweep shares them.
        given = self.model_fields_set | ({"opponents"} if rules_vary else set())
        return self.model_construct(given, **dict(self) | {"opponents": tuple(map(Spec.of, names))})


@dataclass(frozen=True)
class Exam:
    """One occasion on which a run's agent is measured."""

    agent: Agent
    exploited: Agent
    """The same agent, except in runs of earlier releases, which took NashConv of a mixed policy."""
    purpose: Literal["curve", "results"]
    """The two share no deals."""
    settings: EvaluationSettings
    seed: int
    threads: int
    loader: Loader

    @property
    def deals(self) -> int:
        return self.settings.curve_deals if self.purpose == "curve" else self.settings.deals

    def against_opponents(self) -> list[Evaluation]:
        return evaluate(self.contests(self.settings.opponents), self.deals)

    def contests(self, opponents: Sequence[Spec]) -> list[Contest]:
        game, chosen = self.agent.game, self.settings
        in_all = self.deals * (chosen.curve_points if self.purpose == "curve" else 1)
        is_adjusted = adjusts(chosen.adjust, chosen.table, in_all)
        judge = luck_judge(game, chosen.table) if is_adjusted else None
        return [
            contest_against(game, self.agent, each, self.seed, self.loader, self.purpose, judge)
            for each in opponents
        ]


class Finding(NamedTuple):
    figure: Estimate
    fields: dict[str, Any] | None = None
    """What the run's results hold of it. By default that is an entry of `added_measures`."""
    is_exact: bool = False
    """Whether another purpose would give the same figure, so that it need not be taken again."""


class Measure(ABC):
    """A figure that is taken at each point of the learning curve, and at the end."""

    key: str
    """Its name in `metrics.jsonl`, and for `tune.measure` and `compare --measure`."""
    switch: str
    """The key of `evaluation` that turns it on."""
    curve_field: str | None = None
    """The field of the results that holds its curve. By default that is among `added_curves`."""
    is_tuned_on_curve = False
    """Whether a tuning must go by the last point of the curve, and not by the final figure."""

    def is_on(self, settings: EvaluationSettings) -> bool:
        return bool(getattr(settings, self.switch))

    def check(self, settings: EvaluationSettings, game: AnyGame, loader: Loader) -> None:
        """Raise an `InputError`, before the run begins, if it cannot be taken."""
        return None

    @abstractmethod
    def metric(self, settings: EvaluationSettings, unit: str) -> Metric:
        """Its title, unit and direction. `unit` is that of the game's results."""

    @abstractmethod
    def take(self, exam: Exam) -> Finding: ...


class Margin(Measure):
    key, switch, curve_field = "margin", "margin_over", "margin_curve"

    def check(self, settings: EvaluationSettings, game: AnyGame, loader: Loader) -> None:
        assert settings.margin_over is not None
        load_agent(settings.margin_over, game, loader)

    def metric(self, settings: EvaluationSettings, unit: str) -> Metric:
        return metrics.margin_over(str(settings.margin_over), unit)

    def take(self, exam: Exam) -> Finding:
        assert exam.settings.margin_over is not None
        margin = measure_margin(exam.contests([exam.settings.margin_over])[0], exam.deals)
        return Finding(margin, {"margin": margin})


class ExactLoss(Measure):
    key, switch, curve_field = "exact_loss", "grade", "grade_curve"
    is_tuned_on_curve = True  # the final grade includes the positions of `score`

    def check(self, settings: EvaluationSettings, game: AnyGame, loader: Loader) -> None:
        benchmark_for(game, settings.table, loader)

    def metric(self, settings: EvaluationSettings, unit: str) -> Metric:
        return metrics.EXACT_LOSS

    def take(self, exam: Exam) -> Finding:
        positions = benchmark_for(exam.agent.game, exam.settings.table, exam.loader)
        if exam.purpose == "curve":
            positions = split_positions(positions)[0]
        found = grade(exam.agent, positions, seed=exam.seed)
        return Finding(found.bare(), {"grade": found})


class NashConv(Measure):
    key, switch, curve_field = "nash_conv", "exploitability", "nash_conv_curve"

    def check(self, settings: EvaluationSettings, game: AnyGame, loader: Loader) -> None:
        require_measurable_in_training(game, settings.exploit_cards, settings.exploit_deals)

    def metric(self, settings: EvaluationSettings, unit: str) -> Metric:
        return metrics.nash_conv(None, unit)

    def take(self, exam: Exam) -> Finding:
        sampling = exam.settings.exploit_cards, exam.settings.exploit_deals
        key = root_key(exam.seed, "exploit", exam.purpose)
        found = nash_conv_in_training(exam.exploited, *sampling, key, exam.threads)
        fields = {"nash_conv": found.nash_conv, "exploitability": found.bare()}
        fields["nash_conv_label"] = curve_label(found)
        return Finding(found.to_estimate(), fields, found.exact)


MEASURES: list[Measure] = [Margin(), ExactLoss(), NashConv()]


def measures_in(settings: EvaluationSettings) -> list[Measure]:
    return [measure for measure in MEASURES if measure.is_on(settings)]
