"""An interval for any figure, from the figure's values with each draw left out in turn.

That is the jackknife. The interval is Student's, on a scale where the figure has no bounds. Its
degrees of freedom are Satterthwaite's, so it widens when a few draws decide the figure.
"""

import math
from typing import NamedTuple
lazy import statistics

import numpy as np

from .._base.types import Array
from .summaries.base import Move

MIN_DRAWS = 20
MIN_DRAWS_THAT_MATTER = 10
MIN_FREEDOM = 4


class Interval(NamedTuple):
    """A figure with its confidence interval.

    All but the value are NaN where there are too few draws to say, and for figures without one.

    Parameters
    ----------
    value
        The figure, or the difference.
    low
        The lower bound.
    high
        The upper bound.
    stderr
        The standard error.
    """

    value: float
    low: float
    high: float
    stderr: float


class Errors(NamedTuple):
    stderr: Array
    freedom: Array


def jackknife(
    values: Array, left_out: Array, pools: Move, is_drawn: Array, is_difference: bool
) -> Errors:
    """`left_out` has an entry for each draw of each pool; `is_drawn` says which have samples."""
    draws = pools.add(is_drawn)
    changes = np.where(is_drawn, left_out - values[pools.joined], 0)
    unit = pools.largest(np.abs(changes), 0)  # which keeps fourth powers in range
    changes = changes / unit[pools.joined]
    deviations = np.where(is_drawn, changes - (pools.add(changes) / draws)[pools.joined], 0)
    squares, fourths = pools.add(deviations**2), pools.add(deviations**4)
    stderr = unit * np.sqrt(squares * (draws - 1) / draws)
    freedom = np.minimum(2 * squares**2 / np.maximum(fourths - squares**2 / draws, 0), draws - 1)

    is_sound = (freedom >= MIN_FREEDOM) & (stderr > 1e-13 * np.abs(values))  # or it is rounding
    if not is_difference:
        is_sound &= pools.add(np.abs(changes) > 1e-9) >= MIN_DRAWS_THAT_MATTER
    else:  # two models may agree on every draw
        agree = (unit == 0) & (values == 0)
        stderr, freedom = np.where(agree, 0, stderr), np.where(agree, draws - 1, freedom)
        is_sound |= agree
    return Errors(np.where(is_sound & (draws >= MIN_DRAWS), stderr, np.nan), freedom)


def _student(level: float, freedom: float) -> float:
    """The two-sided quantile, expanded around the normal's: Abramowitz and Stegun 26.7.5."""
    z = -statistics.NormalDist().inv_cdf((1 - level) / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))


def interval(
    value: float, stderr: float, freedom: float, level: float, bounds: tuple[float, float]
) -> Interval:
    lowest, highest = bounds
    if not (stderr >= 0 and lowest < value < highest):
        return Interval(value, math.nan, math.nan, math.nan)
    reach = _student(level, freedom) * stderr
    above, below = value - lowest, highest - value
    factor = math.exp(min(reach / above + reach / below, 700))
    if math.isfinite(above + below):  # on the scale of log-odds
        low, high = (
            lowest + (above + below) * above / (above + below * f) for f in (factor, 1 / factor)
        )
    elif math.isfinite(above):  # on that of logarithms
        low, high = lowest + above / factor, lowest + above * factor
    elif math.isfinite(below):
        low, high = highest - below * factor, highest - below / factor
    else:
        low, high = value - reach, value + reach
    return Interval(value, low, high, stderr)
