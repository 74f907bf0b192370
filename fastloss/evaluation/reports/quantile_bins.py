"""Bins of a binary report that each hold the same weight, made from its ranked scores."""

from collections.abc import Callable

import numpy as np

from ..._base.types import Array
from ..summaries.cells import Bins
from ..summaries.ranking import Ranking
from ..summaries.sums import Sum


def _sums_by_bin(scores: Array, terms: Array | None, limits: Array) -> Array:
    """Of ascending scores. Without terms, each is 1."""
    ends = np.concatenate([[0], np.searchsorted(scores, limits, "right")])
    if terms is None:
        return np.diff(ends).astype(np.float64)
    sums = np.add.reduceat(np.concatenate([terms, [0]]), ends, dtype=np.float64)[:-1]
    return np.where(np.diff(ends) > 0, sums, 0)


def _quantiles(
    ranking: Ranking, samples: Ranking, cell: int, shares: Array, is_weighted: bool
) -> tuple[Array, Array, Array]:
    """The scores on either side of each quantile, and how far it is between the two."""
    scores, repeats = samples.sorted.run(2 * cell)
    if repeats is None and not is_weighted:  # as np.quantile has it
        places = shares * (len(scores) - 1)
        below = np.round(places, 6).astype(np.intp)
        above = np.minimum(below + 1, len(scores) - 1)
        return scores[below], scores[above], np.maximum(places - below, 0)
    falling, false, true = ranking.sorted.curve(cell)
    at_or_above = false + true
    places = np.searchsorted(at_or_above, (1 - shares) * at_or_above[-1], "right")
    found = falling[np.minimum(places, len(falling) - 1)]
    return found, found, np.zeros(len(shares))


def quantile_bins(
    ranking: Ranking,
    samples: Ranking,
    count: int,
    probabilities: Callable[[Array], Array],
    is_weighted: bool,
) -> tuple[Array, Bins]:
    """Each cell's edges, and the bins. `samples` ranks all scores without weights."""
    edges = np.full((ranking.cell_count, count + 1), np.nan)
    bins = Bins(*(Sum(np.zeros((ranking.cell_count, count))) for _ in range(6)))
    for cell in np.flatnonzero(np.diff(samples.sorted.bounds)[::2]).tolist():
        below, above, fractions = _quantiles(
            ranking, samples, cell, np.linspace(0, 1, count + 1), is_weighted
        )
        low, high = (probabilities(x.astype(np.float64)) for x in (below, above))
        edges[cell], limits = (
            low + (high - low) * fractions,
            np.concatenate([below[1:-1], [np.inf]]),
        )
        bins.count.total[cell] = _sums_by_bin(*samples.sorted.run(2 * cell), limits)
        for is_positive in (0, 1):
            scores, weights = ranking.sorted.run(2 * cell + is_positive)
            weight = _sums_by_bin(scores, weights, limits)
            stated = probabilities(scores) * (1 if weights is None else weights)
            squares = weight
            if is_weighted and weights is not None:  # a thinned score's weight is not one sample's
                squares = _sums_by_bin(scores, weights**2, limits) * (
                    np.nan if ranking.thinned else 1
                )
            bins.weight.total[cell] += weight
            bins.stated.total[cell] += _sums_by_bin(scores, stated, limits)
            bins.squared_weight.total[cell] += squares
        bins.true.total[cell], bins.true_by_squared_weight.total[cell] = weight, squares
    return edges, bins
