"""Temperature scaling."""

import math
from typing import NamedTuple, Unpack

import numpy as np

from .._base.types import Array, Input
from .accumulator import checked_kind, questions_about
from .checks import Evidence, Questions
from .inputs import Part, line_up_rows
from .options import RowOptions, Settings, options_of, takes
from .rows import RowStatistics
from .run import Recipe, run
from .summaries.base import Record, summary
from .summaries.cells import Cells
from .summaries.sums import Sum

_GAP_MOMENTS = RowStatistics("gap_moments", "logits")
_NOISE = 1e-6  # relative, of the sums in float32


class _Gaps(NamedTuple):
    """From the top logit: to the label's, and the mean and variance that the model expects."""

    actual: Array
    expected: Array
    variance: Array


@summary
class _Sums(Record):
    count: Sum
    actual: Sum
    expected: Sum
    variance: Sum


def _measure(recipe: Recipe, part: Part) -> list[_Gaps]:
    (gaps,) = _GAP_MOMENTS(
        part, recipe.models, recipe.kind, [None] * 3, recipe.temperature, recipe.eps
    )
    return [_Gaps(*gaps)]


def _summarise(recipe: Recipe, gaps: _Gaps, cells: Cells) -> _Sums:
    return _Sums(Sum(cells.samples), *cells.sums(*gaps))


@takes(RowOptions)
def fit_temperature(logits: Input, target: Input, **options: Unpack[RowOptions]) -> float:
    """Finds the temperature that minimises the mean cross-entropy, which calibrates a model.

    Raises ValueError if none does: when every prediction is right, or no better than chance.

    Returns
    -------
    float
        The temperature by which to divide the logits.

    Examples
    --------
    >>> round(fit_temperature([[2.0, 0.0]] * 4, [0, 0, 0, 1]), 6)  # 2 / log 3
    1.820478
    """
    if target is None:
        raise TypeError("target is None; expected labels")
    given = options_of(options, RowOptions)
    batch, kind = (
        line_up_rows({"logits": logits}, target, given),
        checked_kind(given, ("logits", "probs")),
    )
    questions = questions_about(batch, kind, given.kind is None, given.shift is None)
    recipe = Recipe(
        _measure,
        _summarise,
        Settings(),
        batch.models,
        batch.ignored,
        None,
        batch.width,
        kind,
        1,
        given.eps,
    )
    # The loss is convex in the coldness 1 / T, and lowest where the mean gap from the top to the
    # label is the gap that the model expects. Newton's method on the logarithm of their ratio,
    # which is nearly linear at both ends, gets there in a few steps.
    coldness, too_low, too_high = 1.0, 0.0, math.inf
    for _ in range(200):
        state, _ = run(recipe._replace(temperature=1 / coldness), batch, questions, Evidence())
        (sums,), questions = state.whole.models.each, Questions()
        actual, expected, variance = (
            sums.actual.total[0],
            sums.expected.total[0],
            sums.variance.total[0],
        )
        count = int(sums.count.total[0])
        if not count or not math.isfinite(actual):
            raise ValueError(
                f"the loss is {actual if count else math.nan} over {count} samples "
                "at any temperature"
            )
        if not actual:
            raise ValueError("no temperature minimises the loss, because no prediction is wrong")
        with np.errstate(all="ignore"):
            excess, slope = np.log(expected / actual), variance / expected
            step = float(coldness * (1 + excess / slope))
        if slope < _NOISE and excess < _NOISE and not too_low:
            raise ValueError(
                "no temperature minimises the loss, because the logits are no better than chance"
            )
        if excess > _NOISE:
            too_low = coldness
        elif excess < 0:
            too_high = coldness
        if abs(excess) <= _NOISE and abs(step / coldness - 1) < 0.1:
            return 1 / step
        if too_low < step < too_high:
            coldness = max(step, coldness / 1024)
        elif too_low and too_high < math.inf:
            coldness = math.sqrt(too_low * too_high)
        else:
            coldness *= 16 if too_low else 1 / 16
        if too_high < too_low * (1 + _NOISE):
            break
    return 1 / coldness
