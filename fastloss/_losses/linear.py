"""Logits that are a linear layer's output, and are formed a block of rows at a time."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from .._base.arrays import result_dtype, widen
from .._base.errors import BadValueError
from .._base.types import Array, Input, Shape
from .._binding.arrays import as_array, detached
from .._binding.options import positive

BLOCK_BYTES = 224 << 20  # of logits
MAX_ROWS = 1024  # per block; from here on, BLAS's packing of the weights costs next to nothing
CHUNK_BYTES = 16 << 20  # of logits or of widened weights, which then stay in the last cache

Index = tuple[Array, ...]


class LinearLogits:
    """Stands for `features @ weight.T + bias`, then `softcap·tanh(· / softcap)`; never formed.

    It slices along its leading axes. The logits have the accuracy of NumPy's matrix product.

    >>> LinearLogits(np.ones((2, 7, 4)), np.ones((1000, 4)))[:, :-1].shape
    (2, 6, 1000)
    """

    def __init__(
        self,
        features: Input,
        weight: Input,
        bias: Input | None = None,
        *,
        softcap: float | None = None,
    ) -> None:
        self.features = as_array(detached(features), "features")
        self.weight = as_array(detached(weight), "weight")
        self.bias = None if bias is None else as_array(detached(bias), "bias")
        self.softcap = None if softcap is None else positive("softcap", softcap)
        if self.weight.ndim != 2 or self.features.shape[-1:] != self.weight.shape[1:]:
            raise ValueError(
                f"features has shape {self.features.shape} and weight has shape "
                f"{self.weight.shape}; expected (..., D) and (classes, D)"
            )
        if self.bias is not None and self.bias.shape != self.weight.shape[:1]:
            raise ValueError(f"bias has shape {self.bias.shape}; expected {self.weight.shape[:1]}")
        self.dtype = result_dtype(
            *(x for x in (self.features, self.weight, self.bias) if x is not None)
        )

    @property
    def shape(self) -> Shape:
        return (*self.features.shape[:-1], len(self.weight))

    @property
    def ndim(self) -> int:
        return self.features.ndim

    def __repr__(self) -> str:
        return f"LinearLogits(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "LinearLogits are never formed whole; evaluation, cross_entropy, log_probs and top_k "
            "take them"
        )

    def __getitem__(self, index: Any) -> LinearLogits:
        parts = [detached(each) for each in (index if isinstance(index, tuple) else (index,))]
        used = sum(
            np.ndim(p) if np.asarray(p).dtype == bool else p is not None
            for p in parts
            if p is not ...
        )
        reaches_classes = used >= self.ndim or any(part is ... for part in parts[:-1])
        if (
            reaches_classes
            and not (isinstance(parts[-1], slice) and parts[-1] == slice(None))
            and parts[-1] is not ...
        ):
            raise IndexError(
                "LinearLogits slice along their leading axes; slice the weight for fewer classes"
            )
        sliced = copy.copy(self)
        sliced.features = self.features[tuple(parts)]
        return sliced

    def check_axis(self, axis: object) -> None:
        if axis not in (-1, self.ndim - 1):
            raise ValueError(f"axis is {axis!r}; a linear layer's logits have their classes last")

    def real(self, array: Array) -> Array:
        return widen(array).astype(self.dtype, copy=False)

    def _finish(self, products: Array, classes: slice | Array) -> Array:
        if self.bias is not None:
            products += self.real(self.bias[classes])
        if self.softcap is not None:
            np.tanh(np.divide(products, self.softcap, out=products), out=products)
            products *= self.softcap
        return products

    def at(self, index: Index, classes: Array) -> Array:
        """One logit of each of these rows."""
        with np.errstate(all="ignore"):
            rows, weights = self.real(self.features[index]), self.real(self.weight[classes])
            return self._finish(np.einsum("ij,ij->i", rows, weights), classes)

    def class_chunks(self, rows: int) -> list[slice]:
        step = max(CHUNK_BYTES // self.dtype.itemsize // max(rows, self.weight.shape[1], 1), 1)
        return [slice(first, first + step) for first in range(0, len(self.weight), step)]

    def form(self, index: Index, out: Array) -> Array:
        """The logits of these rows."""
        rows = self.real(self.features[index])
        with np.errstate(all="ignore"):
            for chunk in self.class_chunks(len(rows)):
                self._finish(
                    np.matmul(rows, self.real(self.weight[chunk]).T, out=out[:, chunk]), chunk
                )
        return out


def blocks_of(
    sources: Sequence[Any], counted: Array, max_rows: int = MAX_ROWS
) -> Iterator[tuple[Index, list[Array]]]:
    """The rows that count of some arrays or LinearLogits, in blocks that reuse their memory.

    There is at least one block, which may be empty.
    """
    places, width = np.flatnonzero(counted), sources[0].shape[-1]
    row_bytes = sum(max(source.dtype.itemsize, 4) for source in sources) * max(width, 1)
    count = math.ceil(len(places) / min(max(BLOCK_BYTES // row_bytes, 1), max_rows)) or 1
    shape = math.ceil(len(places) / count), width
    buffers = [np.empty(shape, x.dtype) if isinstance(x, LinearLogits) else None for x in sources]
    for block in np.array_split(places, count):
        index = np.unravel_index(block, counted.shape)
        yield (
            index,
            [
                source[index] if buffer is None else source.form(index, buffer[: len(block)])
                for source, buffer in zip(sources, buffers, strict=True)
            ],
        )


def map_blocks(
    function: Callable[[Index, list[Array]], Any],
    sources: Sequence[Any],
    counted: Array,
    max_rows: int = MAX_ROWS,
) -> Iterator[tuple[Index, Any]]:
    """`function` of each block. An error names a position in the whole."""
    for index, rows in blocks_of(sources, counted, max_rows):
        try:
            yield index, function(index, rows)
        except BadValueError as error:
            name, (row, *rest), complaint = error.args
            raise BadValueError(name, (*(int(i[row]) for i in index), *rest), complaint) from None


def per_sample(
    function: Callable[[Index, list[Array]], Sequence[Array]],
    sources: Sequence[Any],
    counted: Array,
    blanks: Sequence[float],
) -> list[Array]:
    """The results of `function` in their samples' places, and `blanks` where those do not count."""
    wholes: list[Array] = []
    for index, results in map_blocks(function, sources, counted):
        wholes = wholes or [
            np.full(counted.shape + result.shape[1:], blank, result.dtype)
            for result, blank in zip(results, blanks, strict=False)
        ]
        for whole, result in zip(wholes, results, strict=True):
            whole[index] = result
    return wholes
