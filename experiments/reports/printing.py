"""Tables in the terminal. Names are printed as they are, never as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from folkzoo.files import printable

from ..results import ArenaResults, RunResults, caveats
from .result_tables import breakdown_table, remarks_on, tables_of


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


def print_results(results: RunResults, *, with_breakdown: bool = False) -> None:
    for table in tables_of(results):
        print_table(table.note, table.columns, table.rows)
    for line in (*remarks_on(results), *caveats(results)):
        print(printable(line))
    if with_breakdown and isinstance(results, ArenaResults):
        table = breakdown_table({agent.name: agent for agent in results.agents})
        print_table(table.note, table.columns, table.rows)
