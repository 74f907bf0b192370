"""Targets and masks as people hold them, in the form that the kernels take."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from string.templatelib import Template
from typing import Any

import numpy as np

from .._base.arrays import widen
from .._base.errors import Advice, advised, option
from .._base.frames import library_of
from .._base.slices import sample_slices
from .._base.types import Array
from .._sources.chunks import converted, is_dask
from .._sources.columns import categories
from .summaries.keyed import Names

IGNORED, UNKNOWN = -100, -2  # among the indices that `classes` gives


def names_of_classes(classes: Any, width: int | None) -> tuple[Any, ...]:
    if isinstance(classes, set | frozenset | str | Mapping):
        raise TypeError(
            f"classes is a {type(classes).__name__}; expected the labels in their order, such as a "
            "list or a dict's values()"
        )
    is_array = library_of(classes) or hasattr(classes, "__array__")
    listed = list(classes) if isinstance(classes, Iterable) and not is_array else classes
    names, codes, _ = categories(listed, "classes")
    labels = tuple(names[code] for code in codes.reshape(-1).tolist())
    count = len(set(labels) - {None})
    if codes.ndim != 1 or count != len(labels) or count != (count if width is None else width):
        expected = "each label once" if width is None else f"{width}, one for each class"
        raise ValueError(
            f"classes has shape {codes.shape} and {count} distinct labels; expected {expected}"
        )
    return labels


def listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")


def _look_up(classes: Sequence[Any], ignore_index: Any, target: Any) -> Array:
    names, codes, _ = categories(target, "target", len(classes) + Names.LIMIT)
    index = {name: i for i, name in enumerate(classes)}
    if ignore_index is not None:
        index[ignore_index] = IGNORED
    return np.asarray(np.array([index.get(name, UNKNOWN) for name in names], np.int32)[codes])


def indices_of(target: Any, classes: Sequence[Any], ignore_index: Any) -> Any:
    """A label that is not among the classes is a mistake only if its sample counts."""
    return converted(functools.partial(_look_up, classes, ignore_index), target, np.int32)


def describe_label(target: Any, classes: Sequence[Any], position: tuple[int, ...]) -> str:
    """The complaint about a label that `indices_of` did not find."""
    if is_dask(target):
        return f"is not one of the classes {listed(classes)}"
    names, codes, _ = categories(target, "target")
    name = names[codes.item() if codes.size == 1 else codes[position].item()]
    found = "null" if name is None else repr(name)
    return f"is {found}; expected one of the classes {listed(classes)}"


def _hot_columns(rows: Array) -> Array:
    labels = np.empty(rows.shape[:-1], np.int32)
    for part in sample_slices(rows.shape, [rows.ndim - 1], 1 << 20):
        values = widen(rows[part])
        hot = values == 1
        is_one_hot = (np.count_nonzero(hot, -1) == 1) & (np.count_nonzero(values, -1) == 1)
        labels[part[:-1]] = np.where(is_one_hot, hot.argmax(-1), UNKNOWN)
    return labels


def labels_of_one_hot(rows: Any) -> Any:
    """A row that is not one-hot is a mistake only if its sample counts."""
    return converted(_hot_columns, rows, np.int32, drops_last_axis=True)


def binary_complaint(label: Any) -> Template:
    how = Advice("classes=(negative, positive)", "--classes NEGATIVE,POSITIVE")
    return t"is {label:g}; expected 0 or 1, or a share between them. For other labels, pass {how}"


def refuse_left_padding(mask: Any, target: Any, ignored: int | None) -> None:
    """The last pad would be scored on predicting the first token. Takes Dask arrays too."""
    if mask.shape[-1] < 3 or bool(mask[..., :2].any(-1).all()):
        return
    is_leading = np.cumsum(mask, -1) == 0
    is_one_label = (~is_leading | (target == target[..., :1])).all(-1)
    is_padded = is_leading[..., 1] & mask.any(-1) & is_one_label & (target[..., 0] != ignored)
    if bool(is_padded.any()):
        how = option("attention_mask")
        raise advised(
            ValueError,
            t"mask looks like left padding: all that it hides at the start of a row is one label. "
            t"The last pad would then be scored on the first token. "
            t"Pass it as {how} instead; if it "
            t"hides only context, add {how} with all ones",
        )


def same_document(attention_mask: Any, shift: int) -> Any:
    """Where a position and the target that it predicts count. Takes Dask arrays too."""
    length = attention_mask.shape[-1]
    own, targets = attention_mask[..., : max(length - shift, 0)], attention_mask[..., shift:]
    return (own == targets) & (targets != 0)
