"""Figures in words, for every medium."""

import math

from ..results import Estimate, NashConv


def interval_text(estimate: Estimate | None, *, signed: bool = True) -> str:
    """The mean and its margin, to the two digits of the margin that matter.

    A gain is `signed`. A share, a rate or a loss is not.
    """
    sign = "+" if signed else ""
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


def nash_conv_text(found: NashConv, unit: str) -> str:
    if found.lower_bound and not (found.ci95 and found.ci95[0] > 0):
        return "NashConv: unknown. This response showed no gain, but a better one may."
    bound = "at least " if found.lower_bound else ""
    text = f"NashConv: {bound}{found.nash_conv:.6g} {unit}"
    if found.exact or found.ci95 is None:
        return text
    return text + " (95% interval {:.4g} to {:.4g})".format(*found.ci95)
