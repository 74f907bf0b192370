"""The pictures of `--plot`."""

from pathlib import Path
from typing import Any

import numpy as np

from .._extras import require
from ..evaluation import ComparisonResult, EvaluationResult


def _new_figure() -> Any:
    return require("matplotlib.figure", "plot").Figure((6, 5), dpi=130, layout="constrained")


def check(file: str) -> None:
    path, formats = Path(file), _new_figure().canvas.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"--plot {file}: expected a picture's name, such as .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise ValueError(f"--plot {file}: there is no folder {path.parent}")


def draw(result: EvaluationResult | ComparisonResult, file: str) -> None:
    figure = _new_figure()
    if isinstance(result, EvaluationResult):
        draw_reliability(figure, result)
    else:
        draw_kl_distribution(figure, result)
    figure.savefig(file)


def draw_reliability(figure: Any, result: EvaluationResult) -> None:
    bins, filled = result.reliability, result.reliability.count > 0
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    top.plot([0, 1], [0, 1], "--", color="gray", label="calibrated")
    top.plot(
        bins.confidence[filled], bins.accuracy[filled], "o-", clip_on=False, label="this model"
    )
    top.set(
        xlim=(0, 1),
        ylim=(0, 1),
        ylabel="accuracy",
        title=f"ECE {result.ece:.3g}, loss {result.loss:.4g}",
    )
    top.legend(loc="upper left")
    bottom.stairs(bins.count, bins.edges, fill=True)
    bottom.set(xlabel="confidence", ylabel="samples")


def draw_kl_distribution(figure: Any, result: ComparisonResult) -> None:
    values, counts = result._histogram.values_and_counts()
    axes = figure.subplots()
    if counts[1:-1].any():
        axes.hist(
            values[1:-1],
            np.geomspace(values[1] / 1.01, values[-2] * 1.01, 51),
            weights=counts[1:-1],
        )
        marks = {
            "median": result.kl_quantile(0.5),
            "mean": result.kl,
            "99%": result.kl_quantile(0.99),
        }
        for (name, value), style in zip(marks.items(), (":", "-", "--"), strict=True):
            axes.axvline(value, color="black", linestyle=style, label=f"{name} {value:.3g}")
        axes.set_xscale("log")
        axes.legend()
    unseen = (
        f"; not drawn: {counts[0]} at 0, {counts[-1]} infinite" if counts[0] or counts[-1] else ""
    )
    axes.set(
        xlabel="KL(reference ‖ candidate), nats",
        ylabel="samples",
        title=f"{result.count} samples{unseen}",
    )
