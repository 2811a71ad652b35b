"""Result tables as CSV files."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from folkzoo.envs.system.atomic_files import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_tables(results: Mapping[str, Any], folder: Path) -> None:
    rows = results.get("agents", [])
    tables = {
        "leaderboard": [
            {**row, "seconds_per_move": results["seconds_per_move"][row["name"]]} for row in rows
        ],
        "cross_play": results.get("cross_play", []),
        "differences": results.get("differences", []),
        "breakdown": [{"agent": row["name"], **line} for row in rows for line in row["breakdown"]],
        "sweep": [
            {"settings": group["name"], **row}
            for group in results.get("groups", [])
            for row in group["results"]
        ],
        "evaluation": results.get("evaluation", []),
    }
    for name, table in tables.items():
        if table:
            write_csv(folder / f"{name}.csv", table)


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    flat = [_flattened(row) for row in rows]
    out = io.StringIO()
    columns = {column: _as_text(column) for row in flat for column in row}
    writer = csv.DictWriter(out, list(columns))
    writer.writerow(columns)
    writer.writerows(flat)
    write_atomically(path, out.getvalue())


def _flattened(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in row.items():
        if key == "ci95":
            cells[f"{prefix}ci95_low"], cells[f"{prefix}ci95_high"] = value or (None, None)
        elif isinstance(value, Mapping):
            cells |= _flattened(value, f"{prefix}{key}_")
        elif isinstance(value, str):
            cells[prefix + key] = _as_text(value)
        elif not isinstance(value, list):
            cells[prefix + key] = value
    return cells


def _as_text(value: str) -> str:
    """A spreadsheet would run some names as formulas."""
    is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")
    return "'" + value if is_formula else value
