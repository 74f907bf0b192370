"""The gradients of a linear layer, from the slopes of its logits a block of rows at a time."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .._base.types import Array, Index
from .._binding.arrays import as_array, empty_like
from .._binding.product import product
from .._sources.linear import LinearRows

# Each block rounds a 16-bit weight's gradient once more. Beyond so many, it is summed in float32.
MAX_ROUNDINGS = 16


def _empty(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """On huge pages, since faults on small ones would cost as much as a product."""
    memory = empty_like(np.broadcast_to(False, math.prod(shape)), np.dtype(f"i{dtype.itemsize}"))
    return torch.from_numpy(memory).view(dtype).view(tuple(shape))


class HeadGradients:
    """Each has the dtype of its tensor. For plain logits, the first is their own gradient."""

    def __init__(
        self, rows: Array | LinearRows, layer: Sequence[Tensor], wanted: Sequence[bool], blocks: int
    ) -> None:
        self.rows, self.layer, self.is_first = rows, layer, True
        features, weight, bias = layer
        real = torch.float64 if rows.dtype == np.float64 else torch.float32
        self.by_features = torch.zeros(features.shape, dtype=features.dtype) if wanted[0] else None
        self.by_bias = torch.zeros(bias.shape, dtype=torch.float64) if wanted[2] else None
        self.by_weight = None
        if wanted[1]:
            needs_more_digits = weight.dtype.itemsize == 2 and blocks > MAX_ROUNDINGS
            self.by_weight = _empty(weight.shape, real if needs_more_digits else weight.dtype)

    def add(self, index: Index, slopes: Array, signs: Array) -> None:
        """The logits' gradient is `slopes` times each row's sign. `index` has a leading axis."""
        rows, signs = self.rows, signs.astype(slopes.dtype)
        if isinstance(rows, LinearRows):
            pulled = self._add_to_head(rows, rows.features[None][index], slopes, signs)
        else:
            pulled = torch.from_numpy(slopes)
        if self.by_features is not None and pulled is not None:
            pulled = (pulled * torch.from_numpy(signs)[:, None]).to(self.by_features.dtype)
            self.by_features[None][tuple(torch.tensor(axis) for axis in index)] = pulled
        self.is_first = False

    def _add_to_head(
        self, rows: LinearRows, features: Array, slopes: Array, signs: Array
    ) -> Tensor | None:
        """Returns the gradient by these features, before their signs."""
        if self.by_bias is not None:
            self.by_bias += torch.from_numpy(slopes).T @ torch.from_numpy(signs)
        signed = rows.real(features) * signs[:, None]
        if rows.uses_dot and slopes.dtype == np.float32 and len(slopes) > 1:
            return self._add_in_bfloat16(rows, signed, slopes)

        pulled = np.zeros_like(signed)
        for chunk in rows.class_chunks(len(slopes)):
            if self.by_features is not None:
                pulled += slopes[:, chunk] @ rows.real(rows.weight[chunk])
            if self.by_weight is not None:
                self._add_to_weight(chunk, slopes[:, chunk].T @ signed)
        return torch.from_numpy(pulled)

    def _add_in_bfloat16(self, rows: LinearRows, signed: Array, slopes: Array) -> Tensor | None:
        """The slopes are rounded once, as they are for any bfloat16 layer."""
        by_class = _empty(slopes.T.shape, torch.bfloat16).copy_(torch.from_numpy(slopes).T)
        if self.by_weight is not None:
            columns = as_array(torch.from_numpy(signed).T.contiguous().bfloat16(), "features")
            narrow, chunks = as_array(by_class, "slopes"), rows.class_chunks(0)
            sums = np.empty(rows.weight[chunks[0]].shape, np.float32)
            for chunk in chunks:
                out = sums[: len(narrow[chunk])]
                product(narrow[chunk], columns, out)
                self._add_to_weight(chunk, out)
        return None if self.by_features is None else by_class.T @ self.layer[1]

    def _add_to_weight(self, chunk: slice, sums: Array) -> None:
        assert self.by_weight is not None
        if self.by_weight.dtype.itemsize > 2:  # torch's threads would wait for those of the BLAS
            own = self.by_weight.numpy()[chunk]
            np.copyto(own, sums) if self.is_first else np.add(own, sums, out=own)
        elif self.is_first:
            self.by_weight[chunk] = torch.from_numpy(sums)
        else:
            self.by_weight[chunk] = torch.from_numpy(sums).add_(self.by_weight[chunk])

    def tensors(self) -> list[Tensor | None]:
        found = self.by_features, self.by_weight, self.by_bias
        return [
            None if x is None else x.to(of.dtype) for x, of in zip(found, self.layer, strict=True)
        ]
