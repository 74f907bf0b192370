from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base.domains import Argument
from .._base.types import Array, Axes

class Kernel:
    arguments: tuple[Argument, ...]
    def __init__(
        self,
        name: str,
        *arguments: str | Argument,
        soft: str | None = None,
        shares_scale: bool = False,
        binary: str | None = None,
        needs_two_classes: bool = False,
        saturates: bool = False,
    ) -> None: ...
    def map_elements(self, x: object, *, out: object = None) -> Array: ...
    def map_rows(
        self,
        x: object,
        *,
        axis: Axes,
        out: object = None,
        temperature: float = 1.0,
        options: Mapping[str, float] | None = None,
    ) -> Array: ...
    def reduce_rows(
        self,
        x: object,
        y: object = None,
        *,
        axis: Axes,
        keepdims: bool = False,
        order: float = 0,
        is_loss: bool = False,
        in_float64: bool = False,
        with_second: bool = False,
        finite: bool = False,
    ) -> Any: ...
    def element_loss(
        self,
        x: object,
        y: object = None,
        z: object = None,
        *,
        sample_weight: object,
        reduction: object,
        label_smoothing: float = 0.0,
        order: float = 0,
        in_float64: bool = False,
        options: Mapping[str, float] | None = None,
    ) -> Any: ...
    def row_loss(
        self,
        x: object,
        y: object = None,
        *,
        axis: int,
        sample_weight: object,
        reduction: object,
        temperature: float = 1.0,
        options: Mapping[str, float] | None = None,
    ) -> Any: ...
    def class_loss(
        self,
        x: object,
        target: object,
        *,
        axis: int,
        sample_weight: object,
        reduction: object,
        class_weight: object = None,
        ignore_index: int | None = None,
        label_smoothing: float = 0.0,
        temperature: float = 1.0,
        order: float = 0,
        in_float64: bool = False,
        options: Mapping[str, float] | None = None,
    ) -> Any: ...
    def statistics(
        self,
        x: object,
        y: object = None,
        *,
        labels: object,
        mask: object,
        dtypes: Sequence[np.dtype[Any] | None],
        ignore_index: int | None,
        temperature: float,
        options: Mapping[str, float] | None = None,
    ) -> list[Array]: ...
    def top_k(self, x: object, k: int, *, temperature: float) -> list[Array]: ...
