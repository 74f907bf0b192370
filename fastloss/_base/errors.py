"""Errors about values, options and shapes."""

import sys
from collections.abc import Sequence

from .types import Shape


class BadValueError(ValueError):
    """A value outside its domain. Its arguments are the name, the position and the complaint."""

    def __str__(self) -> str:
        name, position, complaint = self.args
        return f"{name}{list(position) if position else ''} {complaint}"

    def moved_by(self, offset: Sequence[int]) -> BadValueError:
        """The same error, for a part of an array that starts at `offset` in the whole."""
        name, position, complaint = self.args
        moved = tuple(int(a + b) for a, b in zip(position, offset, strict=False))
        return BadValueError(name, moved, complaint)


def describe_range(low: float, high: float) -> str:
    finite = "finite " if high == sys.float_info.max else ""
    if low == sys.float_info.min:
        return f"a {finite}number above 0"
    if high < sys.float_info.max:
        return f"a number in [{low:g}, {high:g}]"
    return f"a {finite}number" + (f" of at least {low:g}" if low > -sys.float_info.max else "")


def shape_mismatch(
    names: Sequence[str], shape: Shape, found: Shape, expected: str = "the same shape"
) -> ValueError:
    return ValueError(
        f"{names[0]} has shape {shape} and {names[1]} has shape {found}; expected {expected}"
    )


def without_axis(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis:][1:]


def target_mismatch(
    names: Sequence[str], shape: Shape, found: Shape, axis: int, takes_rows: bool
) -> ValueError:
    expected = f"{without_axis(shape, axis)} for class indices"
    if takes_rows:
        expected += f", or {shape} for a value per class"
    if fitting := [i for i in range(len(shape)) if without_axis(shape, i) == found]:
        expected += f". If the classes are on axis {fitting[-1]}, pass axis={fitting[-1]}"
    return shape_mismatch(names, shape, found, expected)


def single_class(name: str, shape: Shape, axis: int, binary: str) -> ValueError:
    return ValueError(
        f"{name} has shape {shape}, with a single class on axis {axis}, so the result would be 0 "
        f"whatever it holds. For one score per sample, use {binary}"
    )


def binary_as_one_row(name: str, binary: str) -> ValueError:
    return ValueError(
        f"{name} and target each have one axis, which looks like a binary prediction per sample, "
        f"but would be read as one row of classes. Use {binary}, or {name}[None] and target[None] "
        "for one row"
    )
