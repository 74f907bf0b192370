"""Operators for the declared losses, and for `log_probs`."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from .._base.arrays import widen
from .._base.types import Array, Loss
from .._binding.arrays import as_array
from .._losses import selection
from .._losses.declaration import DECLARATIONS
from .._losses.gradients import value_and_grad
from .._losses.selection import Picks
from ._lazy import LazyOperator
from ._operator import Arguments, differentiable, dtype_for


def _class_axes(given: Arguments, ndim: int) -> list[int]:
    axis = given.get("axis", ())
    listed = range(ndim) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    return [each + ndim * (each < 0) for each in listed]


def _scale(gradient: Array, upstream: Tensor, given: Arguments) -> Array:
    if upstream.ndim == 0 and upstream.item() == 1:
        return gradient
    class_axes = _class_axes(given, gradient.ndim)
    sizes = [1 if axis in class_axes else n for axis, n in enumerate(gradient.shape)]
    torch.from_numpy(gradient).mul_(upstream.reshape(sizes) if upstream.ndim else upstream)
    return gradient


def for_autograd[**P](loss: Callable[P, Any]) -> Callable[P, Tensor]:
    declaration = DECLARATIONS[loss.__name__]
    arrays = [argument.name for argument in declaration.arguments]
    with_gradient: dict[str, Callable[..., Any]] = {
        name: value_and_grad(loss, argnum) for argnum, name in enumerate(declaration.differentiable)
    }

    def describe(given: Arguments) -> tuple[Sequence[int], torch.dtype]:
        x = given[arrays[0]]
        dtype = dtype_for(*(given[name] for name in arrays[:2] if given[name].ndim == x.ndim))
        if declaration.finish or given.get("reduction", "none") != "none":
            return (), dtype
        axes = _class_axes(given, x.ndim)
        if given.get("keepdims"):
            return [1 if axis in axes else n for axis, n in enumerate(x.shape)], dtype
        return [n for axis, n in enumerate(x.shape) if axis not in axes], dtype

    def fused(given: Arguments, name: str) -> Any:
        return with_gradient[name](**given)

    def gradient(given: Arguments, name: str, upstream: Tensor, known: Array | None) -> Array:
        return _scale(fused(given, name)[1] if known is None else known, upstream, given)

    def broadcast(given: Arguments) -> None:  # autograd then sums over the copies
        shape = torch.broadcast_shapes(*[given[name].shape for name in arrays])  # type: ignore[no-untyped-call]
        for name in arrays:
            given[name] = given[name].expand(shape)

    prepare = broadcast if declaration.broadcasts else None
    names = declaration.differentiable
    lazy = LazyOperator(loss, names).call if declaration.takes_lazy_logits else None
    return differentiable(loss, names, describe, gradient, fused, prepare, lazy)


def loss_for_autograd[**P](loss: Loss[P]) -> Callable[P, Tensor]:
    """The same, for type checkers, where the result depends on `reduction`."""
    return for_autograd(cast(Callable[P, Any], loss))


def _describe_log_probs(given: Arguments) -> tuple[Sequence[int], torch.dtype]:
    logits, index = given["logits"], given["index"]
    shape = list(index.shape if index.ndim < logits.ndim else logits.shape)
    if index.ndim == logits.ndim:
        shape[given["axis"]] = index.shape[given["axis"]]
    return shape, dtype_for(logits)


def _log_probs_gradient(given: Arguments, name: str, upstream: Tensor, known: object) -> Array:
    picks = Picks.of(given["logits"], given["index"], given["axis"], given["ignore_index"])
    pulls = picks.pulls(widen(as_array(upstream, "upstream")))
    rows = cast(Array, picks.rows)
    with np.errstate(all="ignore"):
        slopes = selection.log_probs_gradient(rows, picks.at(...)[0], pulls, given["temperature"])
    return np.moveaxis(slopes, -1, picks.axis)


def log_probs_for_autograd[**P](function: Callable[P, Any]) -> Callable[P, Tensor]:
    lazy = LazyOperator(function, ["logits"]).call
    return differentiable(function, ["logits"], _describe_log_probs, _log_probs_gradient, lazy=lazy)
