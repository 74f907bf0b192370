"""The one way in: lines up a batch's arrays, and decides which of its samples count."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import first_position, flat, widen
from .._base.domains import Domain, search
from .._base.errors import (
    Advice,
    BadValueError,
    advised,
    shape_mismatch,
    single_class,
    target_mismatch,
    without_axis,
)
from .._base.frames import check_same_names, check_same_order, column_names
from .._base.slices import broadcast
from .._base.types import Array, Shape
from .._binding.distinct import ids_of
from .._binding.job import check_weights
from .._binding.options import axis_index, integer
from .._sources import columns
from .._sources.columns import NULL_ID, Dictionary
from .._sources.rows import classes_last, is_lazy
from .._sources.samples import Samples
from . import labels
from .options import Options
from .summaries.keyed import Names

NULLS = "nulls in "
LARGEST_WEIGHT = 1e300  # beyond it or its inverse, the sums leave float64
_PER_SAMPLE = ("target", "mask", "sample_weight", "groups", "cluster")
_BINARY = Advice("evaluate_binary", "fastloss evaluate --task binary")
_MASK = Domain(
    "0 or 1. For labels to leave out, pass mask=labels != -100", lambda x: (x != 0) & (x != 1)
)


class Batch(NamedTuple):
    """Samples, and the way back from them to the arrays as the caller gave them."""

    samples: Samples
    models: tuple[str, ...]  # the arrays of predictions
    ignored: int | None = None  # the value of the target that does not count
    classes: tuple[Any, ...] | None = None
    ignored_class: int | None = None  # its key
    describe_target: Callable[[tuple[int, ...]], str] | None = None  # if it was converted
    is_single: bool = False  # one sample, to which an axis was added
    width: int = 0
    axis: int = -1
    shift: int = 0

    def as_given(self, error: BadValueError) -> BadValueError:
        ndim = len(self.samples.shape)
        at, of_class = list(error.position[:ndim]), error.position[ndim:]
        if error.name in _PER_SAMPLE:
            at[-1] += self.shift
        if self.is_single:
            del at[0]
        if of_class:
            at.insert(self.axis, of_class[0])
        if error.name == "target" and self.describe_target:
            return BadValueError("target", at, self.describe_target(tuple(at)))
        return error.at(at)


class _Arrays:
    """Collects a batch's arrays by name."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.dictionaries: dict[str, Dictionary | None] = {}

    def add_numbers(self, name: str, value: Any) -> None:
        if value is None:
            raise TypeError(f"{name} is None; expected an array")
        self.arrays[name], nulls = columns.numbers(value, name)
        if nulls is not None:
            self.arrays[NULLS + name] = nulls

    def add_labels(self, name: str, value: Any, limit: int | None = Names.LIMIT) -> None:
        if value is None:
            raise TypeError(f"{name} is None; expected labels")
        self.arrays[name], self.dictionaries[name] = columns.labels(value, name, limit)

    def replace(self, name: str, function: Callable[[Any], Any]) -> None:
        for own in (name, NULLS + name):
            if own in self.arrays:
                self.arrays[own] = function(self.arrays[own])

    def samples(self, shape: Shape, options: Options) -> Samples:
        """With the options that have a value for each sample."""
        for name, value in (("mask", options.mask), ("sample_weight", options.sample_weight)):
            if value is not None:
                self.add_numbers(name, value)
        if options.groups is not None:
            self.add_labels("groups", options.groups)
        if options.cluster is not None:
            self.add_labels("cluster", options.cluster, None)
        for name in _PER_SAMPLE[1:]:
            if name in self.arrays:
                self.replace(name, functools.partial(_per_sample, shape=shape, name=name))
        if not shape:
            return Samples(
                {name: x[None] for name, x in self.arrays.items()}, (1,), (0,), self.dictionaries
            )
        return Samples(self.arrays, shape, (0,) * len(shape), self.dictionaries)


def _per_sample(array: Any, shape: Shape, name: str) -> Any:
    if array.shape == shape:
        return array
    is_column = array.shape == (*shape, 1)
    return broadcast(array[..., 0] if is_column else array, shape, name, leading=True)


def _ignored(options: Options) -> int | None:
    if isinstance(options.ignore_index, str):
        raise TypeError(
            f"ignore_index is {options.ignore_index!r}, and there are no classes to name"
        )
    return None if options.ignore_index is None else integer("ignore_index", options.ignore_index)


def _with_baseline(models: dict[str, Any], options: Options) -> dict[str, Any]:
    return models if options.baseline is None else models | {"baseline": options.baseline}


def _check_order(models: dict[str, Any], target: Any) -> None:
    (first, value), *others = models.items()
    if type(value) is not np.ndarray:
        for name, other in [*others, ("target", target)]:
            check_same_order((first, name), value, other)


# A prediction for each element


