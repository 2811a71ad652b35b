"""Results as tables for the terminal. Names are printed as they are, never as markup."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table

from folkzoo.files import printable
from folkzoo.specs import spec_value

from ..results import (
    LUCK_OFF,
    ArenaResults,
    Entrant,
    Estimate,
    Evaluation,
    NashConv,
    RunResults,
    SeedGroup,
    SweepResults,
    TrainingResults,
    TuningResults,
    all_adjusted,
    caveats,
    plain_unit,
)


def interval_text(estimate: Estimate | None, *, signed: bool = True) -> str:
    """The mean and its margin, to the two digits of the margin that matter.

    A gain is `signed`. A share, a rate or a loss is not.
    """
    sign = "+" * signed
    if estimate is None or math.isnan(estimate.mean):
        return "-"
    if estimate.ci95 is None or (not signed and estimate.mean and estimate.low == estimate.high):
        return f"{estimate.mean:{sign}.{3 if estimate.ci95 is None else 4}g}"
    margin = max(estimate.high - estimate.mean, estimate.mean - estimate.low)
    digits = min(max(1 - math.floor(math.log10(margin)), 0), 6) if margin > 0 else 3
    return f"{estimate.mean:{sign}.{digits}f} ± {margin:.{digits}f}"


def duration_text(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def verdict(estimate: Estimate) -> str:
    return "ahead" if estimate.low > 0 else "behind" if estimate.high < 0 else "too close to call"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(printable(column), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240
    console.print(printable(title), style="bold", soft_wrap=True)
    console.print(table, "")


def print_results(results: RunResults) -> None:
    match results:
        case TrainingResults():
            _print_training(results)
        case ArenaResults():
            _print_arena(results)
        case TuningResults():
            print_table(*tuning_table(results))
        case SweepResults():
            _print_sweep(results)
    for note in caveats(results):
        print(note)


def _print_training(results: TrainingResults) -> None:
    extra = [LUCK_OFF] * all_adjusted(results.evaluation)
    print_table(
        f"{results.game}: {results.steps:,} decisions in {results.seconds:.0f} s",
        [
            "against",
            f"{results.unit} per game, 95% interval",
            *extra,
            "standing",
            "deals × seats",
        ],
        (
            [
                row.opponent,
                interval_text(row),
                *(interval_text(row.adjusted) for _ in extra),
                verdict(row.best),
                f"{row.deals:,} × {row.games // row.deals}",
            ]
            for row in results.evaluation
        ),
    )
    if margin := results.margin:
        text = f"{interval_text(margin.best)} {plain_unit(results.unit)} per game"
        print(printable(f"Margin over {margin.opponent}: {text}"))
    if grade := results.grade:
        print(f"Exact loss per decision: {interval_text(grade, signed=False)} {grade.unit}")
    if found := results.exploitability:
        print(nash_conv_text(found, plain_unit(results.unit)))
        print(f"Method: {found.method}")


def nash_conv_text(found: NashConv, unit: str) -> str:
    if found.lower_bound and not (found.ci95 and found.ci95[0] > 0):
        return "NashConv: unknown. This response showed no gain, but a better one may."
    text = f"NashConv: {'at least ' * found.lower_bound}{found.nash_conv:.6g} {unit}"
    if found.exact or found.ci95 is None:
        return text
    return text + " (95% interval {:.4g} to {:.4g})".format(*found.ci95)


def ranked(agents: Iterable[Entrant]) -> list[Entrant]:
    return sorted(agents, key=lambda agent: (-agent.standing.mean, agent.name))


def arena_summary(results: ArenaResults) -> str:
    seating = {
        "alone": "each alone against each other",
        "pairs": "in pairs",
        "mixed": "at one table",
    }
    return (
        f"{results.game}, {seating[results.seating]}: {results.deals:,} deals, "
        f"{results.games:,} games, {results.truncated:,} truncated"
    )


def _print_arena(results: ArenaResults) -> None:
    agents = ranked(results.agents)
    columns: dict[str, Callable[[Entrant], str]] = {
        "agent": lambda agent: agent.name,
        f"{results.unit} per game": interval_text,
    }
    if all_adjusted(agents):
        columns[LUCK_OFF] = lambda agent: interval_text(agent.adjusted)
    columns["time per move"] = lambda a: duration_text(results.seconds_per_move[a.name])
    is_round_robin = len(agents) > 2 and results.cross_play
    if is_round_robin:
        columns["rating"] = lambda agent: interval_text(agent.rating)
        columns["Nash weight"] = lambda agent: f"{agent.nash.weight:.2f}" if agent.nash else "-"
    rows = ([cell(agent) for cell in columns.values()] for agent in agents)
    print_table(arena_summary(results) + "; ± is a 95% interval", list(columns), rows)
    if is_round_robin:
        cells = {(c.agent, c.opponent): c.best for c in results.cross_play}
        names = [agent.name for agent in agents]
        matrix = (
            [row, *(interval_text(cells.get((row, name))) for name in names)] for row in names
        )
        title = "Cross-play: the row's result against the column"
        print_table(title + f", {LUCK_OFF}" * all_adjusted(agents), ["", *names], matrix)
    if results.margins:
        _print_margins(results, [agent.name for agent in agents])
    if results.decided is not None:
        _print_order(results)
    if results.reached_precision is False:
        print("The wanted precision was not reached within arena.max_deals.")


def _print_margins(results: ArenaResults, names: Sequence[str]) -> None:
    margins = {}
    for row in results.margins or []:
        margins[row.agent, row.other] = best = row.best
        margins[row.other, row.agent] = Estimate(mean=0.0 - best.mean, ci95=[-best.high, -best.low])
    if len(names) == 2:
        text = f"{interval_text(margins[names[0], names[1]])} {plain_unit(results.unit)} per game"
        print(printable(f"Margin of {names[0]} over {names[1]}: {text}"))
        return
    matrix = ([row, *(interval_text(margins.get((row, name))) for name in names)] for row in names)
    title = "Margins: half of the row's result against the column, less half of the reverse"
    print_table(title, ["", *names], matrix)


def _print_order(results: ArenaResults) -> None:
    title = "The order is known" if results.decided else "The deals ran out with the order open"
    print_table(
        f"{title}; level is within {results.tolerance:g}. Intervals allow for stopping early",
        ["agent", "other", "difference", "verdict"],
        (
            [row.agent, row.other, interval_text(row.best), row.verdict or ""]
            for row in results.differences
        ),
    )


def breakdown_rows(agents: Sequence[Entrant | Evaluation]) -> list[list[str]]:
    return [
        [cells[0].name, *(interval_text(cell, signed=cell.is_score) for cell in cells)]
        for cells in zip(*(agent.breakdown for agent in agents))
    ]


def print_breakdown(agents: Sequence[Entrant]) -> None:
    names = [agent.name for agent in agents]
    print_table(
        "Breakdown, per game unless it says otherwise", ["", *names], breakdown_rows(agents)
    )


def _print_sweep(results: SweepResults) -> None:
    seeds = max(len(group.seeds) for group in results.groups)
    estimates = [row for group in results.groups for row in group.results]
    key = "agent" if any(row.agent for row in estimates) else "against"
    extra = [LUCK_OFF] * all_adjusted(estimates)
    title = f"{results.game}: 95% intervals over " + (f"{seeds} seeds" if seeds > 1 else "deals")
    rows = [
        [group.name, row.label, interval_text(row), *(interval_text(row.adjusted) for _ in extra)]
        for group in results.groups
        for row in group.results
    ]
    if rows:
        print_table(title, ["settings", key, f"{results.unit} per game", *extra], rows)
    if measured := yardstick_rows(results.groups):
        print_table(
            "Exploitability, losses and margins" if rows else title,
            ["settings", "measure", "result", "unit"],
            measured,
        )


def yardstick_rows(groups: Sequence[SeedGroup]) -> list[list[str]]:
    return [
        [group.name, row.measure, interval_text(row, signed=not row.lower_is_better), row.unit]
        for group in groups
        for row in group.yardsticks or []
    ]


def tuning_table(results: TuningResults) -> tuple[str, list[str], list[list[str]]]:
    """A note, and the columns and rows of a table that has a column for each finalist."""
    finalists, trials = results.finalists, results.trials
    text = partial(interval_text, signed=not results.lower_is_better)
    in_trial = (Estimate(mean=trials[each.trial - 1].value or 0, ci95=None) for each in finalists)
    keys = dict.fromkeys(key for each in finalists for key in each.settings)
    rows = [
        ["on fresh seeds", *map(text, finalists)],
        ["in its trial", *map(text, in_trial)],
        *([key, *(spec_value(f.settings.get(key, "-")) for f in finalists)] for key in keys),
    ]
    pruned = sum(trial.state == "pruned" for trial in trials)
    note = f"{results.game}: {results.measure}, in {results.measure_unit}. The best of "
    note += f"{len(trials)} trials, {pruned} pruned, after {results.seconds:.0f} s of training"
    return note, ["", *(f"trial {each.trial}" for each in finalists)], rows
