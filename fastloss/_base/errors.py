"""Errors about values, options and shapes."""

import itertools
import sys
from collections.abc import Sequence
from string.templatelib import Template
from typing import NamedTuple

from .types import Index, Shape


class Advice(NamedTuple):
    """What to do about a mistake, in the words of each interface."""

    in_python: str
    on_command_line: str

    def __str__(self) -> str:
        return self.in_python


def option(name: str, value: object = None) -> Advice:
    flag = "--" + name.replace("_", "-")
    if value is None:
        return Advice(f"{name}=", flag)
    if name == "kind":
        return Advice(f'kind="{value}"', f"--{value}")
    return Advice(f"{name}={value}", f"{flag} {value}")


def _worded(message: Template) -> Advice:
    in_python = on_command_line = ""
    for part in message:
        text = part if isinstance(part, str) else format(part.value, part.format_spec)
        advice = getattr(part, "value", None)
        in_python += text
        on_command_line += advice.on_command_line if isinstance(advice, Advice) else text
    return Advice(in_python, on_command_line)


def advised[Error: Exception](kind: type[Error], message: Template) -> Error:
    """An error whose message holds `Advice`. The rest of it, such as users' names, is only text."""
    words = _worded(message)
    error = kind(words.in_python)
    error.words = words  # type: ignore[attr-defined]
    return error


def for_command_line(error: BaseException | Advice | str) -> str:
    words = getattr(error, "words", error)
    return words.on_command_line if isinstance(words, Advice) else str(words)


class BadValueError(ValueError):
    """A value outside its domain. Every source moves the position by these methods alone."""

    def __init__(
        self, name: str, position: Sequence[int], complaint: str | Advice | Template
    ) -> None:
        self.name, self.position = name, tuple(map(int, position))
        self.complaint = _worded(complaint) if isinstance(complaint, Template) else complaint
        super().__init__(self.name, self.position, self.complaint)

    @property
    def words(self) -> Advice:
        where = f"{self.name}{list(self.position) if self.position else ''}"
        return Advice(f"{where} {self.complaint}", f"{where} {for_command_line(self.complaint)}")

    def __str__(self) -> str:
        return self.words.in_python

    def at(self, position: Sequence[int]) -> BadValueError:
        return BadValueError(self.name, position, self.complaint)

    def moved_by(self, start: Sequence[int]) -> BadValueError:
        """For a part of an array that starts there in the whole."""
        offsets = itertools.chain(start, itertools.repeat(0))
        return self.at([a + b for a, b in zip(self.position, offsets, strict=False)])

    def among(self, index: Index) -> BadValueError:
        """For a block of the rows at that index of the whole."""
        row, *classes = self.position
        return self.at([*(axis[row] for axis in index), *classes])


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
    error = shape_mismatch(names, shape, found, expected)
    if fitting := [i for i in range(len(shape)) if without_axis(shape, i) == found]:
        other = fitting[-1]
        how = option("axis", other)
        return advised(ValueError, t"{error}. If the classes are on axis {other}, pass {how}")
    return error


def single_class(name: str, shape: Shape, axis: int, binary: str | Advice) -> ValueError:
    return advised(
        ValueError,
        t"{name} has shape {shape}, with a single class on axis {axis}, so the result would be 0 "
        t"whatever it holds. For one score per sample, use {binary}",
    )


def binary_as_one_row(name: str, binary: str) -> ValueError:
    return ValueError(
        f"{name} and target each have one axis, which looks like a binary prediction per sample, "
        f"but would be read as one row of classes. Use {binary}, or {name}[None] and target[None] "
        "for one row"
    )
