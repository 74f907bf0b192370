"""Figures and their differences with their intervals, one above the other."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from .style import GUIDE, MODEL, Panel, label, say

MAX_GROUPS = 20

type Estimate = tuple[float, float, float]  # a value, and the bounds of its interval


def main_figures(result: Any) -> list[str]:
    return [name for name in result.headline if name not in ("loss_difference", "mean_target")]


def estimate(result: Any, name: str) -> Estimate:
    """Of the difference from the baseline, if there is one."""
    if result.has_intervals:
        value, low, high, _ = result.difference(name) if result.baseline else result.interval(name)
        return value, low, high
    theirs = getattr(result.baseline, name) if result.baseline else 0
    return getattr(result, name) - theirs, math.nan, math.nan


def _draw(rows: Sequence[tuple[str, Estimate]], guide: float, xlabel: str, axes: Any) -> None:
    if not any(math.isfinite(value) for _, (value, _, _) in rows):
        return say(axes, "no value is finite")
    values, lows, highs = zip(*(each for _, each in rows), strict=True)
    axes.hlines(range(len(rows)), lows, highs, color=MODEL, linewidth=2)
    axes.plot(values, range(len(rows)), "o", color=MODEL, markersize=5)
    if math.isfinite(guide):
        axes.axvline(guide, **GUIDE)
    axes.set_yticks(range(len(rows)), [name for name, _ in rows], fontsize="small")
    axes.locator_params("x", nbins=4)
    has_intervals = any(map(math.isfinite, lows))
    axes.set(
        ylim=(len(rows) - 0.4, -0.6), xlabel=xlabel + (", 95% intervals" if has_intervals else "")
    )


def _difference_panel(result: Any) -> Panel:
    """The figures have different scales, so each difference is relative to the baseline's value.
    That would inflate those that are ideally 0."""
    rows = []
    for name in main_figures(result):
        size = abs(getattr(result.baseline, name))
        if 0 < size < math.inf and name not in ("bias", "ece"):
            value, low, high = (100 * each / size for each in estimate(result, name))
            rows.append((name, (value, low, high)))
    return Panel("Model − baseline", functools.partial(_draw, rows, 0, "% of the baseline"))


def _group_panel(result: Any, name: str, prefix: str) -> Panel:
    groups = result.by_group
    largest = set(sorted(groups, key=lambda group: -groups[group].count)[:MAX_GROUPS])
    rows = [
        (label(group), estimate(own, name)) for group, own in groups.items() if group in largest
    ]
    whole = estimate(result, name)
    which = (
        "by group"
        if len(rows) == len(groups)
        else f"in the {len(rows)} largest of {len(groups):,} groups"
    )
    guide, xlabel = (0, "model − baseline") if result.baseline else (whole[0], name)
    return Panel(
        f"{prefix}{name} {which}",
        functools.partial(_draw, [("(all)", whole), *rows], guide, xlabel),
    )


def forest_panels(result: Any, prefix: str = "") -> list[Panel]:
    panels = [_difference_panel(result)] if result.baseline else []
    if result.by_group:
        panels += [_group_panel(result, name, prefix) for name in main_figures(result)[:2]]
    return panels
