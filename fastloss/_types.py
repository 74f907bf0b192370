"""The type aliases of the public signatures."""

from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Input: TypeAlias = Any
"""Anything that `np.asarray` takes, or a torch CPU tensor."""

Array: TypeAlias = NDArray[Any]

Loss: TypeAlias = Any
"""An `np.float64`, or an array of per-sample values where nothing is reduced."""

Axes: TypeAlias = int | tuple[int, ...] | None
Reduction: TypeAlias = Literal["mean", "sum", "none"]
Shape: TypeAlias = tuple[int, ...]
