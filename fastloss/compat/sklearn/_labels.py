"""Turns scikit-learn's labels into class indices, without sorting the samples."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, check_array  # both are documented

from ..._base.frames import categories_of, library_of
from ..._base.types import Array
from ..._sources.columns import categories, numbered
from .._shared import ordinary, require, tabular

_SAMPLE = 4096  # labels in which every class nearly always shows
_MAX_TABLE = 1 << 20
_LABEL = int | float | str | np.number | np.bool_
_MAX_CLASSES = 1 << 16  # more are probably scores, which the original refuses


class Numbered(NamedTuple):
    """A column of labels, and a code below `size` for each."""

    given: Any
    codes: Array
    size: int

    def _examples(self, step: int) -> Array:
        """A row for each code, or −1 if none of the rows that were looked at has it."""
        rows = np.full(self.size, -1)
        rows[self.codes[::step]] = np.arange(0, len(self.codes), step)
        return rows

    def occurring(self) -> Array:
        rows = self._examples(len(self.codes) // _SAMPLE + 1)
        return np.flatnonzero((rows if rows.min() >= 0 else self._examples(1)) >= 0)

    def labels(self, codes: Array) -> Array:
        """As scikit-learn would convert them: the dtype shows in its reports."""
        rows = self._examples(len(self.codes) // _SAMPLE + 1)[codes]
        if rows.min() < 0:
            rows = self._examples(1)[codes]
        if isinstance(self.given, np.ndarray):
            return np.asarray(self.given[rows])
        return np.asarray(
            check_array(_safe_indexing(self.given, rows), ensure_2d=False, dtype=None)
        )

    def has_usual_labels(self) -> bool:
        """Those for which scikit-learn needs no `pos_label`."""
        labels = set(self.labels(self.occurring()).tolist())
        return labels <= {0, 1} or labels <= {-1, 1}

    def positives(self, pos_label: Any) -> Array:
        require(self.has_usual_labels() if pos_label is None else isinstance(pos_label, _LABEL))
        codes = self.occurring()
        found = codes[self.labels(codes) == (1 if pos_label is None else pos_label)]
        require(len(found) == 1)
        return np.asarray(self.codes == int(found[0]))


def number_labels(value: Any) -> Numbered:
    """Of one column of text, or of whole numbers."""
    given = value if library_of(value) else ordinary(value)
    require(len(getattr(given, "shape", "1")) == 1 and len(given))
    found = categories_of(given)
    if found is None:
        array = ordinary(tabular(given))
        require(array.ndim == 1 and array.dtype.kind in "biufUO")
        if array.dtype.kind in "biu":
            ids, codes = numbered(array)
            return Numbered(given, codes, len(ids))
        found = categories(array, "labels", _MAX_CLASSES)
        is_text = array.dtype.kind != "f"
    else:
        is_text = isinstance(found.names[0], str)
    if is_text:
        require(all(isinstance(name, str) for name in found.names))
    else:
        require(all(isinstance(name, int | float) and name % 1 == 0 for name in found.names))
    require(found.codes.min() >= 0)
    return Numbered(given, found.codes, len(found.names))


def is_matrix(y: Any) -> bool:
    return len(getattr(y, "shape", None) or np.shape(y[:1])) == 2


def indicators(y: Array) -> Array:
    require(y.dtype.kind in "biuf" and (y.ndim == 1 or (y.ndim == 2 and y.shape[1] > 1)))
    positive = np.asarray(y == 1)
    require(np.count_nonzero(positive) == np.count_nonzero(y != 0))
    return positive


def indices_among(y_true: Any, labels: Any, count: int) -> Array:
    """Like `class_indices`, for where no kernel checks them."""
    y = ordinary(as_labels(y_true, labels))
    require(y.ndim == 1)
    indices = class_indices(y, labels, count)
    require(0 <= indices.min() <= indices.max() < count)
    require(indices.dtype.kind != "f" or (indices == np.floor(indices)).all())
    return indices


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
    names, codes, _ = categories(y, "labels", len(classes))
    index = {name: i for i, name in enumerate(classes.tolist())}
    require(index.keys() >= set(names))
    return np.array([index[name] for name in names], np.int32).take(codes)


def _search(y: Array, classes: Array) -> Array:
    indices = np.searchsorted(classes, y)
    require((classes.take(indices, mode="clip") == y).all())
    return indices
