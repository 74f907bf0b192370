"""The wording of errors about options and shapes."""

import sys
from collections.abc import Sequence

from ._types import Shape


def describe_range(low: float, high: float) -> str:
    finite = "finite " if high == sys.float_info.max else ""
    if low == sys.float_info.min:
        return f"a {finite}number above 0"
    if high < sys.float_info.max:
        return f"a number in [{low:g}, {high:g}]"
    return f"a {finite}number" + (f" of at least {low:g}" if low > -sys.float_info.max else "")


def shape_mismatch(
    names: Sequence[str],
    shape: Shape,
    found: Shape,
    of_labels: Shape | None = None,
    soft: bool = True,
) -> ValueError:
    expected = "the same shape"
    if of_labels is not None:
        expected = f"{of_labels} for class indices" + soft * f", or {shape} for distributions"
    return ValueError(
        f"{names[0]} has shape {shape} and {names[1]} has shape {found}; expected {expected}"
    )
