"""The types of the public signatures."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack, overload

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
type Index = tuple[Array, ...]
type Options = Mapping[str, Any]


class LossOptions(TypedDict, total=False):
    """The keywords of all losses, since an overload cannot add `reduction` to a loss's own."""

    alpha: float | None
    axis: int
    beta: float
    bias: Input | None
    class_weight: Input | None
    delta: float
    eps: float
    features: Input
    gamma: float
    ignore_index: int
    label_smoothing: float
    log_mean: Input
    log_probs: Input
    logits: Input
    margin: float
    mean: Input
    p: Input
    pos_weight: Input | None
    power: float
    pred: Input
    probs: Input
    q: Input
    quantile: float
    sample_weight: Input | None
    scores: Input
    softcap: float | None
    squared: bool
    target: Input
    temperature: float
    var: Input
    variant: Literal["sum", "max"]
    weight: Input


class Reducing[**P, Reduced, Unreduced](Protocol):
    """A function with the parameters P, whose result depends on its `reduction`."""

    __name__: str

    @overload
    def __call__(
        self, *arrays: Input, reduction: Literal["none"], **options: Unpack[LossOptions]
    ) -> Unreduced: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Literal["mean", "sum"], **options: Unpack[LossOptions]
    ) -> Reduced: ...
    @overload
    def __call__(
        self, *arrays: Input, reduction: Reduction, **options: Unpack[LossOptions]
    ) -> Reduced | Unreduced: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Reduced: ...


type Loss[**P] = Reducing[P, np.float64, Array]
