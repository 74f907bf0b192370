"""ROC, precision-recall and reliability."""

import functools
from typing import Any

import numpy as np

from .._base.types import Array
from .style import GUIDE, Panel, models, plain_log_ticks, say

RARE = 0.05  # a share of positives below which linear axes would show only a corner
POINTS = 3600  # of a curve


class _Curves:
    """Each model's curve, reduced once for both panels."""

    def __init__(self, result: Any) -> None:
        self.result, self.is_rare = result, result.mean_target < RARE

    @functools.cached_property
    def points(self) -> list[tuple[Array, Array, Array]]:
        curves = [model.curve(POINTS) for _, model, _ in models(self.result)]
        return [(each.false_positive_rate, each.recall, each.precision) for each in curves]

    def _mark(self, axes: Any, name: str, x: float, y: float, style: dict[str, Any]) -> None:
        if self.result.threshold is not None and x + y > 0:
            text = f"at threshold {self.result.threshold:.3g}" if name == "model" else None
            axes.plot(
                x,
                y,
                "o",
                color=style["color"],
                markeredgecolor="black",
                zorder=4,
                label=text,
                clip_on=self.is_rare,
            )

    def roc(self, axes: Any) -> None:
        if not 0 < self.result.mean_target < 1:
            return say(axes, "needs both classes")
        for (name, model, style), (false, recall, _) in zip(
            models(self.result), self.points, strict=True
        ):
            axes.plot([0, *false], [0, *recall], label=f"{name}, AUC {model.auc:.4f}", **style)
            self._mark(axes, name, 1 - model.specificity, model.recall, style)
        chance = np.geomspace(1e-9, 1, 200)
        axes.plot(chance, chance, **GUIDE)
        axes.set(
            xlabel="false positive rate", ylabel="recall", xlim=(-0.01, 1.01), ylim=(-0.01, 1.01)
        )
        if self.is_rare:
            false = self.points[0][0]
            lowest = max(false[false > 0].min(initial=0.1), self.result.mean_target / 100)
            marked = [1 - model.specificity for _, model, _ in models(self.result)]
            lowest = min([lowest, 0.01, *(each / 1.5 for each in marked if each > 0)])
            axes.set(xlim=(lowest, 1.05), ylim=(-0.03, 1.01), xscale="log")
            plain_log_ticks(axes.xaxis)

    def precision_recall(self, axes: Any) -> None:
        rate = self.result.mean_target
        if not rate > 0:
            return say(axes, "needs positives")
        for (name, model, style), (_, recall, precision) in zip(
            models(self.result), self.points, strict=True
        ):
            hits = recall > 0
            text = f"{name}, AP {model.average_precision:.4f}"
            axes.step(
                [0, *recall[hits]][: hits.sum() * 2],
                [*precision[hits][:1], *precision[hits]],
                where="pre",
                label=text,
                **style,
            )
            self._mark(axes, name, model.recall, model.precision, style)
        axes.axhline(rate, **GUIDE)
        axes.set(xlabel="recall", ylabel="precision", xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
        if self.is_rare:
            axes.set(ylim=(rate / 1.5, 1.1), yscale="log")
            plain_log_ticks(axes.yaxis)


def _bins_of_curve(model: Any, count: int = 12) -> tuple[Array, Array]:
    """Equal widths put all rare events in one bin, so these each hold as many positives."""
    curve = model.curve()
    weights = np.diff(curve.true_positive + curve.false_positive, prepend=0)
    ends = np.unique(
        np.append(np.searchsorted(curve.recall, np.arange(1, count) / count), len(weights) - 1)
    )
    starts = np.append(0, ends[:-1] + 1)
    weight = np.add.reduceat(weights, starts)
    return np.add.reduceat(weights * curve.threshold, starts) / weight, np.diff(
        curve.true_positive[ends], prepend=0
    ) / weight


def _draw_reliability(result: Any, is_binary: bool, axes: Any) -> None:
    is_rare, drawn = is_binary and 0 < result.mean_target < RARE, []
    for name, model, style in models(result):
        bins = model.reliability
        filled = bins.count > 0
        stated, true = bins.confidence[filled], bins.accuracy[filled]
        low, high = bins.accuracy_low[filled], bins.accuracy_high[filled]
        if is_rare and bins.count.max() > 0.8 * bins.count.sum():
            (stated, true), low, high = _bins_of_curve(model), low[:0], high[:0]
        has_bars = np.isfinite(low).any()
        text = f"{name}, ECE {model.ece:.3g}" + (
            ", 95% intervals" if has_bars and name == "model" else ""
        )
        axes.plot(
            stated,
            np.where(true > 0, true, np.nan) if is_rare else true,
            marker="o",
            markersize=3.5,
            label=text,
            **style,
        )
        if has_bars:
            axes.vlines(stated, low, high, color=style["color"], linewidth=1, alpha=0.6)
        drawn += [stated, true]
    values = np.concatenate(drawn)
    limits = (-0.02, 1.02)
    if is_rare and (values > 0).any():
        limits = values[values > 0].min() / 1.5, min(np.nanmax(values) * 1.5, 1.1)
        axes.set(xscale="log", yscale="log")
    axes.plot(limits, limits, **GUIDE)
    names = (
        ("predicted probability", "share of positives") if is_binary else ("confidence", "accuracy")
    )
    axes.set(xlim=limits, ylim=limits, xlabel=names[0], ylabel=names[1])
    if axes.get_xscale() == "log":
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)


def reliability_panels(result: Any, is_binary: bool) -> list[Panel]:
    if not result.reliability.count.any():
        return []
    return [Panel("Reliability", functools.partial(_draw_reliability, result, is_binary))]


def binary_panels(result: Any) -> list[Panel]:
    curves = _Curves(result)
    ranking = [Panel("ROC", curves.roc), Panel("Precision and recall", curves.precision_recall)]
    return ranking + reliability_panels(result, True)
