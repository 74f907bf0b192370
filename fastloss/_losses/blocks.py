"""Any declared loss of rows, on lazy logits: a block of rows at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._base.domains import CLASS_INDEX, Argument
from .._base.errors import BadValueError, shape_mismatch
from .._base.types import Array, Index
from .._binding.arrays import as_array
from .._binding.kernel import Kernel
from .._binding.total import Total
from .._sources.rows import classes_last, map_blocks, rows_of
from .declaration import DECLARATIONS

_WEIGHER = Kernel("nll", "logits", Argument("target", CLASS_INDEX))


class BlockedCall:
    """A loss with its arguments. Each array gets a leading axis, so one row is a block too."""

    def __init__(self, name: str, arguments: Mapping[str, Any]) -> None:
        declaration, options = DECLARATIONS[name], dict(arguments)
        self.function, self.options = declaration.function, options
        first, *others = (argument.name for argument in declaration.arguments)
        self.rows = {first: rows_of(options.pop(first), first)}
        self.shape, self.labels = self.rows[first].shape, None
        for other in others:
            array = rows_of(options.pop(other), other)
            if array.shape == self.shape:
                self.rows[other] = array
            elif "ignore_index" in options:
                self.labels = as_array(array, other)
            else:
                raise shape_mismatch((first, other), self.shape, array.shape)
        for rows in self.rows.values():
            classes_last(rows, options["axis"])  # which lazy logits insist on
        options["axis"] = -1
        self.reduction = options.pop("reduction")
        self.sample_weight = options.pop("sample_weight")
        if self.reduction is not Total and self.reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction is {self.reduction!r}; expected 'mean', 'sum' or 'none'")
        self.weights = self.row_weights(None)

    def row_weights(self, class_weight: Any) -> Array:
        """What each row counts for. It refuses a bad label or weight before the long wait."""
        has_labels = self.labels is not None
        weights = _WEIGHER.class_loss(
            np.broadcast_to(-1.0, self.shape),  # where each loss is its weight
            self.labels if has_labels else np.broadcast_to(0, self.shape[:-1]),
            axis=-1,
            class_weight=class_weight if has_labels else None,
            ignore_index=self.options["ignore_index"] if has_labels else None,
            sample_weight=self.sample_weight,
            reduction="none",
        )
        return np.asarray(weights)[None]

    def map[Result](
        self, function: Callable[[Index, dict[str, Any]], Result], budget_share: float = 1
    ) -> Iterator[tuple[Index, Result]]:
        """`function` gets a block's arguments, all but `sample_weight` and `reduction`."""

        def of_block(index: Index, block: list[Array]) -> Result:
            arguments = dict(zip(self.rows, block, strict=True)) | self.options
            if self.labels is not None:
                arguments["target"] = self.labels[None][index]
            return function(index, arguments)

        sources = [rows[None] for rows in self.rows.values()]
        try:
            yield from map_blocks(of_block, sources, self.weights, budget_share)
        except BadValueError as error:
            raise error.at(error.position[1:]) from None

    def value(self) -> Any:
        each = "none" if self.reduction == "none" else Total

        def of_block(index: Index, arguments: dict[str, Any]) -> Any:
            return self.function(**arguments, sample_weight=self.weights[index], reduction=each)

        if self.reduction != "none":
            total = sum((total for _, total in self.map(of_block)), Total())
            if self.reduction is Total:
                return total
            return total.mean() if self.reduction == "mean" else total.sum()
        whole = np.zeros(self.weights.shape)
        for index, losses in self.map(of_block):
            whole[index] = losses
        return whole.astype(losses.dtype)[0]
