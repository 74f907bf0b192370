"""Any loss on Dask arrays, lazily, with the single-machine result for any chunking."""

import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ._base.errors import BadValueError, shape_mismatch, target_mismatch
from ._base.extras import require
from ._base.frames import check_same_order
from ._base.slices import broadcast
from ._base.types import Array, Input
from ._binding.arrays import as_array
from ._binding.options import axis_index
from ._binding.total import Total
from ._losses.declaration import Declaration, declaration_of
from ._sources.chunks import as_dask, chunked_as, with_whole_rows

da = require("dask.array", "dask")

__all__ = ["apply"]

Options = dict[str, Any]


def apply(loss: Callable[..., Any], *arrays: Input, **options: Any) -> Any:
    """Runs any loss, norm or transform lazily on Dask arrays.

    A mean is the total loss over the total weight, never a mean of the chunks' means.

    Parameters
    ----------
    loss
        The function of fastloss.
    arrays
        Its arrays, of which any may be NumPy's.
    options
        Its other arguments.

    Returns
    -------
    dask.array.Array
        `loss(*arrays, **options)`, still to be computed.

    Examples
    --------
    >>> import fastloss as fl
    >>> logits = da.zeros((6, 4), chunks=(4, 3))
    >>> print(apply(fl.cross_entropy, logits, [0, 1, 2, 3, 0, 1]).compute().round(6))
    1.386294
    """
    declaration = declaration_of(loss)
    if declaration is None:
        raise TypeError(f"loss is {loss!r}; expected one of fastloss's losses, norms or transforms")
    bound = inspect.signature(loss).bind(*arrays, **options)
    bound.apply_defaults()
    options = dict(bound.arguments)
    if options.pop("out", None) is not None:
        raise TypeError("out is not available for Dask arrays")
    if options.get("class_weight") is not None:
        options["class_weight"] = as_array(options["class_weight"], "class_weight").copy()

    if len(declaration.arguments) > 1:
        roles = [argument.name for argument in declaration.arguments[:2]]
        check_same_order(roles, options[roles[0]], options[roles[1]])
    parameters = bound.signature.parameters
    names = [name for name, _ in declaration.arguments] + ["sample_weight"]
    required = [
        name
        for name in names
        if name in parameters and parameters[name].default is inspect.Parameter.empty
    ]
    given = [
        name
        for name in names
        if name not in required and type(options.get(name)) not in (type(None), float)
    ]
    inputs = {name: as_dask(options.pop(name), name) for name in required + given}
    if declaration.broadcasts:
        inputs = dict(zip(inputs, da.broadcast_arrays(*inputs.values()), strict=True))
    call = _BlockCall(loss, inputs, options, given)
    if declaration.combine:
        return call.reduce_twice(*declaration.combine(options), bool(declaration.differentiable))
    if declaration.finish or options.get("reduction", "none") != "none":
        return call.total(declaration)
    return call.per_sample(declaration.is_transform)


class _BlockCall:
    """A loss on corresponding blocks. Every input is lined up with the first one's axes."""

    def __init__(
        self,
        loss: Callable[..., Any],
        inputs: dict[str, Any],
        options: Options,
        broadcast_inputs: Collection[str] = (),
    ) -> None:
        self.loss, self.options, self.inputs = loss, options, inputs
        self.first = x = next(iter(inputs.values()))
        axis = options.get("axis", ())
        listed = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
        self.class_axes = tuple(sorted(axis_index(each, x.ndim) for each in listed))
        self.has_labels = "ignore_index" in options and inputs["target"].ndim < x.ndim
        self.per_sample_inputs = {"sample_weight", *["target"] * self.has_labels}
        self._line_up(broadcast_inputs)
        self.dtype = self._probe()

    def _of_samples(self, by_axis: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(each for axis, each in enumerate(by_axis) if axis not in self.class_axes)

    def _line_up(self, broadcast_inputs: Collection[str]) -> None:
        first, *others = self.inputs
        shape = self.first.shape
        for name in others:
            array, is_per_sample = self.inputs[name], name in self.per_sample_inputs
            expected = self._of_samples(shape) if is_per_sample else shape
            if name in broadcast_inputs:
                self.inputs[name] = broadcast(array, expected, name, leading=is_per_sample)
            elif array.shape != expected and is_per_sample:
                raise target_mismatch((first, name), shape, array.shape, self.class_axes[0], True)
            elif array.shape != expected:
                raise shape_mismatch((first, name), shape, array.shape)

    def _probe(self) -> np.dtype[Any]:
        """Runs one sample, so that a bad option fails now and not in a worker."""
        widest = None if "class_weight" in self.options else 2
        row = [
            min(size, widest or size) if axis in self.class_axes else 1
            for axis, size in enumerate(self.first.shape)
        ]
        probes = {
            name: np.full(self._of_samples(row), name != "target", each.dtype)
            if name in self.per_sample_inputs
            else np.ones(row, each.dtype)
            for name, each in self.inputs.items()
        }
        if "ignore_index" in self.options and not self.has_labels:
            probes["target"].flat[1:] = 0  # one-hot
        quiet = {"reduction": "sum"} if self.options.get("reduction") == "mean" else {}
        result: Array = np.asarray(self.loss(**probes, **self.options | quiet))
        return result.dtype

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

    def per_sample(self, is_transform: bool) -> Any:
        loss, single = self.loss, () if is_transform else self.class_axes
        dropped = () if self.options.get("keepdims") else single
        result = self._map(lambda given: np.expand_dims(loss(**given), dropped), single, self.dtype)
        return result.squeeze(dropped)

    def total(self, declaration: Declaration) -> Any:
        loss, ndim = self.loss, self.first.ndim
        total_of = declaration.total or (lambda **given: loss(**given | {"reduction": Total}))
        finish = declaration.finish or getattr(Total, self.options["reduction"])
        totals = self._map(
            lambda given: np.full((1,) * ndim, total_of(**given)), range(ndim), object
        )
        return totals.rechunk(-1).map_blocks(
            lambda parts: finish(sum(np.ravel(parts), Total())),
            drop_axis=range(ndim),
            dtype=np.float64,
            meta=np.empty((), np.float64),
        )

    def reduce_twice(self, combine: Callable[..., Any], options: Any, is_loss: bool) -> Any:
        """Reduces blocks and then their results, so that rows stay chunked."""
        loss, axes, keepdims = self.loss, self.class_axes, self.options["keepdims"]
        ndim = self.first.ndim
        is_scalar = is_loss and len(axes) == ndim and not keepdims

        def partial(arguments: Options) -> Array:
            return np.array(loss(**arguments | {"keepdims": not is_scalar}), ndmin=ndim)

        parts = self._map(partial, axes, self.dtype, whole_rows=False)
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
        added = added_axes.get(error.name, ())
        raise error.moved_by([s for i, s in enumerate(starts) if i not in added]) from None
