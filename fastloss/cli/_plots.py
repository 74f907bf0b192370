"""The pictures of `--plot`."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array
from ..evaluation import (
    BinaryEvaluationResult,
    ComparisonResult,
    EvaluationResult,
    RegressionEvaluationResult,
)
from ..evaluation._report import Result, printable


def check(file: str) -> None:
    formats = require("matplotlib.figure", "plot").Figure().canvas.get_supported_filetypes()
    path = Path(file)
    if path.suffix[1:].lower() not in formats.keys() - {"pgf"}:  # which would need LaTeX
        raise ValueError(f"--plot {file}: expected a picture's name, such as .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise ValueError(f"--plot {file}: there is no folder {path.parent}")


@contextlib.contextmanager
def _figure(file: str, width: float, title: str) -> Iterator[Any]:
    # Names from the user stay text, even with dollar signs in them.
    with require("matplotlib", "plot").rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = require("matplotlib.figure", "plot").Figure(
            (width, 4.8), dpi=130, layout="constrained"
        )
        figure.suptitle(title)
        yield figure
        figure.savefig(file)


def _samples(result: Result, **hidden: int) -> str:
    counts = {"NaN": result.undefined} | hidden
    left_out = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{result.count:,} samples" + f" (not drawn: {left_out})" * bool(left_out)


def _label_plainly(axis: Any, low: float, high: float) -> None:
    """Of a logarithmic axis: a few labels over any range."""
    ticker, decades = require("matplotlib.ticker", "plot"), np.log10(high / low)
    subs = (1,) if decades > 2.5 else (1, 2, 5)
    axis.set_major_locator(
        ticker.MaxNLocator(4) if decades < 1 else ticker.LogLocator(subs=subs, numticks=8)
    )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:.3g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def _draw_reliability(
    figure: Any, result: EvaluationResult | BinaryEvaluationResult, stated: str, true: str
) -> None:
    bins, filled = result.reliability, result.reliability.count > 0
    x, y, count = bins.confidence[filled], bins.accuracy[filled], bins.count[filled]
    spread = 1.96**2 / count  # Wilson's interval, which stays sensible at 0 and 1
    middle = (y + spread / 2) / (1 + spread)
    half = np.sqrt(spread * np.maximum(y * (1 - y), 0) + spread**2 / 4) / (1 + spread)
    end = 1.0  # rare events would otherwise huddle in a corner
    if isinstance(result, BinaryEvaluationResult) and filled.any():
        end = min(1.15 * max(x.max(), y.max(), 1e-6), 1)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    top.plot([0, 1], [0, 1], "--", color="gray", label="calibrated")
    errors = np.maximum([y - middle + half, middle + half - y], 0)
    top.errorbar(x, y, errors, fmt="o-", markersize=4, capsize=2, label="this model, 95% interval")
    top.set(
        xlim=(0, end),
        ylim=(-0.02 * end, 1.02 * end),
        ylabel=true,
        title=f"ECE {result.ece:.3g}, loss {result.loss:.4g}",
    )
    top.legend(loc="upper left")
    if filled.any():
        bottom.bar(
            bins.edges[:-1],
            bins.count,
            np.diff(bins.edges),
            align="edge",
            edgecolor="white",
            linewidth=0.5,
        )
    bottom.set(xlabel=stated, ylabel="samples")


def draw_classes(file: str, result: EvaluationResult) -> None:
    with _figure(file, 6, _samples(result)) as figure:
        _draw_reliability(figure, result, "confidence", "accuracy")


def draw_binary(file: str, result: BinaryEvaluationResult, false: Array, true: Array) -> None:
    with _figure(file, 13, _samples(result)) as figure, np.errstate(all="ignore"):
        left, right = figure.subfigures(1, 2, width_ratios=[1, 2])
        _draw_reliability(left, result, "predicted probability", "share of positives")
        roc, precision = right.subplots(1, 2)
        roc.plot([0, 1], [0, 1], "--", color="gray")
        roc.plot(false / false[-1], true / true[-1])
        roc.set(title=f"AUC {result.auc:.4f}", xlabel="false positive rate", ylabel="recall")
        precision.axhline(result.mean_target, linestyle="--", color="gray")
        precision.plot(true / true[-1], true / (true + false))
        precision.set(
            title=f"average precision {result.average_precision:.4f}",
            xlabel="recall",
            ylabel="precision",
        )
        for axes in (roc, precision):
            axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))


def draw_regression(
    file: str, result: RegressionEvaluationResult, pred: Array, errors: Array
) -> None:
    """`pred` and `errors` are of a random subset."""
    is_finite = np.isfinite(errors)
    title = _samples(result) + f"; a random {is_finite.sum():,} drawn" * bool(
        is_finite.sum() + result.undefined < result.count
    )
    with _figure(file, 9, title) as figure:
        points, spread = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
        points.scatter(
            pred[is_finite],
            errors[is_finite],
            s=6,
            alpha=0.3 if len(pred) > 300 else 1,
            linewidths=0,
        )
        points.set(
            title=f"RMSE {result.rmse:.4g}, bias {result.bias:.3g}, R² {result.r2:.4f}",
            xlabel="prediction",
            ylabel="prediction − target",
        )
        spread.hist(errors[is_finite], 50, orientation="horizontal")
        spread.set(xlabel="samples")
        for axes in (points, spread):
            axes.axhline(0, linestyle="--", color="gray")


def draw_comparisons(file: str, names: Sequence[str], results: Sequence[ComparisonResult]) -> None:
    with _figure(file, 7.5, "KL per sample; dashed lines are the means") as figure:
        axes, lines, labels = figure.subplots(), [], []
        edges = [result._kls.edges() for result in results]
        drawn = np.concatenate([each for each in edges if len(each) > 1] or [np.array([0.1, 1])])
        low, high = drawn.min() / 1.05, drawn.max() * 1.05
        for name, result, own in zip(names, results, edges, strict=True):
            kls = result._kls
            counts, bins = np.histogram(
                own[:-1], np.geomspace(low, high, 61), weights=kls.counts[:, 0]
            )
            lines.append(axes.stairs(counts, bins, linewidth=1.5))
            axes.axvline(result.kl, color=lines[-1].get_edgecolor(), linestyle="--", linewidth=1)
            hidden = _samples(result, **{"at 0": kls.zeros, "infinite": kls.infinities})
            labels.append(
                f" {printable(name)}: mean {result.kl:.3g}, "
                f"99% {result.kl_quantile(0.99):.3g}; {hidden}"
            )
        axes.set(
            xscale="log",
            xlim=(low, high),
            xlabel="KL(reference ‖ candidate), nats",
            ylabel="samples",
        )
        _label_plainly(axes.xaxis, low, high)
        figure.legend(lines, labels, loc="outside lower center", fontsize="small")
