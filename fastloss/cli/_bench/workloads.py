"""Benchmark inputs, shared by `fastloss bench` and the repository's benches/."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from ... import reference
from ..._base import domains
from ..._base.arrays import BFLOAT16, result_dtype, widen
from ..._base.types import Array
from ..._binding.arrays import as_array
from ..._losses.declaration import DECLARATIONS, Declaration
from ..._losses.gradients import value_and_grad
from .measure import sample_of

# What to draw for an argument with this domain. Optional arrays have no entry.
_DRAWN = {
    None: "logits",
    domains.UNIT_INTERVAL: "unit",
    domains.NON_NEGATIVE: "probs",
    domains.CLASS_TARGET: "labels",
    domains.CLASS_INDEX: "labels",
    domains.AMOUNT: "counts",
    domains.ONE_HOT: "labels",
    domains.BINARY_TARGET: "bits",
    domains.SIDE: "bits",
}


@dataclass(frozen=True)
class Workload:
    """One call to time. `shape` is (samples, classes), or has its classes on axis 1."""

    function: str
    shape: tuple[int, ...]
    dtype: str = "float32"
    options: dict[str, Any] = field(default_factory=dict)
    target: str = ""  # "soft", "ignored", or the dtype of labels or bits
    weights: str = ""  # "sample_weight", "class_weight" or "pos_weight"
    values: str = ""  # "masked", "confident", "huge" or "subnormal"
    layout: str = ""  # "sliced", "fortran" or "class first"
    gradient: bool = False
    out: bool = False
    tensors: bool = False  # fastloss gets torch tensors

    def __str__(self) -> str:
        traits = [f"{name}={value}" for name, value in self.options.items()]
        traits += [self.target and f"{self.target} target", self.weights, self.values, self.layout]
        traits += [name for name in ("gradient", "out", "tensors") if getattr(self, name)]
        shape = "×".join(map(str, self.shape))
        return ", ".join(filter(None, [f"{self.function} {shape}", self.dtype, *traits]))

    @property
    def axis(self) -> int:
        return 0 if self.layout == "class first" else min(1, len(self.shape) - 1)

    @property
    def declaration(self) -> Declaration:
        return DECLARATIONS[self.function]

    @property
    def kinds(self) -> list[str]:
        """Of the arrays that the function takes."""
        return [_DRAWN[domain] for _, domain in self.declaration.arguments if domain in _DRAWN]

    def takes(self, option: str) -> bool:
        return self.declaration.takes(option)

    def make_inputs(self) -> tuple[list[Array], dict[str, Any]]:
        """The arrays and keyword arguments of the call; the same each time."""
        rng = np.random.default_rng(0)
        arrays = [self._arrange(self._draw(kind, rng)) for kind in self.kinds]
        options = dict(self.options)
        if self.takes("axis"):
            options["axis"] = self.axis
        if self.weights:
            size = self.shape[0 if self.weights == "sample_weight" else -1]
            options[self.weights] = (0.5 + rng.random(size)).astype(result_dtype(arrays[0]))
        return arrays, options

    def _draw(self, kind: str, rng: np.random.Generator) -> Array:
        real = np.float64 if self.dtype == "float64" else np.float32
        class_axis = min(1, len(self.shape) - 1)
        stored = self.target if self.target not in ("", "soft", "ignored") else None
        if kind == "labels" and self.target != "soft":
            labels = rng.integers(
                0, self.shape[class_axis], np.delete(self.shape, class_axis).tolist()
            )
            if self.values == "masked":
                labels -= labels % 2
            if self.target == "ignored":
                labels[1:][rng.random(labels[1:].shape) < 0.3] = -100
            return np.asarray(labels, stored or np.int64)
        if kind == "bits" and self.target != "soft":
            bits = rng.integers(0, 2, self.shape, bool)
            return bits.astype(stored) if stored else self._store(bits.astype(real))
        if kind == "counts":
            return self._store(rng.poisson(3, self.shape).astype(real))
        if kind != "logits":
            x = 0.01 + 0.98 * rng.random(self.shape, real)
            if kind in ("probs", "labels"):
                x /= x.sum(class_axis, keepdims=True)
            return self._store(x)

        x = rng.standard_normal(self.shape, real)
        limits = np.finfo(real)
        x *= {"confident": 30, "huge": limits.max**0.6, "subnormal": limits.tiny / 8}.get(
            self.values, 3
        )
        if self.values == "masked":
            np.moveaxis(x, class_axis, 0)[1::2] = -np.inf
        return self._store(x)

    def _store(self, x: Array) -> Array:
        if self.dtype == "bfloat16":
            return (x.view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
        return x.astype(self.dtype, copy=False)

    def _arrange(self, x: Array) -> Array:
        if x.shape != self.shape or not self.layout:
            return x
        if self.layout == "sliced":
            return np.concatenate([x, x[..., :1]], -1)[..., :-1]
        return np.asfortranarray(x) if self.layout == "fortran" else np.ascontiguousarray(x.T)

    def bind(
        self, module: ModuleType, arrays: list[Any], options: dict[str, Any]
    ) -> Callable[[], Any]:
        """The call on fastloss or on its reference, which has no gradients."""
        function = getattr(module, self.function)
        if module is reference:  # it knows bfloat16 only from torch and ml_dtypes
            arrays = [widen(x) for x in arrays]
        if self.out and module is not reference:
            like = as_array(arrays[0], "x")
            out = np.zeros_like(like, result_dtype(like))
            if not self.gradient:
                options = {**options, "out": out}
        if self.gradient and module is not reference:
            function = value_and_grad(function, out=out if self.out else None)
        return functools.partial(function, *arrays, **options)

    def exact(self, arrays: list[Array], options: dict[str, Any]) -> Array:
        """A sample of the result, from the reference in a wider type."""
        wide = np.longdouble if self.dtype == "float64" else np.float64
        widened = [widen(x).astype(wide) if x.dtype.kind in "fV" else x for x in arrays]
        return sample_of(getattr(reference, self.function)(*widened, **options))


STANDARD = [
    Workload("cross_entropy", (1024, 50257)),
    Workload("cross_entropy", (1024, 50257), "bfloat16"),
    Workload("cross_entropy", (50000, 1000)),
    Workload("cross_entropy", (20000, 1000), "float64"),
    Workload("cross_entropy", (1_000_000, 10)),
    Workload("cross_entropy", (2_000_000, 3)),
    Workload("cross_entropy", (8, 21, 256, 256)),
    Workload("cross_entropy", (256, 1000)),
    Workload("cross_entropy", (32, 10)),
    Workload("log_softmax", (50000, 1000)),
    Workload("log_softmax", (50000, 1000), out=True),
    Workload("log_softmax", (1_000_000, 10)),
    Workload("log_softmax", (256, 1000)),
    Workload("logsumexp", (50000, 1000)),
    Workload("cross_entropy", (50000, 1000), gradient=True),
    Workload("kl_divergence_with_logits", (512, 50257)),
    Workload("kl_divergence", (16384, 1024)),
    Workload("binary_cross_entropy_with_logits", (1 << 24,)),
    Workload("binary_cross_entropy", (1 << 24,)),
    Workload("multiclass_hinge_loss", (50000, 1000)),
    Workload("multiclass_hinge_loss", (1_000_000, 10)),
    Workload("mse_loss", (1 << 24,)),
    Workload("norm", (16384, 1024)),
    Workload("norm", (16384, 1024), options={"ord": 2.5}),
]
