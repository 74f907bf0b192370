"""Turns scikit-learn's labels into class indices, without sorting the samples."""

from typing import Any

import numpy as np

from .._base.frames import categories_of
from .._base.types import Array
from ._shared import ordinary, require, tabular

_SAMPLE = 4096  # labels in which every class nearly always shows
_MAX_TABLE = 1 << 20


def as_labels(value: Any, labels: Any = None) -> Any:
    """Text in a column of pandas, polars or Arrow becomes its index among the sorted classes."""
    coded = categories_of(value) if labels is None and not hasattr(value, "columns") else None
    if coded is None or not all(isinstance(name, str) for name in coded.names):
        return tabular(value)
    require(coded.codes.min(initial=0) >= 0)
    return np.argsort(np.argsort(coded.names)).take(coded.codes)


def as_column(value: Any) -> Array:
    array = ordinary(value)
    require(
        array.size
        and (
            array.ndim == 1
            or (
                array.shape[1:] == (1,) and hasattr(value, "shape") and array.dtype.kind not in "UO"
            )
        )
    )
    return array.reshape(-1)


def class_indices(y: Array, labels: Any, count: int) -> Array:
    """The index of each label among `count` sorted classes, which must all occur unless `labels`
    names them. Integers that look like indices already are left for the kernel to check."""
    require(y.dtype.kind in "biufUO" and count >= 2)
    if labels is not None:
        classes = ordinary(labels)
        require(classes.ndim == 1 and (classes[1:] > classes[:-1]).all())
    else:
        classes = np.unique(y[:: max(len(y) // max(_SAMPLE, 16 * count), 1)])
        if len(classes) < count:
            classes = _all_classes(y)
    is_text = y.dtype.kind in "UO"
    require(len(classes) == count)
    if is_text:
        require(all(isinstance(name, str) for name in classes.tolist()))
        return _look_up_text(y, classes)
    require(
        classes.dtype.kind in "biuf"
        and np.isfinite(classes).all()
        and (classes == np.floor(classes * 1.0)).all()
    )
    if classes[0] == 0 and classes[-1] == count - 1 and (count > 2 or y.dtype.kind != "f"):
        return y
    if count == 2:
        is_second = y == classes[1]
        require(np.count_nonzero(is_second) + np.count_nonzero(y == classes[0]) == len(y))
        return np.asarray(is_second)
    return _look_up_numbers(y, classes)


def _all_classes(y: Array) -> Array:
    if y.dtype.kind == "O":
        return np.array(sorted(set(y.tolist())), object)
    if y.dtype.kind in "iu" and 0 <= y.min() <= y.max() < _MAX_TABLE:
        return np.flatnonzero(np.bincount(y.astype(np.intp, copy=False)))
    return np.unique(y)


def _look_up_numbers(y: Array, classes: Array) -> Array:
    low, span = int(classes[0]), int(classes[-1]) - int(classes[0])
    if y.dtype.kind != "i" or span > _MAX_TABLE:
        return _search(y, classes)
    table = np.full(span + 3, -1, np.int32)  # labels beyond either end clip to a -1
    table[classes.astype(np.int64) - low + 1] = np.arange(len(classes))
    return table.take(np.subtract(y, low - 1, dtype=np.int64), mode="clip")


def _look_up_text(y: Array, classes: Array) -> Array:
    if y.dtype.kind == "U":
        return _search(y, classes.astype(str))
    index = {name: i for i, name in enumerate(classes.tolist())}
    return np.fromiter(map(index.get, y.tolist()), np.int32, len(y))


def _search(y: Array, classes: Array) -> Array:
    indices = np.searchsorted(classes, y)
    require((classes.take(indices, mode="clip") == y).all())
    return indices
