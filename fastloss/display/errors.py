"""A regression's errors, and the distribution of a comparison's KL."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.types import Array
from .style import COLOURS, GUIDE, MODEL, Panel, label, models, plain_log_ticks, say

TREND_BINS = 12
_DRAWABLE = 1e150  # Matplotlib's transforms overflow near the end of float64


def _points(result: Any) -> tuple[Array, Array]:
    pred, target = result.subset()
    is_drawn = (np.abs(pred) < _DRAWABLE) & (np.abs(target) < _DRAWABLE)
    return pred[is_drawn], target[is_drawn]


def _scatter(axes: Any, x: Array, y: Array) -> None:
    many = len(x) > 300
    axes.scatter(
        x,
        y,
        s=7 if many else 18,
        alpha=0.3 if many else 0.8,
        color=MODEL,
        linewidths=0,
        rasterized=many,
    )


def _draw_fit(result: Any, axes: Any) -> None:
    pred, target = _points(result)
    _scatter(axes, target, pred)
    axes.axline((target[0], target[0]), slope=1, **GUIDE)
    axes.set(xlabel="actual", ylabel="predicted")


def _draw_trend(result: Any, axes: Any) -> None:
    for name, model, style in models(result):
        pred, target = _points(model)
        if name == "model":
            _scatter(axes, pred, pred - target)
            style = style | {"color": "black"}
        if len(pred):
            bins = np.array_split(np.argsort(pred), min(max(len(pred) // 10, 1), TREND_BINS))
            middles, means = ([x[each].mean() for each in bins] for x in (pred, pred - target))
            axes.plot(
                middles,
                means,
                marker="o",
                markersize=3.5,
                label=f"mean error of the {name}",
                **style,
            )
    axes.axhline(0, **GUIDE)
    axes.set(xlabel="predicted", ylabel="predicted − actual")


def regression_panels(result: Any) -> list[Panel]:
    drawn = len(_points(result)[0])
    if not drawn:
        return []
    which = f", {drawn:,} at random" if drawn + result.undefined < result.count else ""
    return [
        Panel(f"Predicted against actual{which}", functools.partial(_draw_fit, result)),
        Panel("The error's trend", functools.partial(_draw_trend, result)),
    ]


def _draw_kls(named: Sequence[tuple[str, Any]], axes: Any) -> None:
    """The tail is what matters, so the share above each KL is on a logarithmic axis."""
    styles = zip(itertools.cycle(COLOURS), itertools.cycle(["-", "--", "-."]), strict=False)
    for (name, result), (colour, line) in zip(named, styles, strict=False):
        above = np.concatenate(
            [np.linspace(1, 0.1, 30), np.geomspace(0.1, 1 / max(result.count, 11), 60)]
        )
        kls = np.array([result.kl_quantile(1 - share) for share in above])
        is_drawn = np.isfinite(kls) & (kls > 0)
        if is_drawn.any():
            # The space is for Matplotlib, which hides a label that starts with _.
            text = f" {label(name)}, mean {result.kl:.3g}"
            axes.plot(kls[is_drawn], above[is_drawn], color=colour, linestyle=line, label=text)
    if not axes.lines:
        return say(axes, "no KL is finite and above 0")
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="KL(reference ‖ candidate), nats",
        ylabel="share of the samples above it",
    )
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)


def kl_panel(named: Sequence[tuple[str, Any]]) -> Panel:
    return Panel("KL per sample", functools.partial(_draw_kls, named))
