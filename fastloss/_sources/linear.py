"""Logits that are a linear layer's output, and are formed a block of rows at a time."""

import math
import sys
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .._base.arrays import BFLOAT16, exported, result_dtype, widen
from .._base.types import Array, Index, Input, Shape
from .._binding import core, product
from .._binding.arrays import as_array, detached

CHUNK_BYTES = 16 << 20  # of logits or of widened weights, which then stay in the last cache
MAX_ROWS_WITHOUT_DOT = 256  # from here on, widening the weight for BLAS pays


def _is_tensor(value: object) -> bool:
    """In plain Python, which torch.compile can follow."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _held(value: Any, name: str) -> Any:
    """A tensor stays one, since its memory may move before the logits are formed."""
    if not _is_tensor(value):
        return as_array(value, name)
    can_stay = sys.modules["torch"].is_grad_enabled() or not value.requires_grad
    return value if can_stay else value.detach()


def _axes_taken_by(part: Any) -> int:
    if part is None or part is ...:
        return 0
    if isinstance(part, slice) or type(part) is int:
        return 1
    if _is_tensor(part):
        return int(part.ndim) if part.dtype == sys.modules["torch"].bool else 1
    return np.ndim(part) if np.asarray(part).dtype == bool else 1


class LinearLogits:
    """Stands for `features @ weight.T + bias`, then `softcap·tanh(· / softcap)`; never formed.

    Evaluation, every loss of rows of logits, `logsumexp`, `log_probs` and `top_k` take it. It
    slices along its leading axes. The logits are summed in float32 or float64, and never rounded to
    16 bits. If autograd is recording a tensor when this is made, `fastloss.torch` follows it.

    Parameters
    ----------
    features
        The layer's input, of shape (..., D).
    weight
        The layer's weight, of shape (classes, D).
    bias
        The layer's bias, with a value for each class.
    softcap
        The bound of the logits, for models that cap them.

    Examples
    --------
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
        self._features, self._weight = _held(features, "features"), _held(weight, "weight")
        self._bias = None if bias is None else _held(bias, "bias")
        self.softcap = None if softcap is None else float(softcap)
        if self.softcap is not None and not 0 < self.softcap < math.inf:
            raise ValueError(f"softcap is {softcap!r}; expected a finite number above 0")
        of_features, of_weight = tuple(self._features.shape), tuple(self._weight.shape)
        if len(of_weight) != 2 or of_features[-1:] != of_weight[1:]:
            raise ValueError(
                f"features has shape {of_features} and weight has shape {of_weight}; "
                "expected (..., D) and (classes, D)"
            )
        if self._bias is not None and tuple(self._bias.shape) != of_weight[:1]:
            raise ValueError(f"bias has shape {tuple(self._bias.shape)}; expected {of_weight[:1]}")

    @property
    def features(self) -> Array:
        """The layer's input, as an array."""
        return exported(resolved(self).features)

    @property
    def weight(self) -> Array:
        """The layer's weight, as an array."""
        return exported(resolved(self).weight)

    @property
    def bias(self) -> Array | None:
        """The layer's bias, as an array."""
        bias = resolved(self).bias
        return None if bias is None else exported(bias)

    @property
    def shape(self) -> Shape:
        """That of the logits."""
        return (*self._features.shape[:-1], self._weight.shape[0])

    @property
    def ndim(self) -> int:
        """The number of axes of the logits."""
        return len(self._features.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type in which the logits are formed."""
        return resolved(self).dtype

    def __repr__(self) -> str:
        return f"LinearLogits(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "LinearLogits are never formed whole; evaluation, the losses of rows of logits, "
            "logsumexp, log_probs and top_k take them"
        )

    def __getitem__(self, index: Any) -> LinearLogits:
        parts = list(index) if isinstance(index, tuple) else [index]
        if parts and parts[-1] is ...:
            parts.pop()
        taken = sum(_axes_taken_by(part) for part in parts)
        if taken >= self.ndim or any(part is ... for part in parts):
            last = parts.pop()
            if not isinstance(last, slice) or last != slice(None) or taken > self.ndim:
                raise IndexError(
                    "LinearLogits slice along their leading axes; for fewer classes, slice weight"
                )
        sliced = object.__new__(LinearLogits)
        sliced._features = _rows_at(self._features, tuple(parts))
        sliced._weight, sliced._bias, sliced.softcap = self._weight, self._bias, self.softcap
        return sliced


def _rows_at(features: Any, parts: tuple[Any, ...]) -> Any:
    if not _is_tensor(features):
        return features[(*map(detached, parts), slice(None))]
    torch = sys.modules["torch"]
    with torch.enable_grad():  # whether they are recorded was settled when the logits were made
        if not any(isinstance(part, slice) and (part.step or 1) < 0 for part in parts):
            return features[(*parts, slice(None))]
        rows = np.arange(math.prod(features.shape[:-1])).reshape(features.shape[:-1])[parts]
        return features.reshape(-1, features.shape[-1])[torch.tensor(rows.copy())]


def layer_of(logits: LinearLogits) -> tuple[Any, Any, Any]:
    """The features, weight and bias as they were given."""
    return logits._features, logits._weight, logits._bias


def is_recorded(logits: LinearLogits) -> bool:
    return any(_is_tensor(each) and each.requires_grad for each in layer_of(logits))


def resolved(logits: LinearLogits) -> LinearRows:
    features, weight, bias = map(detached, layer_of(logits))
    features, weight = as_array(features, "features"), as_array(weight, "weight")
    bias = None if bias is None else as_array(bias, "bias")
    return LinearRows(features, weight, bias, logits.softcap)


@dataclass(frozen=True)
class LinearRows:
    """`LinearLogits` for the length of one call, with arrays in place of tensors."""

    features: Array
    weight: Array
    bias: Array | None
    softcap: float | None

    @property
    def shape(self) -> Shape:
        return (*self.features.shape[:-1], len(self.weight))

    @property
    def ndim(self) -> int:
        return self.features.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return result_dtype(*(x for x in (self.features, self.weight, self.bias) if x is not None))

    @property
    def uses_dot(self) -> bool:
        """Whether the CPU multiplies these values as they are stored."""
        is_bfloat16 = self.features.dtype == BFLOAT16 and product.can_read(self.weight)
        return is_bfloat16 and self.dtype == np.float32 and core.has_bfloat16_dot()

    def __getitem__(self, cuts: Any) -> LinearRows:
        return LinearRows(self.features[cuts], self.weight, self.bias, self.softcap)

    def real(self, array: Array) -> Array:
        return widen(array).astype(self.dtype, copy=False)

    def class_chunks(self, rows: int) -> list[slice]:
        step = max(CHUNK_BYTES // self.dtype.itemsize // max(rows, self.weight.shape[1], 1), 1)
        return [slice(first, first + step) for first in range(0, len(self.weight), step)]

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

    def form(self, index: Index, memory: Array) -> Array:
        """The logits of these rows, at the start of a flat array."""
        features, classes = self.features[index], len(self.weight)
        memory = memory[: len(features) * classes]
        reads_in_place = self.uses_dot or (
            product.can_read(self.weight)
            and self.dtype == np.float32
            and len(features) <= MAX_ROWS_WITHOUT_DOT
        )
        if reads_in_place and memory.size:
            logits = memory.reshape(classes, len(features)).T
            product.product(self.weight, features, logits.T)
        else:
            logits, features = memory.reshape(len(features), classes), self.real(features)
        with np.errstate(all="ignore"):
            for chunk in self.class_chunks(len(features)):
                if not reads_in_place:
                    np.matmul(features, self.real(self.weight[chunk]).T, out=logits[:, chunk])
                self._finish(logits[:, chunk], chunk)
        return logits
