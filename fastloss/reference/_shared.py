"""What the reference functions share: precision, targets and reductions."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .._base.types import Array, Input


def quiet[Function: Callable[..., Any]](function: Function) -> Function:
    """Infinities and NaN are results here, not accidents."""

    @functools.wraps(function)
    def quieted(*args: Any, **options: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*args, **options)

    return cast(Function, quieted)


def plain(value: Any) -> Array:
    """Its own way in, so that a fault in fastloss's cannot hide behind a shared one."""
    if hasattr(value, "detach"):  # numpy() would forbid resizing the caller's tensor
        value = (
            (value.float() if "bfloat16" in str(value.dtype) else value.clone()).detach().numpy()
        )
    if np.ma.is_masked(value):
        raise ValueError("an input is masked; fill it, or use sample_weight")
    array = np.asarray(value)
    if array.dtype.kind in "fiub":
        return array
    if array.dtype.kind in "cSU":
        raise TypeError(f"an input has dtype {array.dtype}; expected real numbers")
    return array.astype(np.float32 if array.dtype.name == "bfloat16" else np.float64)


def floats(*values: Input) -> list[Array]:
    """Arrays of one shape, in their common precision."""
    arrays = [plain(value) for value in values]
    if arrays[0].shape != arrays[-1].shape:
        raise ValueError(f"the shapes {arrays[0].shape} and {arrays[-1].shape} differ")
    floating = [array.dtype for array in arrays if array.dtype.kind == "f"]
    real = np.result_type(np.float32, *floating or [np.dtype(np.float64)])
    return [array.astype(real, copy=False) for array in arrays]


def times(a: Array, b: Array) -> Array:
    """a·b, but 0 where a is 0."""
    return np.where(a == 0, 0, a * b)


def shares(x: Array, axis: int) -> Array:
    return np.asarray(x / x.sum(axis, keepdims=True))


def written(result: Array, out: Any) -> Array:
    if out is None:
        return result[()]
    if hasattr(out, "copy_"):
        return cast(Array, out.copy_(out.new_tensor(result)))
    np.copyto(out, result, casting="no")
    return cast(Array, out)


def reduce(
    losses: Array, sample_weight: Input | None, reduction: str, counts: Array | None = None
) -> Any:
    """`counts` is what each sample adds to the mean's divisor, before its weight."""
    losses = np.asarray(losses)
    if sample_weight is not None:
        weights = plain(sample_weight).astype(losses.dtype)
        weights = weights.reshape(weights.shape + (1,) * (losses.ndim - weights.ndim))
        weights = np.broadcast_to(weights, losses.shape)
        losses = times(weights, losses)
        counts = weights if counts is None else times(weights, counts)
    if reduction == "none":
        return losses[()]
    scalar = np.promote_types(losses.dtype, np.float64).type
    if reduction == "sum":
        return scalar(losses.sum())
    if reduction != "mean":
        raise ValueError(f"reduction is {reduction!r}; expected 'mean', 'sum' or 'none'")
    divisor = losses.size if counts is None else counts.sum()
    if divisor == 0:
        warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=4)
    return scalar(losses.sum()) / scalar(divisor)


class Classes:
    """A prediction with its class axis last, and its labels or distributions."""

    def __init__(self, x: Input, target: Input, axis: int, ignore_index: int) -> None:
        x, target = plain(x), plain(target)
        self.soft: Array | None = None
        if target.shape == x.shape:
            self.x, self.soft = (np.moveaxis(each, axis, -1) for each in floats(x, target))
            return
        self.x = np.moveaxis(floats(x)[0], axis, -1)
        if target.shape != self.x.shape[:-1]:
            raise ValueError(
                f"target has shape {target.shape}; expected {self.x.shape[:-1]} or {x.shape}"
            )
        self.kept = target.astype(np.float64) != ignore_index
        self.labels = np.where(self.kept, target, 0).astype(np.int64)[..., None]
        if np.any(
            self.kept & ((target != self.labels[..., 0]) | (target < 0) | (target >= x.shape[axis]))
        ):
            raise ValueError(
                f"target must hold class indices in [0, {x.shape[axis]}) or ignore_index"
            )

    def loss(
        self,
        log_p: Array,
        class_weight: Input | None,
        smoothing: float,
        sample_weight: Input | None,
        reduction: str,
    ) -> Any:
        """−Σ class_weight·target·log_p, reduced by torch's rules."""
        classes, real = log_p.shape[-1], log_p.dtype.type
        weights = (
            np.ones(classes, real) if class_weight is None else plain(class_weight).astype(real)
        )
        sharp, spread = 1 - real(smoothing), real(smoothing) / real(max(classes, 1))
        if self.soft is not None:
            losses = times((sharp * self.soft + spread) * weights, log_p).sum(-1)
            losses = np.where(np.isnan(log_p).any(-1), np.nan, losses)
            return reduce(0 - losses, sample_weight, reduction)
        counts = weights[self.labels[..., 0]] * self.kept
        losses = times(sharp * counts, np.take_along_axis(log_p, self.labels, -1)[..., 0])
        if smoothing:
            losses += times(spread * self.kept, times(weights, log_p).sum(-1))
        return reduce(0 - losses, sample_weight, reduction, counts)
