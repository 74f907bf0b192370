"""Values in buckets under 1% wide, so that their quantiles are within 0.5%.

A value's bucket is the top of its float64 bits: the sign, the exponent and seven more.
"""

import math

import numpy as np

from ..._base.types import Array
from ..._sources.columns import distinct
from .base import OMITTED
from .cells import Cells
from .keyed import ByKey
from .sums import Sum

_DROPPED_BITS = 45
_TOP_HALF = 1 if np.little_endian else 0


def _buckets(values: Array) -> Array:
    return values.astype(np.float64).view(np.int64) >> _DROPPED_BITS


def histogram(cells: Cells, values: Array) -> ByKey[Sum]:
    if cells.is_by_draw:
        return OMITTED  # type: ignore[no-any-return]
    if values.dtype == np.float32:  # its top half has those seven bits too
        halves, codes = distinct(values.view(np.uint16)[_TOP_HALF::2])
        ids = _buckets((halves.astype(np.uint32) << 16).view(np.float32))
    else:
        ids, codes = distinct(_buckets(values))
    return cells.by_key(codes, ids, lambda finer: Sum(finer.weight))


def quantile(table: ByKey[Sum], cell: int, q: float, is_weighted: bool) -> float:
    """Without weights, it interpolates between neighbouring values as `np.quantile` does."""
    entries = table.entries_of(cell)
    entries = entries[table.sums.total[entries] > 0]
    edges = (table.keys[entries] << _DROPPED_BITS).view(np.float64)
    middles = (edges.view(np.int64) + (1 << _DROPPED_BITS - 1)).view(np.float64)
    values = np.where((edges == 0) | np.isinf(edges), edges + 0, middles)
    order = np.argsort(values)
    values, reached = values[order], np.cumsum(table.sums.total[entries[order]])
    if is_weighted:
        return float(values[min(np.searchsorted(reached, q * reached[-1]), len(values) - 1)])
    place = q * (reached[-1] - 1)
    low, high = values[np.searchsorted(reached, [math.floor(place), math.ceil(place)], "right")]
    return float(low if low == high else low + (high - low) * (place % 1))
