"""Refusing work that cannot fit, before it starts."""

import psutil

from ..validation import InputError
from .limits import memory_limits


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def require_memory(size: int, what: str) -> None:
    total = psutil.virtual_memory().total
    if size > (allowed := min([total, *memory_limits()])):
        limit = "this machine has" if allowed == total else "this job is limited to"
        raise InputError(
            f"{what} needs {size_text(size)} of memory, and {limit} {size_text(allowed)}"
        )
