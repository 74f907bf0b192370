"""Any loss on Dask arrays, lazily, with the single-machine result for any chunking."""

import functools
import inspect
import math
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

import fastloss as fl

from ._arrays import widen
from ._chunks import as_dask, chunked_as, da, with_whole_rows
from ._core import as_array, axis_index
from ._cross_entropy import weight_of_samples
from ._domains import BadValueError
from ._errors import shape_mismatch
from ._slices import broadcast
from ._types import Array, Input

__all__ = ["apply"]

Options = dict[str, Any]
_ARRAY_OPTIONS = ("var", "pos_weight", "sample_weight")


def apply(loss: Callable[..., Any], *arrays: Input, **options: Any) -> Any:
    """`loss(*arrays, **options)` as a Dask array. NumPy and Dask arguments mix freely.

    A mean is the total loss over the total weight, never a mean of the chunks' means.

    >>> logits = da.zeros((6, 4), chunks=(4, 3))
    >>> print(apply(fl.cross_entropy, logits, [0, 1, 2, 3, 0, 1]).compute().round(6))
    1.386294
    """
    name = getattr(loss, "__name__", "")
    if name not in fl.reference.__all__ or loss is not getattr(fl, name):
        raise TypeError(f"loss is {loss!r}; expected one of fastloss's losses, norms or transforms")
    bound = inspect.signature(loss).bind(*arrays, **options)
    bound.apply_defaults()
    options = dict(bound.arguments)
    if options.pop("out", None) is not None:
        raise TypeError("out is not available for Dask arrays")
    if options.get("class_weight") is not None:
        options["class_weight"] = as_array(options["class_weight"], "class_weight")

    names = [key for key, p in bound.signature.parameters.items() if p.default is p.empty]
    names += [key for key in _ARRAY_OPTIONS if type(options.get(key)) not in (type(None), float)]
    inputs = {key: as_dask(options.pop(key), key) for key in names}
    if loss is fl.rmse_loss:
        return da.sqrt(apply(fl.mse_loss, **inputs, **options))
    if loss is fl.distance:
        inputs = dict(zip(inputs, da.broadcast_arrays(*inputs.values()), strict=True))
    call = _BlockCall(loss, inputs, options)
    if loss in (fl.norm, fl.distance, fl.logsumexp):
        return call.reduce_twice()
    if loss is fl.lp_penalty or options.get("reduction", "none") != "none":
        return call.total()
    return call.per_sample()