def _common_shape(given: _Arrays, models: tuple[str, ...]) -> Shape:
    """An (N, 1) column beside an (N,) array is taken as one."""
    first, arrays = models[0], given.arrays
    shape = min((arrays[name].shape for name in (*models, "target")), key=len)
    for name in (*models, "target"):
        if is_lazy(arrays[name]):
            raise TypeError(f"{name} are LinearLogits, which have a row for each sample")
        if arrays[name].shape == (*shape, 1):
            given.replace(name, lambda array: array[..., 0])
        elif arrays[name].shape != shape:
            other = "target" if name == first else name
            error = shape_mismatch((first, other), arrays[first].shape, arrays[other].shape)
            if arrays[first].shape == (*arrays["target"].shape, 2):
                how = Advice(f"{first}[..., 1]", "the second alone")
                raise advised(ValueError, t"{error}. For predict_proba's two columns, pass {how}")
            raise error
    return tuple(shape)


def line_up_numbers(pred: Any, target: Any, options: Options, *, is_binary: bool) -> Batch:
    given, models = _Arrays(), _with_baseline({"pred": pred}, options)
    _check_order(models, target)
    for name, value in models.items():
        given.add_numbers(name, value)
    classes = describe = None
    if options.classes is None:
        given.add_numbers("target", target)
        ignored = _ignored(options) if is_binary else None
    else:
        classes, ignored = labels.names_of_classes(options.classes, 2), labels.IGNORED
        given.add_numbers("target", labels.indices_of(target, classes, options.ignore_index))
        describe = functools.partial(labels.describe_label, target, classes)
    shape = _common_shape(given, tuple(models))
    samples = given.samples(shape, options)
    return Batch(samples, tuple(models), ignored, classes, None, describe, not shape)


def line_up_labels(pred: Any, target: Any, options: Options) -> Batch:
    given, models = _Arrays(), _with_baseline({"pred": pred}, options)
    _check_order(models, target)
    for name, value in (models | {"target": target}).items():
        given.add_labels(name, value)
    classes = None if options.classes is None else labels.names_of_classes(options.classes, None)
    ignored = None
    if options.ignore_index is not None:
        label = options.ignore_index if isinstance(options.ignore_index, str) else _ignored(options)
        ignored = int(ids_of([label])[0])
    shape = _common_shape(given, tuple(models))
    samples = given.samples(shape, options)
    return Batch(samples, tuple(models), ignored, classes, ignored, None, not shape)


# A row of classes for each sample


def _add_rows(given: _Arrays, models: dict[str, Any], axis: int) -> tuple[Shape, int]:
    """With their classes last. Returns the shape and the axis as they were given."""
    for name, value in models.items():
        given.add_numbers(name, value)
    first = next(iter(models))
    shape = given.arrays[first].shape
    axis = axis_index(axis, len(shape))
    for name in models:
        if given.arrays[name].shape != shape:
            raise shape_mismatch((first, name), shape, given.arrays[name].shape)
        if axis != len(shape) - 1:
            given.replace(name, functools.partial(classes_last, axis=axis))
    if shape[axis] == 1:
        raise single_class(first, shape, axis, _BINARY)
    return shape, axis


def _refuse_one_axis(names: list[str], shape: Shape) -> ValueError:
    row = Advice(f"{names[0]}[None]", "an array of shape (1, classes)")
    return advised(
        ValueError,
        t"{' and '.join(names)} have shape {shape}, which may be a score per sample or one row of "
        t"classes. For one row, pass {row}; for scores, use {_BINARY}",
    )


def line_up_rows(models: dict[str, Any], target: Any, options: Options) -> Batch:
    """The target holds labels or one-hot rows, or is None."""
    given, models = _Arrays(), _with_baseline(models, options)
    _check_order(models, target)
    shape, axis = _add_rows(given, models, options.axis)
    first, width, of_samples = next(iter(models)), shape[axis], without_axis(shape, axis)

    classes, ignored_class = None, None
    if options.classes is None:
        ignored = ignored_class = _ignored(options)
    else:
        classes, ignored = labels.names_of_classes(options.classes, width), labels.IGNORED
        if options.ignore_index in classes:
            ignored_class = classes.index(options.ignore_index)
        for name, value in (models | {"target": target}).items():
            check_same_names(("classes", name), classes, column_names(value))

    describe: Callable[[tuple[int, ...]], str] | None = None
    if target is not None:
        if (
            classes is not None
            and tuple(getattr(target, "shape", None) or np.shape(target)) != shape
        ):
            given.add_numbers("target", labels.indices_of(target, classes, options.ignore_index))
            describe = functools.partial(labels.describe_label, target, classes)
        else:
            given.add_numbers("target", target)
        found = given.arrays["target"].shape
        if found == shape and of_samples:
            given.replace("target", functools.partial(classes_last, axis=axis))
            given.arrays["target"] = labels.labels_of_one_hot(given.arrays["target"])
            ignored = ignored_class if ignored_class in range(width) else None
            describe = lambda _: "is not a one-hot row"  # noqa: E731
        elif found == shape:
            raise _refuse_one_axis([first, "target"], shape)
        elif found == (*shape[:axis], 1, *shape[axis + 1 :]):
            given.replace("target", lambda array: array.squeeze(axis))
        elif found != of_samples:
            raise target_mismatch((first, "target"), shape, found, axis, True)
    elif not of_samples:
        raise _refuse_one_axis(list(models), shape)

    shift = 0 if options.shift is None else integer("shift", options.shift)
    if shift < 0 or (shift and not of_samples):
        raise ValueError(f"shift is {shift}; expected 0, or 1 for sequences from a causal model")
    samples = given.samples(of_samples, options)
    if shift or options.attention_mask is not None:
        samples = _shifted(samples, shift, options.attention_mask, ignored)
    return Batch(
        samples,
        tuple(models),
        ignored,
        classes,
        ignored_class,
        describe,
        not of_samples,
        width,
        axis,
        shift,
    )


