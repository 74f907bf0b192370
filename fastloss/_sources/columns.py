"""Numbers and labels as people hold them: in lists, arrays, tensors, frames and Dask arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import first_position, flat, widen
from .._base.errors import BadValueError
from .._base.frames import Categories, Numbers, categories_of, columns_of, library_of, numbers_of
from .._base.types import Array
from .._binding.arrays import as_array, detached, is_tensor
from .._binding.distinct import factorize, ids_of
from .._binding.options import axis_index
from .chunks import check_chunks, is_dask
from .linear import LinearLogits, resolved

NULL_ID = int(ids_of([None])[0])
_SMALL_INTEGER = 4096


def numbers(value: Any, name: str) -> Numbers:
    """An array, which may be Dask's or lazy logits, and where it has nulls."""
    if type(value) is np.ndarray or is_tensor(value):
        return Numbers(as_array(detached(value), name))
    if isinstance(value, LinearLogits):
        return Numbers(resolved(value))  # type: ignore[arg-type]
    if is_dask(value):
        return Numbers(check_chunks(value, name))
    if not library_of(value):
        return Numbers(as_array(value, name))
    try:
        values, nulls = numbers_of(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    return Numbers(as_array(values, name), nulls)


def width_of(rows: Any, axis: int) -> int | None:
    """The number of classes, unless there is only one axis."""
    values = numbers(rows, "predictions").values
    return None if values.ndim < 2 else int(values.shape[axis_index(axis, values.ndim)])


def first_classes(rows: Any, count: int, axis: int, name: str) -> Any:
    if isinstance(rows, LinearLogits):
        layer = resolved(rows)
        bias = None if layer.bias is None else layer.bias[:count]
        return LinearLogits(layer.features, layer.weight[:count], bias, softcap=layer.softcap)
    if library_of(rows) == "pyarrow" and columns_of(rows) and axis in (-1, 1):
        return rows.select(range(count))
    values, nulls = numbers(rows, name)
    kept = (slice(None),) * axis_index(axis, values.ndim) + (slice(count),)
    if nulls is not None and nulls[kept].any():
        raise BadValueError(name, first_position(nulls[kept]), "is null")
    return values[kept]


def objects(values: Any) -> Array:
    """A flat array of any values, tuples too."""
    return np.fromiter(values, object, len(values))


def distinct(array: Array) -> tuple[Array, Array]:
    """The distinct values in order of appearance, and each value's index among them."""
    found = factorize(array, array.size)
    assert found is not None
    return found


def numbered(integers: Array) -> tuple[Array, Array]:
    """Like `distinct`, but small integers are their own indices, so some values may not occur."""
    values = flat(integers).view(np.uint8) if integers.dtype == bool else flat(integers)
    # Read as unsigned, a negative value is large too.
    largest = int(values.view(f"u{values.itemsize}").max(initial=0))
    if largest < min(_SMALL_INTEGER, np.iinfo(values.dtype).max + 1):
        return np.arange(largest + 1), values
    return distinct(values)


class Dictionary(NamedTuple):
    """The labels that some ids stand for."""

    ids: Array  # ascending
    labels: Array
    orders: tuple[tuple[Any, ...], ...]  # of each column's categories, if they have one

    def labels_of(self, ids: Array) -> Array:
        return self.labels[np.searchsorted(self.ids, ids)]

    def of(self, ids: Array) -> Dictionary:
        """Without the entries that these ids do not need. Entries may repeat."""
        ids = np.sort(ids)
        return Dictionary(ids, self.labels_of(ids), self.orders)

    @staticmethod
    def joined(parts: Sequence[Dictionary]) -> Dictionary:
        ids = np.concatenate([part.ids for part in parts])
        order = np.argsort(ids)
        return Dictionary(
            ids[order], np.concatenate([x.labels for x in parts])[order], parts[-1].orders
        )


class Labels(NamedTuple):
    """An integer for each sample, which is the same for one label in any batch or process."""

    ids: Array
    dictionary: Dictionary | None = None  # None if the labels are those integers


def _is_null(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or label != label


def _as_labels(value: Any, name: str) -> Numbers:
    if library_of(value):
        return numbers_of(value)
    if is_tensor(value) or hasattr(value, "mask"):
        return Numbers(widen(as_array(detached(value), name)))
    array = np.asarray(value)
    if array.dtype.kind == "U" and not isinstance(value, np.ndarray):
        array = np.array(value, object)  # or 1 would become "1"
    return Numbers(array)


def _tuples(columns: list[Categories]) -> Categories:
    if len(shapes := {column.codes.shape for column in columns}) > 1:
        raise ValueError(f"columns of labels have the shapes {sorted(shapes)}; expected one shape")
    codes, labels = np.zeros(columns[0].codes.shape, np.int32), [()]
    for column in columns:
        size = len(column.names)
        pairs, codes = distinct(codes.astype(np.int64) * size + column.codes)
        labels = [(*labels[pair // size], column.names[pair % size]) for pair in pairs.tolist()]
    return Categories(labels, codes, tuple(column.orders[0] for column in columns))


def categories(value: Any, name: str, limit: int | None = None) -> Categories:
    """Every code is valid, and a null has the name None. A table's rows are tuples."""
    if isinstance(value, Categories):
        return value
    columns = columns_of(value) if library_of(value) else None
    if columns is not None and len(columns) > 1:
        return _tuples([categories(column, name, limit) for column in columns])
    found = categories_of(value)
    if found is None:
        array, nulls = _as_labels(value, name)
        coded = factorize(array, array.size if limit is None else limit + 1)
        if coded is None:
            raise ValueError(f"{name} has more than {limit:,} distinct values, which is the limit")
        names = list(coded[0]) if array.dtype.kind in "mM" else coded[0].tolist()
        found = Categories(names, coded[1] if nulls is None else np.where(nulls, -1, coded[1]))
    return _with_nulls_named(found)


def side_by_side(columns: list[Any]) -> Categories:
    """Several columns of labels as one of tuples, which a report takes as it takes a frame."""
    return _tuples([categories(column, "a column") for column in columns])


def _with_nulls_named(found: Categories) -> Categories:
    names = [
        label if type(label) is str else None if _is_null(label) else _plain(label)
        for label in found.names
    ]
    if found.codes.min(initial=0) >= 0:
        return found._replace(names=names)
    codes = np.where(found.codes < 0, len(names), found.codes.astype(np.int32))
    return Categories([*names, None], codes, found.orders)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def labels(value: Any, name: str, limit: int | None = None) -> Labels:
    """A Dask array stays as it is, for each chunk to be coded when it is computed."""
    if is_dask(value):
        return Labels(check_chunks(value, name))
    found = value if isinstance(value, Categories) else categories_of(value)
    is_table = library_of(value) and len(columns_of(value) or ()) > 1
    if found is None and not is_table:
        array, nulls = _as_labels(value, name)
        fits_an_id = array.dtype.kind == "i" or (array.dtype.kind == "u" and array.itemsize < 8)
        if fits_an_id and nulls is None:
            return Labels(array)
    names, codes, orders = _with_nulls_named(found) if found else categories(value, name, limit)
    ids = ids_of(names)
    order = np.argsort(ids)
    return Labels(np.asarray(ids[codes]), Dictionary(ids[order], objects(names)[order], orders))
