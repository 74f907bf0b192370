"""A result's panels, and the Matplotlib figures that hold them."""

import functools
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base.extras import require
from .classes import class_panels
from .curves import binary_panels, reliability_panels
from .errors import kl_panel, regression_panels
from .forests import forest_panels
from .style import Panel, label, say

PANEL_SIZE = 4.6, 4.3  # inches

type Named = Sequence[tuple[str, Any]]


def formats() -> set[str]:
    known = require("matplotlib.figure", "plot").Figure().canvas.get_supported_filetypes()
    return set(known) - {"pgf"}  # which would need LaTeX


def panels_of(result: Any) -> list[Panel]:
    if hasattr(result, "kl"):
        return comparison_panels([("candidate", result)])
    if not result.count:
        return []
    if hasattr(result, "curve"):
        panels = binary_panels(result)
    elif hasattr(result, "rmse"):
        panels = regression_panels(result)
    else:
        is_language_model = "perplexity" in result.headline
        panels = [] if is_language_model else class_panels(result)
        if hasattr(result, "reliability"):
            panels += reliability_panels(result, False)
    return panels + forest_panels(result)


def comparison_panels(named: Named) -> list[Panel]:
    panels = [kl_panel(named)]
    for name, result in named:
        panels += forest_panels(result, f"{label(name)}: " if len(named) > 1 else "")
    return panels


def _png(figure: Any) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def figure_of(panels: Sequence[Panel], title: str = "") -> Any:
    panels = panels or [Panel("", functools.partial(say, text="nothing to draw"))]
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    size = PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows
    # LaTeX would run what users' names say.
    with (
        require("matplotlib", "plot").rc_context({"text.usetex": False}),
        np.errstate(all="ignore"),
    ):
        figure = require("matplotlib.figure", "plot").Figure(size, dpi=110, layout="constrained")
        if title:
            figure.suptitle(title)
        for place, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.set_title(panel.title, fontsize="medium", fontweight="bold")
            axes.spines[["top", "right"]].set_visible(False)
            panel.draw(axes)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(
                    loc="upper center",
                    bbox_to_anchor=(0.5, -0.16),
                    frameon=False,
                    fontsize="small",
                    labelspacing=0.25,
                )
    figure._repr_png_ = functools.partial(_png, figure)  # for notebooks that have not used pyplot
    return figure


def _samples(result: Any) -> str:
    return f"{result.count:,} samples" + (
        f" (not drawn: {result.undefined:,} NaN)" if result.undefined else ""
    )


def plot(result: Any) -> Any:
    return figure_of(panels_of(result), _samples(result))


def plot_comparisons(named: Named) -> Any:
    return figure_of(comparison_panels(named), _samples(named[0][1]))