def _shifted(samples: Samples, shift: int, attention_mask: Any, ignored: int | None) -> Samples:
    given = samples.arrays
    if attention_mask is None and "mask" in given and "target" in given:
        labels.refuse_left_padding(widen(given["mask"]) != 0, widen(given["target"]), ignored)
    *leading, length = samples.shape
    before, kept = (slice(None),) * len(leading), max(length - shift, 0)
    arrays = {}
    for name, array in given.items():
        is_of_target = name.removeprefix(NULLS) in _PER_SAMPLE
        arrays[name] = array[(*before, slice(shift, None) if is_of_target else slice(kept))]
    if attention_mask is not None:
        documents, nulls = columns.numbers(attention_mask, "attention_mask")
        if nulls is not None:
            raise BadValueError("attention_mask", first_position(nulls), "is null")
        documents = widen(_per_sample(documents, samples.shape, "attention_mask"))
        if bool((~(documents >= 0)).any()):
            raise ValueError(
                "attention_mask has a negative value or NaN; expected 0 for padding, and positive "
                "numbers for documents"
            )
        arrays["attention_mask"] = labels.same_document(documents, shift)
    return samples._replace(arrays=arrays, shape=(*leading, kept))


# Which samples count


def counts_at(samples: Samples, ignored: int | None, index: Any) -> Array | None:
    """Whether these samples count, or None if nothing says otherwise."""
    arrays, counts = samples.arrays, None
    if (
        ignored is not None
        and "target" in arrays
        and (arrays["target"].dtype != bool or ignored in (0, 1))
    ):
        target = widen(arrays["target"][index])
        counts = target != (np.float64(ignored) if target.dtype.kind == "f" else ignored)
        if NULLS + "target" in arrays and arrays[NULLS + "target"].ndim == len(samples.shape):
            counts |= arrays[NULLS + "target"][index]  # which hold 0, and are not that label
    for name in ("mask", "attention_mask", "sample_weight"):
        if name in arrays:
            is_kept = widen(arrays[name][index]) != 0
            if NULLS + name in arrays:
                is_kept |= arrays[NULLS + name][index]
            counts = is_kept if counts is None else counts & is_kept
    return counts


class Part:
    """Samples that have been checked. Whatever one that does not count holds is no mistake."""

    def __init__(self, samples: Samples, ignored: int | None) -> None:
        self.samples, self.arrays, self.ignored = samples, samples.arrays, ignored
        counted = counts_at(samples, ignored, ...)
        self.count = samples.size if counted is None else int(np.count_nonzero(counted))
        self.counted = None if self.count == samples.size else counted
        self._check_mask()
        self._refuse_nulls()
        self.weights = None if self.counted is None else flat(self.counted)
        if "sample_weight" in self.arrays:
            self.weights = self._checked_weights()

    def refuse(self, name: str, is_bad: Array, complaint: Callable[[tuple[int, ...]], Any]) -> None:
        """Raises for the first bad value in a sample that counts."""
        if self.counted is not None:
            extra_axes = (1,) * (is_bad.ndim - self.counted.ndim)
            is_bad = is_bad & self.counted.reshape(self.counted.shape + extra_axes)
        if is_bad.any():
            position = first_position(is_bad)
            raise BadValueError(name, position, complaint(position))

    def _check_mask(self) -> None:
        mask = self.arrays.get("mask")
        if mask is not None and mask.dtype != bool and _MASK.is_outside(widen(mask)).any():
            raise search("mask", mask, _MASK, []) or ValueError

    def _refuse_nulls(self) -> None:
        for name, array in self.arrays.items():
            dictionary = self.samples.dictionaries.get(name)
            if dictionary is not None and name != "groups" and NULL_ID in dictionary.ids:
                self.refuse(name, array == NULL_ID, lambda _: "is null, in a sample that counts")
            elif name.startswith(NULLS):
                self.refuse(
                    name.removeprefix(NULLS), array, lambda _: "is null, in a sample that counts"
                )

    def _checked_weights(self) -> Array:
        weights = widen(self.arrays["sample_weight"])
        if self.counted is not None:
            weights = np.where(self.counted, weights, weights.dtype.type(0))
        check_weights(weights, "sample_weight")
        largest = weights.max(initial=0) if weights.itemsize > 4 else 0
        if largest and not 1 / LARGEST_WEIGHT <= largest <= LARGEST_WEIGHT:
            complaint = f"is {largest}; expected the largest between 1e-300 and 1e300. Rescale them"
            raise BadValueError("sample_weight", first_position(weights == largest), complaint)
        return flat(weights)
