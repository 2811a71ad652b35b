"""Config-driven experiments, the arena, reports and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .arena.run import play_arena
    from .config import Config, load_config
    from .exploit.measure import measure_exploitability
    from .records.export import decision_arrays
    from .records.reading import read_records
    from .runs.runner import resume, run

__all__ = [
    "Config",
    "decision_arrays",
    "load_config",
    "measure_exploitability",
    "play_arena",
    "read_records",
    "resume",
    "run",
]

# Imported on first use, so that `folkzoo --help` does not wait for numba.
_MODULES = {
    "Config": ".config",
    "decision_arrays": ".records.export",
    "load_config": ".config",
    "measure_exploitability": ".exploit.measure",
    "play_arena": ".arena.run",
    "read_records": ".records.reading",
    "resume": ".runs.runner",
    "run": ".runs.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
