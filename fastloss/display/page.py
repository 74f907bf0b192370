"""A result as one page, which fetches nothing and has no script."""

import base64
import html
import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

from .._base.extras import require
from . import plots
from .forests import estimate, main_figures
from .style import Panel
from .text import Table, printable

type About = Sequence[tuple[str, str]]

_HIGHER_IS_BETTER = (
    "auc",
    "average_precision",
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "mean_iou",
    "r2",
)
_LOWER_IS_BETTER = ("loss", "perplexity", "mae", "rmse")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 78rem; margin: 0 auto; padding: 1rem; }
h1, h2, li, p { overflow-wrap: anywhere; }
h2 { margin-top: 2rem; font-size: 1.2rem; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .8rem .2rem 0; border-bottom: 1px solid #ddd; text-align: left;
         white-space: pre; }
h2:first-of-type + .table td + td { white-space: pre-wrap; overflow-wrap: anywhere; }
.plots { display: grid; gap: 1rem;
         grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); }
img { width: 100%; }
"""


def _sentence(result: Any, name: str) -> str:
    """It claims a difference only where the interval excludes 0."""
    value, low, high = estimate(result, name)
    both = (
        f"{getattr(result, name):.5g} against the baseline's {getattr(result.baseline, name):.5g}"
    )
    if math.isnan(low):
        return f"{name} is {both}. There is no interval, so this may be chance."
    bounds = f"the 95% interval of the difference is {low:+.3g} to {high:+.3g}"
    if low <= 0 <= high:
        return f"{name} is {both}. These samples do not show a difference: {bounds}."
    verdict = "better" if (value > 0) == (name in _HIGHER_IS_BETTER) else "worse"
    return f"{name} is {verdict}, at {both}: {bounds}."


def _comparison(result: Any) -> str:
    names = [name for name in main_figures(result) if name in _HIGHER_IS_BETTER + _LOWER_IS_BETTER]
    items = "".join(f"<li>{html.escape(_sentence(result, name))}</li>" for name in names)
    caution = ""
    if result.has_intervals:
        caution = (
            "<p>Each interval stands alone. Among many figures or groups, about one in twenty "
            "excludes 0 by chance.</p>"
        )
    return f"<h2>Against the baseline</h2><ul>{items}</ul>{caution}"


def _section(table: Table, prefix: str = "") -> str:
    return f'<h2>{html.escape(prefix + table.title)}</h2><div class="table">{table.html()}</div>'


def _image(panel: Panel) -> str:
    """As an image, an SVG can run nothing. Its text is set by the browser, which has more fonts."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "", "text.usetex": False}
    picture = io.BytesIO()
    with require("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plots.figure_of([panel]).savefig(picture, format="svg", metadata={"Date": None})
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{html.escape(panel.title)}" src="data:image/svg+xml;base64,{data}">'


def _document(title: str, about: About, sections: Sequence[str], panels: Sequence[Panel]) -> str:
    rows = [[printable(name), printable(value)] for name, value in about]
    images = "".join(map(_image, panels))
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{html.escape(title)}</title><style>{_STYLE}</style></head><body>",
            f"<h1>{html.escape(title)}</h1>",
            _section(Table("What was evaluated", None, rows)),
            *sections,
            f'<h2>Plots</h2><div class="plots">{images}</div>' if images else "",
            "</body></html>\n",
        ]
    )


def page(result: Any, title: str, about: About) -> str:
    figures, *others = map(_section, result.tables())
    comparison = [_comparison(result)] if result.baseline else []
    return _document(title, about, [*comparison, figures, *others], plots.panels_of(result))


def page_of_comparisons(named: plots.Named, about: About) -> str:
    sections = [
        _section(table, f"{printable(name)}: ")
        for name, result in named
        for table in result.tables()
    ]
    return _document("Model comparison", about, sections, plots.comparison_panels(named))
