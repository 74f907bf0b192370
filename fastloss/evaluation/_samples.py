"""The arrays of an evaluation, lined up so that one set of slices cuts them all into parts."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._base.arrays import first_position, widen
from .._base.errors import (
    BadValueError,
    shape_mismatch,
    single_class,
    target_mismatch,
    without_axis,
)
from .._base.slices import broadcast, sample_slices
from .._base.types import Array, Shape
from .._binding.chunks import is_dask
from .._binding.options import axis_index, integer
from .._losses.linear import LinearLogits
from . import _labels

Kind = Literal["logits", "probs"]

MAX_SAMPLES = 1 << 17  # per part, which bounds the per-sample temporaries
MAX_ELEMENTS = 1 << 26  # per part, so that a progress bar moves
_NULLS = "nulls in "
_SHIFTED = ("target", "mask", "sample_weight", "groups", _NULLS + "target", _NULLS + "groups")


@dataclass(frozen=True)
class Samples:
    """Arrays whose leading axes have this shape. Predictions for classes have one more axis."""

    arrays: dict[str, Any]
    shape: Shape
    start: Shape  # in the whole
    ignore_index: int | None = None
    group_names: tuple[Any, ...] | None = None  # once "groups" holds indices into them

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def counted(self) -> Array | None:
        """Where neither the mask nor a weight of 0 leaves a sample out; None for everywhere."""
        mask = self.arrays.get("mask")
        if "sample_weight" not in self:
            return mask
        weighs: Array = widen(self["sample_weight"]) != 0
        return weighs if mask is None else weighs & mask

    def counts_at(self, index: Any) -> Array:
        """Whether these samples count, by their labels too."""
        counts = np.ones(np.broadcast_to(0, self.shape)[index].shape, bool)
        for name in self.arrays.keys() & {"mask", "sample_weight"}:
            counts &= widen(self[name][index]) != 0
        if "target" in self and self.ignore_index is not None:
            counts &= widen(self["target"][index]) != np.float64(self.ignore_index)
        return counts

    def part(self, cuts: tuple[slice, ...], names: Iterable[str] | None = None) -> Samples:
        return Samples(
            {name: self.arrays[name][cuts] for name in (self.arrays if names is None else names)},
            tuple(cut.stop - cut.start for cut in cuts),
            tuple(cut.start + first for cut, first in zip(cuts, self.start, strict=True)),
            self.ignore_index,
            self.group_names,
        )

    def parts(self, at_least: int = 1) -> Iterator[Samples]:
        """In C order. Whole sequences, unless one is larger than a part."""
        first = next(iter(self.arrays.values()))
        width = math.prod(first.shape[len(self.shape) :])
        size = min(max(MAX_SAMPLES, at_least), max(MAX_ELEMENTS // max(width, 1), 1))
        if any(isinstance(array, LinearLogits) for array in self.arrays.values()):
            size = min(MAX_SAMPLES, 1 << 14)  # enough to fill blocks with the rows that count
        return map(self.part, sample_slices(self.shape, (), size))

    def refuse_nulls(self) -> None:
        for name, nulls in self.arrays.items():
            if name.startswith(_NULLS):
                counts = self.counts_at(...)
                bad = nulls & counts.reshape(counts.shape + (1,) * (nulls.ndim - counts.ndim))
                if bad.any():
                    complaint = "is null, in a sample that counts"
                    raise BadValueError(name.removeprefix(_NULLS), first_position(bad), complaint)

    def with_groups_coded(self) -> Samples:
        """For a chunk of Dask arrays, whose groups were not known in advance."""
        if "groups" not in self or self.group_names is not None:
            return self
        arrays, names = _coded_groups(self["groups"])
        return dataclasses.replace(self, arrays=self.arrays | arrays, group_names=names)


@dataclass(frozen=True)
class Batch:
    """Samples, and the way back from them to the arrays as the caller gave them."""

    samples: Samples
    width: int = 1
    axis: int = -1
    shift: int = 0
    classes: tuple[Any, ...] | None = None
    is_single: bool = False  # one sample, to which an axis was added
    describe_target: Callable[[tuple[int, ...]], str] | None = None  # if it was converted

    def as_given(self, error: BadValueError) -> BadValueError:
        name, position, complaint = error.args
        at, beyond = list(position[: len(self.samples.shape)]), position[len(self.samples.shape) :]
        if name in _SHIFTED:
            at[-1] += self.shift
        at = at[self.is_single :]
        at[self.axis : self.axis] = beyond
        if name == "target" and self.describe_target:
            complaint = self.describe_target(tuple(at))
        return BadValueError(name, tuple(at), complaint)


def required(target: Any) -> Any:
    if target is None:
        raise TypeError("target is None; expected labels")
    return target


def _with_nulls(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, LinearLogits):
        return {name: value}
    values, nulls = _labels.numbers(value, name)
    return {name: values} if nulls is None else {name: values, _NULLS + name: nulls}


def _coded_groups(groups: Any) -> tuple[dict[str, Any], tuple[Any, ...]]:
    names, codes = _labels.categories(groups, "groups", _labels.MAX_GROUPS)
    if codes.min(initial=0) >= 0:
        return {"groups": codes}, tuple(names)
    return {"groups": np.maximum(codes, 0), _NULLS + "groups": codes < 0}, tuple(names) or (None,)


def _add_per_sample(
    arrays: dict[str, Any],
    shape: Shape,
    ignore_index: int | None,
    mask: Any,
    sample_weight: Any,
    groups: Any,
) -> Samples:
    given, names = {}, None
    if mask is not None:
        given["mask"] = _labels.mask_of(mask)
    if sample_weight is not None:
        given["sample_weight"] = _labels.weights_of(sample_weight)
    if is_dask(groups):
        given["groups"] = groups
    elif groups is not None:
        coded, names = _coded_groups(groups)
        given |= coded
    for name, array in given.items():
        is_column = array.shape == (*shape, 1)
        arrays[name] = broadcast(array[..., 0] if is_column else array, shape, name, leading=True)
    if not shape:
        arrays, shape = {name: array[None] for name, array in arrays.items()}, (1,)
    ignore_index = None if ignore_index is None else integer("ignore_index", ignore_index)
    return Samples(arrays, shape, (0,) * len(shape), ignore_index, names)


def line_up_elements(
    given: dict[str, Any],
    *,
    ignore_index: int | None = None,
    mask: Any,
    sample_weight: Any,
    groups: Any,
) -> Batch:
    """For a prediction per element. An (N, 1) column beside an (N,) array is taken as one."""
    arrays: dict[str, Any] = {}
    for name, value in given.items():
        arrays |= {} if value is None and name == "baseline" else _with_nulls(name, value)
    first = next(iter(arrays))
    shapes = {array.shape for array in arrays.values()}
    shape = min(shapes, key=len)
    for name, array in arrays.items():
        if array.shape not in (shape, (*shape, 1)) or (
            arrays[first].shape not in (shape, (*shape, 1))
        ):
            other = name if name != first else "target"
            error = shape_mismatch((first, other), arrays[first].shape, arrays[other].shape)
            if arrays[first].shape == (*arrays["target"].shape, 2):
                raise ValueError(f"{error}. For predict_proba's two columns, pass {first}[..., 1]")
            raise error
    arrays = {name: x if x.shape == shape else x[..., 0] for name, x in arrays.items()}
    return Batch(
        _add_per_sample(arrays, shape, ignore_index, mask, sample_weight, groups),
        is_single=not shape,
    )


def _classes_last(rows: dict[str, Any], axis: int) -> tuple[dict[str, Any], Shape, int]:
    arrays: dict[str, Any] = {}
    for name, value in rows.items():
        arrays |= _with_nulls(name, value)
    first = next(iter(arrays))
    shape = arrays[first].shape
    axis = axis_index(axis, len(shape))
    for name, array in arrays.items():
        if array.shape != shape:
            raise shape_mismatch((first, name), shape, array.shape)
        if isinstance(array, LinearLogits):
            array.check_axis(axis)
        elif axis != len(shape) - 1:
            arrays[name] = np.moveaxis(array, axis, -1)
    if shape[axis] == 1:
        raise single_class(first, shape, axis, "evaluate_binary")
    return arrays, shape, axis


def line_up_rows(
    rows: dict[str, Any],
    target: Any,
    *,
    axis: int = -1,
    ignore_index: int | None = -100,
    shift: int | None,
    classes: Any = None,
    mask: Any,
    sample_weight: Any = None,
    groups: Any = None,
) -> Batch:
    """For predictions with a class axis, and a target of labels or one-hot rows, or none."""
    arrays, shape, axis = _classes_last(rows, axis)
    first, of_samples = next(iter(rows)), without_axis(shape, axis)
    names = None if classes is None else _labels.names_of_classes(classes, shape[axis])
    describe_target: Callable[[tuple[int, ...]], str] | None = None
    if target is not None:
        given_shape = getattr(target, "shape", None) or np.shape(target)
        if names is not None and tuple(given_shape) != shape:
            given = {"target": _labels.indices_of(target, names, ignore_index)}
            ignore_index = _labels.IGNORED
            describe_target = functools.partial(_labels.describe_label, target, classes=names)
        else:
            given = _with_nulls("target", target)
        found = given["target"].shape
        if found == shape and of_samples:
            given = {"target": _labels.labels_of_one_hot(np.moveaxis(given["target"], axis, -1))}
            ignore_index, describe_target = None, lambda _: "is not a one-hot row"
        elif found == shape:
            raise ValueError(
                f"{first} and target both have shape {shape}. For one score per sample, use "
                f"evaluate_binary; for one row of classes, pass {first}[None] and its label"
            )
        elif found == (*shape[:axis], 1, *shape[axis + 1 :]):
            given = {name: array.squeeze(axis) for name, array in given.items()}
        elif found != of_samples:
            raise target_mismatch((first, "target"), shape, found, axis, True)
        arrays |= given
    elif not of_samples:
        raise ValueError(
            f"{' and '.join(rows)} have shape {shape}, which may be a score per sample or one row "
            f"of classes. For one row, pass {first}[None]; "
            "for scores, use evaluate_binary(baseline=)"
        )

    samples = _add_per_sample(arrays, of_samples, ignore_index, mask, sample_weight, groups)
    steps = 0 if shift is None else integer("shift", shift)
    if steps < 0 or (steps and not of_samples):
        raise ValueError(f"shift is {shift}; expected 0, or 1 for sequences from a causal model")
    return Batch(
        _shifted(samples, steps), shape[axis], axis, steps, names, not of_samples, describe_target
    )


def _shifted(samples: Samples, steps: int) -> Samples:
    if not steps:
        return samples
    *leading, length = samples.shape
    before, kept = (slice(None),) * len(leading), max(length - steps, 0)
    arrays = {
        name: array[(*before, slice(steps, None) if name in _SHIFTED else slice(kept))]
        for name, array in samples.arrays.items()
    }
    return dataclasses.replace(samples, arrays=arrays, shape=(*leading, kept))
