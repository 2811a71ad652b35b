"""Results as tables for the terminal. Names are printed as they are, never as markup."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def interval_text(estimate: Mapping[str, Any] | None) -> str:
    """The mean and its margin, to the two digits of the margin that matter."""
    if estimate is None or estimate["mean"] is None:
        return "-"
    low, high = estimate["ci95"]
    margin = (high - low) / 2
    digits = min(max(1 - math.floor(math.log10(margin)), 0), 6) if margin > 0 else 3
    return f"{estimate['mean']:+.{digits}f} ± {margin:.{digits}f}"


def verdict(estimate: Mapping[str, Any]) -> str:
    low, high = estimate["ci95"]
    return "ahead" if low > 0 else "behind" if high < 0 else "too close to call"


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240
    console.print(title, style="bold", soft_wrap=True)
    console.print(table, "")


def print_results(results: Mapping[str, Any]) -> None:
    print_table(
        f"{results['game']}: {results['steps']:,} decisions in {results['seconds']:.0f} s",
        ["against", f"{results['unit']} per game, 95% interval", "standing", "deals × seats"],
        (
            [
                row["opponent"],
                interval_text(row),
                verdict(row),
                f"{row['deals']:,} × {row['games'] // row['deals']}",
            ]
            for row in results["evaluation"]
        ),
    )
