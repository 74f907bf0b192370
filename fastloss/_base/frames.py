"""Columns and tables of pandas, polars and Arrow as arrays, without importing any of them first."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .types import Array


class Numbers(NamedTuple):
    values: Array
    nulls: Array | None = None  # where a value is missing, and holds 0


class Categories(NamedTuple):
    names: list[Any]
    codes: Array  # indices into the names; -1 where a value is missing
    orders: tuple[tuple[Any, ...], ...] = ((),)  # each column's categories, if they are ordered


def library_of(value: object) -> str | None:
    library = type(value).__module__.partition(".")[0]
    return library if library in ("pandas", "polars", "pyarrow") else None


def columns_of(table: Any) -> list[Any] | None:
    if not hasattr(table, "columns"):
        return None
    if library_of(table) == "pandas":
        return [column for _, column in table.items()]
    return list(table.get_columns() if library_of(table) == "polars" else table.columns)


def numbers_of(value: Any) -> Numbers:
    """A table has a row per sample. What is not numbers comes out as objects."""
    columns = columns_of(value)
    if columns is None:
        read = {"pandas": _of_pandas, "polars": _of_polars, "pyarrow": _of_arrow}
        return read[str(library_of(value))](value)
    kinds = set(value.dtypes) if library_of(value) == "pandas" else set()
    if len(kinds) == 1 and isinstance(kinds.pop(), np.dtype):
        return Numbers(value.to_numpy())  # often a view
    parts = [numbers_of(column) for column in columns]
    if len(parts) == 1 and parts[0].values.ndim > 1:
        return parts[0]
    values, nulls = np.array([part.values for part in parts]).T, None
    if any(part.nulls is not None for part in parts):
        nulls = np.zeros(values.shape, bool)
        for i, part in enumerate(parts):
            nulls[:, i] = False if part.nulls is None else part.nulls
    return Numbers(values, nulls)


def _of_pandas(column: Any) -> Numbers:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return Numbers(column.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        return _of_arrow(sys.modules["pyarrow"].array(column))
    stored = dtype.categories.dtype if hasattr(dtype, "categories") else dtype
    stored = getattr(stored, "numpy_dtype", getattr(stored, "subtype", stored))
    if not isinstance(stored, np.dtype) or stored.kind not in "fiub":
        return Numbers(column.to_numpy(object))
    nulls = np.asarray(column.isna())
    if not nulls.any():
        return Numbers(column.to_numpy(stored))
    return Numbers(
        column.to_numpy(object if hasattr(dtype, "categories") else stored, na_value=0).astype(
            stored, copy=False
        ),
        nulls,
    )


def _of_polars(column: Any) -> Numbers:
    polars = sys.modules["polars"]
    if column.dtype in (polars.List, polars.Array) and len(column):
        lengths = column.cast(polars.List(column.dtype.inner)).list.len().fill_null(0).to_numpy()
        values = column.explode(empty_as_null=False, keep_nulls=False)
        return _as_rows(_of_polars(values), lengths)
    if column.dtype.is_decimal():
        column = column.cast(polars.Float64)
    if not column.null_count() or not (column.dtype.is_numeric() or column.dtype == polars.Boolean):
        return Numbers(column.to_numpy())
    return Numbers(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())


def _of_arrow(column: Any) -> Numbers:
    arrow = sys.modules["pyarrow"]
    kind, types = column.type, arrow.types
    if isinstance(column, arrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(kind, arrow.FixedShapeTensorType) and not column.null_count:
        return Numbers(column.to_numpy_ndarray())
    if types.is_dictionary(kind):
        return _of_arrow(column.dictionary_decode())
    if len(column) and (
        types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    ):
        return _as_rows(_of_arrow(column.flatten()), column.value_lengths().fill_null(0).to_numpy())
    if types.is_decimal(kind):
        return _of_arrow(column.cast(arrow.float64()))
    is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
    if not (column.null_count and is_number):
        return Numbers(column.to_numpy(zero_copy_only=False))
    filled = column.fill_null(arrow.array(np.zeros(1, kind.to_pandas_dtype()))[0])
    return Numbers(*(each.to_numpy(zero_copy_only=False) for each in (filled, column.is_null())))


def _as_rows(flat: Numbers, lengths: Array) -> Numbers:
    """For a column with a list in each row."""
    if (uneven := np.flatnonzero(lengths != lengths[0])).size:
        row = uneven[0]
        raise ValueError(f"row {row} holds {lengths[row]} values, and row 0 holds {lengths[0]}")
    shape = len(lengths), int(lengths[0]), *flat.values.shape[1:]
    return Numbers(
        flat.values.reshape(shape), None if flat.nulls is None else flat.nulls.reshape(shape)
    )


def categories_of(value: Any) -> Categories | None:
    """By the library's own hashing. None for a column of plain numbers, or for anything else."""
    library = library_of(value)
    if library is None:
        return None
    if (columns := columns_of(value)) is not None:
        return categories_of(columns[0]) if len(columns) == 1 else None
    if library == "pandas":
        if not hasattr(value, "factorize") or value.dtype.kind in "fiub":
            return None
        if hasattr(value.dtype, "categories"):
            column = getattr(value, "array", value)
            names = column.categories.tolist()
            return Categories(names, column.codes, (tuple(names) if column.ordered else (),))
        codes, names = value.factorize()
        return Categories(names.tolist(), codes)
    if library == "polars":
        polars = sys.modules["polars"]
        if value.dtype not in (polars.String, polars.Categorical, polars.Enum):
            return None
        order = tuple(value.dtype.categories) if value.dtype == polars.Enum else ()
        names = value.unique().drop_nulls().cast(polars.String)
        codes = value.cast(polars.String).cast(polars.Enum(names)).to_physical()
        return Categories(
            names.to_list(), codes.cast(polars.Int32).fill_null(-1).to_numpy(), (order,)
        )
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_primitive(value.type) or arrow.types.is_nested(value.type):
        return None
    coded = arrow.chunked_array(
        [value] if isinstance(value, arrow.Array) else value.chunks, value.type
    )
    coded = coded.dictionary_encode().unify_dictionaries().combine_chunks()
    codes = coded.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
    names = coded.dictionary.to_pylist()
    return Categories(names, codes, (tuple(names) if coded.type.ordered else (),))


def column_names(value: Any) -> list[Any] | None:
    """Of a table. pandas' default numbers are no names."""
    if not library_of(value) or not hasattr(value, "columns"):
        return None
    names = list(value.column_names if library_of(value) == "pyarrow" else value.columns)
    return None if names == list(range(len(names))) else names


def check_same_names(
    roles: Sequence[str], first: Sequence[Any] | None, second: Sequence[Any] | None
) -> None:
    """Columns are matched by position, so no name may have two."""
    places = {name: place for place, name in enumerate(first or ())}
    for place, name in enumerate(second or ()):
        if first and name in places and list(first[place : place + 1]) != [name]:
            raise ValueError(
                f"{name!r} is column {places[name]} in {roles[0]} and {place} in {roles[1]}. "
                "Columns are matched by position, so put them in the same order"
            )


def check_same_order(roles: Sequence[str], first: object, second: object) -> None:
    """For two inputs that may be tables."""
    check_same_names(roles, column_names(first), column_names(second))
