"""Targets, masks, weights and groups as people hold them, in the form that the kernels take."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.arrays import first_position, widen
from .._base.domains import Domain, search
from .._base.errors import BadValueError
from .._base.frames import Categories, Numbers, categories_of, library_of, numbers_of
from .._base.slices import sample_slices
from .._base.types import Array
from .._binding.arrays import as_array, detached, is_tensor
from .._binding.chunks import is_dask, with_whole_rows
from .._binding.distinct import factorize
from .._binding.job import check_weights

MAX_GROUPS = 100_000
IGNORED, UNKNOWN = -100, -1  # among the indices that `classes` gives
ZERO_OR_ONE = Domain("0 or 1", lambda x: (x != 0) & (x != 1))


def numbers(value: Any, name: str) -> Numbers:
    """An array, which may be Dask's, and where it has nulls."""
    if is_dask(value):
        if any(size != size for size in value.shape):
            raise ValueError(f"{name} has unknown chunk sizes; call its compute_chunk_sizes()")
        return Numbers(value)
    if not library_of(value):
        return Numbers(as_array(detached(value), name))
    try:
        values, nulls = numbers_of(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    return Numbers(as_array(values, name), nulls)


def _on_chunk(function: Callable[[Array], Array], chunk: Array, block_info: Any) -> Array:
    try:
        return function(chunk)
    except BadValueError as error:
        raise error.moved_by([start for start, _ in block_info[0]["array-location"]]) from None


def _convert(
    function: Callable[[Array], Array], array: Any, dtype: Any, drops_classes: bool = False
) -> Any:
    """`function` of an array, or lazily of each chunk of a Dask array."""
    if not is_dask(array):
        return function(array)
    dropped = [array.ndim - 1] * drops_classes
    meta = np.empty((0,) * (array.ndim - len(dropped)), dtype)
    on_chunk = functools.partial(_on_chunk, function)
    return with_whole_rows(array, dropped).map_blocks(
        on_chunk, drop_axis=dropped, dtype=dtype, meta=meta
    )


def _as_flags(mask: Array) -> Array:
    mask = widen(as_array(mask, "mask"))
    flags = np.asarray(mask == 1)
    if np.count_nonzero(flags) != np.count_nonzero(mask):
        advice = "0 or 1. For labels to leave out, pass mask=labels != -100"
        raise search("mask", mask, ZERO_OR_ONE._replace(expected=advice), []) or ValueError
    return flags


def mask_of(value: Any) -> Any:
    mask = value if is_dask(value) else as_array(detached(value), "mask")
    return mask if mask.dtype == bool else _convert(_as_flags, mask, bool)


def _checked(weights: Array) -> Array:
    check_weights(weights, "sample_weight")
    return weights


def weights_of(value: Any) -> Any:
    weights = value if is_dask(value) else as_array(detached(value), "sample_weight")
    return _convert(_checked, weights, weights.dtype)


def _is_null(name: Any) -> bool:
    return name is None or type(name).__name__ == "NAType" or name != name


def categories(value: Any, name: str, limit: int) -> Categories:
    found = categories_of(value)
    if found is None:
        if library_of(value):
            array, nulls = numbers_of(value)
        else:
            is_numbers = is_tensor(value) or hasattr(value, "mask")
            array, nulls = (
                widen(as_array(detached(value), name)) if is_numbers else np.asarray(value),
                None,
            )
        distinct, codes = factorize(array, limit + 1) or (np.empty(limit + 2), array)
        names = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
        found = Categories(names, codes if nulls is None else np.where(nulls, -1, codes))
    # Equal names may have other bytes, as 0.0 and -0.0 do.
    known: dict[Any, int] = {}
    renamed = [-1 if _is_null(each) else known.setdefault(each, len(known)) for each in found.names]
    if len(known) > limit or len(found.names) > limit + 1:
        raise ValueError(f"{name} has more than {limit:,} distinct values, which is the limit")
    if len(known) == len(renamed):
        return Categories(found.names, found.codes.astype(np.int32, copy=False))
    return Categories(list(known), np.asarray(np.array([*renamed, -1], np.int32)[found.codes]))


def names_of_classes(classes: Any, width: int) -> tuple[Any, ...]:
    names, codes = categories(classes, "classes", max(width, MAX_GROUPS))
    if codes.shape != (width,) or len(set(codes.tolist()) - {-1}) != width:
        raise ValueError(
            f"classes has shape {codes.shape} and {len(names)} distinct labels; expected one for "
            f"each of the {width} columns"
        )
    return tuple(names[code] for code in codes.tolist())


def _look_up(classes: Sequence[Any], ignore_index: int | None, target: Any) -> Array:
    names, codes = categories(target, "target", len(classes) + MAX_GROUPS)
    index = {name: i for i, name in enumerate(classes)}
    if ignore_index is not None:
        index.setdefault(ignore_index, IGNORED)
    return np.asarray(
        np.array([*(index.get(name, UNKNOWN) for name in names), UNKNOWN], np.int32)[codes]
    )


def indices_of(target: Any, classes: Sequence[Any], ignore_index: int | None) -> Any:
    """A label that is not among the classes is a mistake only if its sample counts."""
    return _convert(functools.partial(_look_up, classes, ignore_index), target, np.int32)


def describe_label(target: Any, position: tuple[int, ...], classes: Sequence[Any]) -> str:
    """The complaint about a label that `indices_of` did not find."""
    expected = ", ".join(map(repr, classes[:8])) + ", ..." * (len(classes) > 8)
    if is_dask(target):
        return f"is not one of the classes {expected}"
    names, codes = categories(target, "target", len(classes) + MAX_GROUPS)
    code = codes.reshape(-1)[0] if codes.size == 1 else codes[position].item()
    return f"is {'null' if code < 0 else repr(names[code])}; expected one of the classes {expected}"


def _hot_columns(rows: Array) -> Array:
    labels = np.empty(rows.shape[:-1], np.int32)
    for part in sample_slices(rows.shape, [rows.ndim - 1], 1 << 20):
        hot = widen(rows[part]) == 1
        is_one_hot = (np.count_nonzero(hot, -1) == 1) & (
            np.count_nonzero(widen(rows[part]), -1) == 1
        )
        labels[part[:-1]] = np.where(is_one_hot, hot.argmax(-1), UNKNOWN)
    return labels


def labels_of_one_hot(rows: Any) -> Any:
    """A row that is not one-hot is a mistake only if its sample counts."""
    return _convert(_hot_columns, rows, np.int32, drops_classes=True)


def positives_of(
    target: Array, counted: Array | None, ignore_index: int | None
) -> tuple[Array, Array | None]:
    """Where a binary target is 1, and which samples count once its ignored ones are left out."""
    target = widen(target)
    positive = np.asarray(target == 1) if target.dtype != bool else target.view(np.uint8) != 0
    if ignore_index not in (0, 1) and np.count_nonzero(positive) == np.count_nonzero(target):
        return positive, counted
    kept = target != np.float64(np.nan if ignore_index is None else ignore_index)
    counted = kept if counted is None else kept & counted
    if (bad := counted & ZERO_OR_ONE.is_outside(target)).any():
        at = first_position(bad)
        complaint = f"is {target[at]}; expected 0 or 1. For other labels, pass target == positive"
        raise BadValueError("target", at, complaint)
    return positive, counted
