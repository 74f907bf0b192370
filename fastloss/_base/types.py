"""The types of the public signatures."""

from collections.abc import Mapping
from typing import Any, Literal, ParamSpec, Protocol, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Input: TypeAlias = SupportsArray | float | list[Any] | tuple[Any, ...] | range | memoryview
"""An array, a torch CPU tensor, a column or table of pandas, polars or Arrow, or plain numbers."""

Array: TypeAlias = NDArray[Any]
Axes: TypeAlias = int | tuple[int, ...] | None
Reduction: TypeAlias = Literal["mean", "sum", "none"]
Shape: TypeAlias = tuple[int, ...]
Options: TypeAlias = Mapping[str, Any]

P = ParamSpec("P")
Reduced_co = TypeVar("Reduced_co", covariant=True)
Unreduced_co = TypeVar("Unreduced_co", covariant=True)


class Reducing(Protocol[P, Reduced_co, Unreduced_co]):
    """A function with the parameters P, whose result depends on its `reduction`."""

    __name__: str

    @overload
    def __call__(
        self, *arrays: Input, reduction: Literal["none"], **options: Any
    ) -> Unreduced_co: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Literal["mean", "sum"], **options: Any
    ) -> Reduced_co: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Reduction, **options: Any
    ) -> Reduced_co | Unreduced_co: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Reduced_co: ...


Loss: TypeAlias = Reducing[P, np.float64, Array]
