"""What all plots share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._base.extras import require
from .text import printable

# Okabe and Ito's colours, which readers with any kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MODEL, BASELINE = COLOURS[:2]
GUIDE = frozendict(color="0.55", linestyle=":", linewidth=1, zorder=0)
MAX_LABEL = 26


class Panel(NamedTuple):
    title: str
    draw: Callable[[Any], None]  # on Matplotlib's axes


def label(name: Any) -> str:
    """A name from users' data: short, and not read as a formula."""
    text = printable(name)
    if len(text) > MAX_LABEL:
        text = f"{text[: MAX_LABEL // 2]}…{text[-MAX_LABEL // 2 + 1 :]}"
    return text.replace("$", r"\$")


def models(result: Any) -> list[tuple[str, Any, dict[str, Any]]]:
    """The name, result and line style of the model, and of its baseline."""
    own = ("model", result, {"color": MODEL, "zorder": 3})
    if result.baseline is None:
        return [own]
    return [own, ("baseline", result.baseline, {"color": BASELINE, "linestyle": "--", "zorder": 2})]


def plain_log_ticks(axis: Any) -> None:
    """Once a logarithmic axis has its limits: a few labels over any range."""
    ticker, (low, high) = require("matplotlib.ticker", "plot"), axis.get_view_interval()
    if high < 8 * low:
        axis.set_major_locator(ticker.MaxNLocator(4))
    else:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 3), numticks=7)
        )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:.3g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def say(axes: Any, text: str) -> None:
    """In the place of a plot that has nothing to show."""
    axes.text(0.5, 0.5, text, ha="center", va="center", color="0.35", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])
