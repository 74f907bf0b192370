"""The log-probabilities of a few classes of each row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import result_dtype, widen
from .._base.docstrings import described_by
from .._base.domains import check_label_type, class_index, search
from .._base.errors import shape_mismatch, single_class, without_axis
from .._base.slices import sample_slices
from .._base.types import Array, Input
from .._binding.arrays import as_array
from .._binding.kernel import Kernel
from .._binding.options import axis_index, integer, positive
from .._sources.rows import Rows, classes_last, map_rows, rows_of
from .cross_entropy import cross_entropy
from .gradients import value_and_grad
from .parameters import MEANINGS
from .softmax import softmax

_NORMALIZER = Kernel("log_normalizer", "logits")
_PART = 1 << 15  # picks at a time


class TopK(NamedTuple):
    """What `top_k` returns.

    Parameters
    ----------
    index
        The best classes of each row, best first.
    log_prob
        Their log-probabilities.
    rest
        The log-probability of all the other classes, which is accurate even when it is tiny.
    """

    index: Array  # type: ignore[assignment]
    log_prob: Array
    rest: Array


def _rows_of(logits: object, axis: int) -> tuple[Rows, int]:
    """With the classes last; and where those were."""
    rows = rows_of(logits, "logits")
    return classes_last(rows, axis), axis_index(axis, rows.ndim)


def _at_classes(rows: Array, classes: Array, kept: Array, temperature: float) -> Array:
    log_sum, top = _NORMALIZER.statistics(
        rows,
        labels=None,
        mask=kept.any(-1),
        dtypes=(None, None),
        ignore_index=None,
        temperature=temperature,
    )
    picked, top = widen(np.take_along_axis(rows, classes, -1)), top[..., None]
    with np.errstate(all="ignore"):
        half_gaps = np.where(
            picked == top, 0, np.divide(picked, 2, dtype=np.float64) - top / np.float64(2)
        )
        values = half_gaps / temperature * 2 - log_sum[..., None]
        return np.asarray(np.where(kept, values, 0), log_sum.dtype)


class Picks(NamedTuple):
    """Rows with their classes last, and the classes that are picked from each."""

    rows: Rows
    axis: int  # where the classes were
    indices: Array
    ignored: np.float64
    is_single: bool  # the index has no axis for them

    @staticmethod
    def of(logits: object, index: object, axis: int, ignore_index: int) -> Picks:
        (rows, axis), given = _rows_of(logits, axis), as_array(index, "index")
        width = rows.shape[-1]
        shape, is_single = (*rows.shape[:axis], width, *rows.shape[axis:-1]), given.ndim < rows.ndim
        if width == 1:
            raise single_class("logits", shape, axis, "log_sigmoid")
        if given.dtype.kind in "fV" and given.itemsize <= 4:
            check_label_type(given.dtype, width)
        try:
            indices = widen(given)[..., None] if is_single else np.moveaxis(widen(given), axis, -1)
            if indices.ndim != rows.ndim or (is_single and given.shape != rows.shape[:-1]):
                raise ValueError
            indices = np.broadcast_to(indices, rows.shape[:-1] + indices.shape[-1:])
        except ValueError:
            expected = f"{without_axis(shape, axis)}, or that with any size on axis {axis}"
            raise shape_mismatch(("logits", "index"), shape, given.shape, expected) from None

        ignored = np.float64(
            np.nan if ignore_index is None else integer("ignore_index", ignore_index)
        )
        picks = Picks(rows, axis, indices, ignored, is_single)
        for part in picks.parts():
            classes, kept = picks.at(part)
            if (kept & ((classes != indices[part]) | (classes < 0) | (classes >= width))).any():
                raise search("index", given, class_index(width), [(given, ignored)]) or ValueError
        return picks

    def parts(self) -> Iterator[tuple[slice, ...]]:
        """Of the rows, so that the temporaries for their picks stay small."""
        return sample_slices(self.indices.shape[:-1], (), _PART // max(self.indices.shape[-1], 1))

    def at(self, rows: Any) -> tuple[Array, Array]:
        """The classes, and which of them are not ignored."""
        kept = self.indices[rows] != self.ignored
        with np.errstate(invalid="ignore"):
            return np.where(kept, self.indices[rows], 0).astype(np.intp, copy=False), kept

    def pulls(self, upstream: Array) -> Array:
        """What the gradient of each pick is multiplied by."""
        lined_up = upstream[..., None] if self.is_single else np.moveaxis(upstream, self.axis, -1)
        return np.where(self.indices != self.ignored, lined_up, 0)


def log_probs_gradient(
    rows: Array, classes: Array, pulls: Array, temperature: float, out: Array | None = None
) -> Array:
    """Of Σ pulls·log_probs, with the classes last."""
    if classes.shape[-1] == 1:  # that kernel keeps the digits of p - 1
        weights = np.where(np.isfinite(pulls), np.abs(pulls), 1)
        _, slopes = value_and_grad(cross_entropy, out=out)(
            rows,
            classes[..., 0],
            temperature=temperature,
            sample_weight=weights[..., 0],
            reduction="none",
        )
        slopes *= np.where(weights > 0, -pulls / weights, 0).astype(slopes.dtype)
        return slopes
    slopes, pulls = softmax(rows, temperature=temperature, out=out), pulls / temperature
    slopes *= -pulls.sum(-1, keepdims=True).astype(slopes.dtype)
    slopes[~pulls.any(-1)] = 0  # whatever such a row holds
    samples = np.indices(classes.shape, sparse=True)[:-1]
    np.add.at(slopes, (*samples, classes), pulls)
    return slopes


@described_by(MEANINGS)
def log_probs(
    logits: Input,
    index: Input,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
) -> Array:
    """The log-probabilities of given classes, as for multiple choice or preference training.

    log softmax(logits / temperature) at `index`, without forming the rest.

    Parameters
    ----------
    index
        One class for each row, or several along `axis` as in `np.take_along_axis`.
    ignore_index
        An index that gives 0.

    Returns
    -------
    ndarray
        The log-probabilities, in the shape of `index`.

    Examples
    --------
    >>> log_probs([[0.0, 0.0], [5.0, 0.0]], [1, -100])
    array([-0.69314718,  0.        ])
    """
    picks = Picks.of(logits, index, axis, ignore_index)
    temperature = positive("temperature", temperature)

    def of_part(part: tuple[slice, ...]) -> Array:
        classes, kept = picks.at(part)

        def of_block(at: Any, block: list[Array], counted: Array | None) -> list[Array]:
            return [_at_classes(block[0], classes[at], kept[at], temperature)]

        return map_rows(of_block, [picks.rows[part]], kept.any(-1), [0])[0]

    values = np.empty(picks.indices.shape, result_dtype(picks.rows))  # type: ignore[arg-type]
    for part in picks.parts():
        values[part] = of_part(part)
    result: Array = values[..., 0][()] if picks.is_single else np.moveaxis(values, -1, picks.axis)
    return result


@described_by(MEANINGS)
def top_k(logits: Input, k: int, *, axis: int = -1, temperature: float = 1.0) -> TopK:
    """The `k` likeliest classes under softmax(logits / temperature).

    Ties go to the lower index. An undefined row has the indices −1, and NaN.

    Parameters
    ----------
    k
        How many classes to keep.

    Returns
    -------
    TopK
        The classes and their log-probabilities, with `k` entries on `axis`, and that of the rest.

    Examples
    --------
    >>> top_k([[1.0, 3.0, 2.0]], 2).index
    array([[1, 2]])
    """
    rows, axis = _rows_of(logits, axis)
    if not 1 <= integer("k", k) <= rows.shape[-1]:
        raise ValueError(f"k is {k}; expected from 1 to the {rows.shape[-1]} classes")

    def of_block(_: Any, block: list[Array], counted: Array | None) -> list[Array]:
        return _NORMALIZER.top_k(block[0], k, temperature=temperature)

    index, log_prob, rest = map_rows(of_block, [rows], None, [0] * 3)
    return TopK(np.moveaxis(index, -1, axis), np.moveaxis(log_prob, -1, axis), rest[()])
