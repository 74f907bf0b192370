"""The values that an array may hold. A kernel only says that one was bad; this finds it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import BFLOAT16, widen
from .errors import BadValueError
from .types import Array, Shape

_PIECE = 1 << 14  # values at a time, since an array may be larger than memory


class Domain(NamedTuple):
    expected: str
    is_outside: Callable[[Array], Array]


class Argument(NamedTuple):
    """An array that a function takes."""

    name: str
    domain: Domain | None = None


NON_NEGATIVE = Domain("a probability or count of at least 0", lambda x: x < 0)
CLASS_TARGET = Domain("a probability of at least 0", lambda x: x < 0)  # unless it holds labels
BINARY_TARGET = Domain("a label or probability in [0, 1]", lambda x: (x < 0) | (x > 1))
UNIT_INTERVAL = Domain("a value in [0, 1]", lambda x: (x < 0) | (x > 1))
WEIGHT = Domain("a finite weight of at least 0", lambda x: (x < 0) | ~np.isfinite(x))
VARIANCE = Domain("a finite variance above 0", lambda x: (x <= 0) | np.isinf(x))
AMOUNT = Domain("a finite count or amount of at least 0", lambda x: (x < 0) | np.isinf(x))
POSITIVE_AMOUNT = Domain("a finite amount above 0, at power 2", VARIANCE.is_outside)
CLASS_INDEX = Domain("a class index", lambda x: x < 0)  # never a distribution
SIDE = Domain("1, 0 or -1", lambda x: (x != 1) & (x != 0) & (x != -1) & ~np.isnan(x))
ONE_HOT = Domain("0 or 1, as in a one-hot row", lambda x: (x != 1) & (x != 0) & ~np.isnan(x))


def check_label_type(dtype: np.dtype[Any], classes: int) -> None:
    name = "bfloat16" if dtype == BFLOAT16 else dtype.name
    counted = 2 ** {"bfloat16": 8, "float16": 11, "float32": 24}[name]
    if classes > counted + 1:
        raise TypeError(
            f"target has dtype {name}, which rounds class indices above {counted}, and there are "
            f"{classes} classes; keep the labels as integers"
        )


def is_binary_target(target: Array) -> bool:
    """Whether it holds only 0s and 1s, and several 1s."""
    if len(target) < 2 or widen(target[:1])[0] not in (0, 1):
        return False
    ones = others = 0
    for start in range(0, len(target), _PIECE):
        piece = widen(target[start : start + _PIECE])
        ones += int(np.count_nonzero(piece == 1))
        others += int(np.count_nonzero(piece))
        if others > ones:
            return False
    return ones > 1


def find_bad_value(
    arguments: Sequence[Argument],
    arrays: Sequence[Any],
    labels: Array | None,
    weights: Array | None,
    class_axes: Shape,
    ignore_index: float,
) -> ValueError:
    """The error for the first bad value in a sample that counts."""
    x = arrays[0]
    sample_ndim = x.ndim - len(class_axes)
    skips: list[tuple[Array, float]] = []  # a sample does not count where an array has this value
    if weights is not None:
        if error := search("sample_weight", weights, WEIGHT, []):
            return error
        skips.append((weights.reshape(weights.shape + (1,) * (sample_ndim - weights.ndim)), 0))
    if labels is not None:
        skips.append((labels, ignore_index))
        if error := search("target", labels, class_index(x.shape[class_axes[0]]), skips):
            return error

    row_skips = [(np.expand_dims(array, class_axes), value) for array, value in skips]
    for (name, domain), array in zip(arguments, arrays, strict=False):
        if domain and array is not None:
            if error := search(name, array, domain, row_skips):
                return error
            if domain is ONE_HOT:
                ones = widen(array).sum(class_axes, np.float64)
                expected = Domain("a one-hot row", lambda count: abs(count - 1) > 0)
                if error := search(f"the sum of {name}", np.asarray(ones), expected, skips):
                    return error
    return ValueError(f"{arguments[0].name} has a value that this function does not take")


def class_index(classes: int) -> Domain:
    def is_outside(labels: Array) -> Array:
        exact = labels.astype(np.longdouble)
        return np.asarray(~((exact >= 0) & (exact < classes) & (exact == np.floor(exact))))

    return Domain(f"a class index in [0, {classes}) or ignore_index", is_outside)


def search(
    name: str, array: Array, domain: Domain, skips: Sequence[tuple[Array, float]]
) -> BadValueError | None:
    operands = [array, *(marks for marks, _ in skips)]
    pieces: Any = np.nditer(
        [each.view(np.uint16) if each.dtype == BFLOAT16 else each for each in operands],
        ["external_loop", "buffered", "zerosize_ok"],
        order="C",
        buffersize=_PIECE,
    )
    for piece in pieces:
        values, *marks = (
            widen(part.view(BFLOAT16)) if whole.dtype == BFLOAT16 else part
            for part, whole in zip(piece if skips else [piece], operands, strict=True)
        )
        bad = domain.is_outside(values)
        for mark, (_, skipped) in zip(marks, skips, strict=True):
            bad &= mark.astype(np.longdouble) != skipped
        if bad.any():
            first = int(bad.argmax())
            shape = np.broadcast_shapes(*(each.shape for each in operands))
            index = np.unravel_index(pieces.iterindex + first, shape)[len(shape) - array.ndim :]
            position = tuple(int(min(i, n - 1)) for i, n in zip(index, array.shape, strict=True))
            return BadValueError(
                name, position, f"is {values[first]!s}; expected {domain.expected}"
            )
    return None
