"""The confusion matrix and the weakest classes."""

import functools
from typing import Any

import numpy as np

from .._base.types import Array
from .style import BASELINE, MODEL, Panel, label

MAX_CONFUSED, MAX_ANNOTATED, MAX_WEAKEST = 20, 10, 15


def _draw_confusion(matrix: Array, names: Array, shown: Array, axes: Any) -> None:
    shares = (matrix / matrix.sum(1, keepdims=True))[np.ix_(shown, shown)]
    image = axes.imshow(np.nan_to_num(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    labels = [label(name) for name in names[shown].tolist()]
    size = "x-small" if len(shown) > MAX_ANNOTATED else "small"
    slant = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if sum(map(len, labels)) > 30
        else {}
    )
    axes.set_xticks(range(len(shown)), labels, fontsize=size, **slant)
    axes.set_yticks(range(len(shown)), labels, fontsize=size)
    axes.set(xlabel="predicted", ylabel="true")
    if len(shown) > MAX_ANNOTATED:
        axes.figure.colorbar(image, ax=axes, label="share of the true class")
        return
    for (row, column), share in np.ndenumerate(shares):
        if share > 0:
            text = f"{share:.0%}" if share >= 0.005 else "<1%"
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                fontsize="x-small" if len(shown) > 5 else "medium",
                color="white" if share > 0.55 else "black",
            )


def _most_confused(matrix: Array) -> Array:
    """The classes of the largest cells off the diagonal."""
    if len(matrix) <= MAX_CONFUSED:
        return np.arange(len(matrix))
    mistakes = np.where(np.eye(len(matrix), dtype=bool), 0, matrix)
    largest = np.argsort(-mistakes, None, kind="stable")[: MAX_CONFUSED**2]
    in_pairs = np.stack(np.unravel_index(largest, matrix.shape), 1).ravel()
    return np.array(list(dict.fromkeys(in_pairs.tolist()))[:MAX_CONFUSED])


def _draw_weakest(result: Any, shown: Array, axes: Any) -> None:
    classes, rows = result.per_class, np.arange(len(shown))
    axes.barh(rows, classes.f1[shown], 0.6, color=MODEL, label="model" if result.baseline else None)
    for row in rows[classes.f1[shown] == 0]:  # which would look like a class without a value
        axes.text(0.01, row, "0", va="center", fontsize="small", color=MODEL)
    if result.baseline:
        theirs = result.baseline.per_class.f1[shown]
        axes.plot(
            theirs,
            rows,
            "D",
            color=BASELINE,
            markeredgecolor="black",
            markersize=5,
            label="baseline",
            clip_on=False,
        )
    pairs = zip(classes.names[shown].tolist(), classes.support[shown].tolist(), strict=True)
    axes.set_yticks(
        rows, [f"{label(name)} ({support:,.6g})" for name, support in pairs], fontsize="small"
    )
    axes.set(
        xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="F1 score", ylabel="class (support)"
    )


def class_panels(result: Any) -> list[Panel]:
    classes, panels = result.per_class, []
    if (matrix := result.confusion) is not None:
        shown = _most_confused(matrix)
        which = (
            f", {len(shown)} most confused of {len(matrix):,}" if len(shown) < len(matrix) else ""
        )
        panels.append(
            Panel(
                f"Confusion{which}",
                functools.partial(_draw_confusion, matrix, classes.names, shown),
            )
        )
    occurring = np.flatnonzero(classes.support > 0)
    weakest = occurring[np.lexsort((-classes.support[occurring], classes.f1[occurring]))][
        :MAX_WEAKEST
    ]
    title = (
        "Classes, weakest first"
        if len(weakest) == len(occurring)
        else f"The {len(weakest)} weakest of {len(occurring):,} classes"
    )
    return [*panels, Panel(title, functools.partial(_draw_weakest, result, weakest))]