class _BlockCall:
    """A loss on corresponding blocks. Every input is lined up with the first one's axes."""

    def __init__(self, loss: Callable[..., Any], inputs: dict[str, Any], options: Options) -> None:
        self.loss, self.options, self.inputs = loss, options, inputs
        self.first = x = next(iter(inputs.values()))
        axis = options.get("axis", ())
        listed = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
        self.class_axes = tuple(sorted(axis_index(each, x.ndim) for each in listed))
        self.has_labels = "ignore_index" in options and inputs["target"].ndim < x.ndim
        self.per_sample_inputs = {"sample_weight", *["target"] * self.has_labels}
        self._line_up()
        self.dtype = self._probe()

    def _of_samples(self, by_axis: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(each for axis, each in enumerate(by_axis) if axis not in self.class_axes)

    def _line_up(self) -> None:
        first, *others = self.inputs
        shape = self.first.shape
        for name in others:
            array, is_per_sample = self.inputs[name], name in self.per_sample_inputs
            expected = self._of_samples(shape) if is_per_sample else shape
            if name in _ARRAY_OPTIONS:
                self.inputs[name] = broadcast(array, expected, name, leading=is_per_sample)
            elif array.shape != expected:
                raise shape_mismatch(
                    (first, name), shape, array.shape, expected if is_per_sample else None
                )

    def _probe(self) -> np.dtype[Any]:
        """Runs one sample, so that a bad option fails now and not in a worker."""
        whole = self.class_axes if "class_weight" in self.options else ()
        row = [size if axis in whole else 1 for axis, size in enumerate(self.first.shape)]
        probes = {
            name: np.zeros(self._of_samples(row), each.dtype)
            if name in self.per_sample_inputs
            else np.ones(row, each.dtype)
            for name, each in self.inputs.items()
        }
        quiet = {"reduction": "sum"} if self.options.get("reduction") == "mean" else {}
        return np.asarray(self.loss(**probes, **self.options | quiet)).dtype

    def _map(
        self,
        function: Callable[[Options], Any],
        single: Collection[int],
        dtype: Any,
        whole_rows: bool = True,
    ) -> Any:
        """`function` gets a block's keyword arguments, and returns size 1 on `single` axes."""
        x = with_whole_rows(self.first, self.class_axes) if whole_rows else self.first
        lined_up = [
            da.expand_dims(chunked_as(each, self._of_samples(x.chunks)), self.class_axes)
            if name in self.per_sample_inputs
            else chunked_as(each, x.chunks)
            for name, each in self.inputs.items()
        ]
        added = {
            name: self.class_axes if name in self.per_sample_inputs else () for name in self.inputs
        }
        on_block = functools.partial(_on_block, function, added, self.options)
        chunks = tuple(
            (1,) * len(sizes) if axis in single else sizes for axis, sizes in enumerate(x.chunks)
        )
        meta = np.empty((0,) * x.ndim, dtype)
        return da.map_blocks(on_block, *lined_up, chunks=chunks, dtype=meta.dtype, meta=meta)

    def per_sample(self) -> Any:
        loss, dropped = self.loss, self.class_axes if "reduction" in self.options else ()
        result = self._map(
            lambda given: np.expand_dims(loss(**given), dropped), dropped, self.dtype
        )
        return result.squeeze(dropped)

    def total(self) -> Any:
        loss, ndim = self.loss, self.first.ndim
        weigh = functools.partial(_total_weight, self.class_axes, self.has_labels)
        as_sum = {"reduction": "sum"} if "reduction" in self.options else {}

        def loss_and_weight(given: Options) -> Array:
            return np.full((1,) * ndim, complex(loss(**given | as_sum), weigh(given)))

        # The two parts of a complex number carry both sums through Dask's own tree.
        sums = self._map(loss_and_weight, range(ndim), complex).sum()
        is_mean = self.options.get("reduction") == "mean"
        return sums.map_blocks(_mean, dtype=float) if is_mean else sums.real

    def reduce_twice(self) -> Any:
        """A norm is the norm of its blocks' norms, and likewise logsumexp, so rows stay chunked."""
        loss, axes, keepdims = self.loss, self.class_axes, self.options["keepdims"]
        ndim = self.first.ndim
        is_scalar = loss is not fl.logsumexp and len(axes) == ndim and not keepdims

        def partial(arguments: Options) -> Array:
            return np.array(loss(**arguments | {"keepdims": not is_scalar}), ndmin=ndim)

        parts = self._map(partial, axes, self.dtype, whole_rows=False)
        options = {} if loss is fl.logsumexp else {"ord": self.options["ord"] or 1}
        combine = fl.logsumexp if loss is fl.logsumexp else fl.norm
        second = _BlockCall(combine, {"x": parts}, options | {"axis": axes, "keepdims": True})
        result = second._map(lambda given: np.asarray(combine(**given)), axes, self.dtype)
        return result if keepdims else result.squeeze(axes)


def _on_block(
    function: Callable[[Options], Any],
    added_axes: dict[str, tuple[int, ...]],
    options: Options,
    *blocks: Array,
    block_info: Any,
) -> Any:
    named = zip(added_axes.items(), blocks, strict=True)
    try:
        return function({name: np.squeeze(block, axes) for (name, axes), block in named} | options)
    except BadValueError as error:
        starts = [start for start, _ in block_info[0]["array-location"]]
        added = added_axes.get(error.args[0], ())
        raise error.moved_by([s for i, s in enumerate(starts) if i not in added]) from None


def _total_weight(class_axes: tuple[int, ...], has_labels: bool, arguments: Options) -> float:
    shape, weights = next(iter(arguments.values())).shape, arguments.get("sample_weight")
    if has_labels:
        names = "target", "axis", "class_weight", "ignore_index", "sample_weight"
        shared: Options = {name: arguments.get(name) for name in names}
        return float(weight_of_samples(shape, reduction="sum", **shared))
    samples = math.prod(size for axis, size in enumerate(shape) if axis not in class_axes)
    if weights is None or isinstance(weights, float):
        return samples * (1.0 if weights is None else weights)
    return float(widen(as_array(weights, "sample_weight")).sum(dtype=np.float64))


def _mean(sums: complex) -> np.float64:
    if not sums.imag:
        warnings.warn("the mean of no samples is NaN", RuntimeWarning, stacklevel=1)
    return np.float64(sums.real / sums.imag if sums.imag else math.nan)
