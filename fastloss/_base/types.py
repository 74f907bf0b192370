"""The types of the public signatures."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, overload

import numpy as np
from numpy.typing import NDArray


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


type Input = SupportsArray | float | list[Any] | tuple[Any, ...] | range | memoryview
"""An array, a torch CPU tensor, a column or table of pandas, polars or Arrow, or plain numbers."""

type Array = NDArray[Any]
type Axes = int | tuple[int, ...] | None
type Reduction = Literal["mean", "sum", "none"]
type Shape = tuple[int, ...]
type Options = Mapping[str, Any]


class Reducing[**P, Reduced, Unreduced](Protocol):
    """A function with the parameters P, whose result depends on its `reduction`."""

    __name__: str

    @overload
    def __call__(self, *arrays: Input, reduction: Literal["none"], **options: Any) -> Unreduced: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Literal["mean", "sum"], **options: Any
    ) -> Reduced: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Reduction, **options: Any
    ) -> Reduced | Unreduced: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Reduced: ...


type Loss[**P] = Reducing[P, np.float64, Array]
