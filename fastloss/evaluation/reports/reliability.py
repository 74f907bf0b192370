"""Whether stated probabilities come true as often as they say."""

from typing import Any

import numpy as np

from ..._base.types import Array
from ..records import Arrays, record
from ..report import Facts
from ..summaries.cells import Bins

_Z = 1.959963984540054  # of a 95% interval


@record
class Reliability(Arrays):
    """How often stated probabilities came true, by bin. Values are NaN for an empty bin.

    Parameters
    ----------
    edges
        Bin i holds the probabilities in (edges[i], edges[i + 1]].
    count
        The number of samples in each bin.
    confidence
        The mean of the probabilities in each bin.
    accuracy
        The share that came true.
    accuracy_low, accuracy_high
        Its 95% interval. NaN unless each sample is a draw of its own.
    """

    edges: Array
    count: Array
    confidence: Array
    accuracy: Array
    accuracy_low: Array
    accuracy_high: Array

    def _columns(self) -> dict[str, Any]:
        columns = {"low": self.edges[:-1], "high": self.edges[1:]} | self._fields()
        del columns["edges"]
        return columns


def calibration_error(bins: Bins) -> Array:
    gaps = np.abs(bins.true.total - bins.stated.total)
    return np.asarray(gaps.sum(1) / bins.weight.total.sum(1))


def reliability(bins: Bins, cell: int, edges: Array, facts: Facts) -> Reliability:
    weight, squares = bins.weight.total[cell], bins.squared_weight.total[cell]
    rate = bins.true.total[cell] / weight

    # Wilson's interval, for as many unweighted samples as would give the same variance.
    variance = (
        bins.true_by_squared_weight.total[cell] * (1 - 2 * rate) + squares * rate**2
    ) / weight**2
    is_mixed = (rate > 0) & (rate < 1)
    spread = _Z**2 * np.where(is_mixed, variance / (rate * (1 - rate)), squares / weight**2)
    if facts.has_sequences or "cluster" in facts.given:
        spread = spread * np.nan
    middle = (rate + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * np.maximum(rate * (1 - rate), 0) + spread**2 / 4) / (1 + spread)
    count = bins.count.total[cell].astype(np.int64)
    low, high = np.where(rate == 0, 0 * spread, middle - reach), np.minimum(middle + reach, 1)
    return Reliability(edges, count, bins.stated.total[cell] / weight, rate, low, high)
