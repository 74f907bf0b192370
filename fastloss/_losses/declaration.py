"""What gradients, Dask, benchmarks and tests need to know of a function, said once."""

import enum
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from .._base.docstrings import described_by
from .._base.domains import Argument
from .._base.types import Loss, Options
from .._binding.kernel import Kernel
from .._binding.total import Total
from .parameters import MEANINGS


class Accuracy(enum.Enum):
    """The rows of the table in docs/api.md."""

    RELATIVE = "relative to the result"
    OF_OPERANDS = "relative to the operands"
    OF_DIVERGENCE = "relative, down to 1e-9"
    OF_PROBABILITIES = "relative, plus a little"


@dataclass(frozen=True)
class Declaration:
    function: Callable[..., Any]
    arguments: tuple[Argument, ...]  # its arrays, in order
    differentiable: Sequence[str] = ()
    accuracy: Accuracy = Accuracy.RELATIVE
    gradient_accuracy: Accuracy = Accuracy.RELATIVE

    # How the results for parts of the input combine, unless `reduction` says it:
    total: Callable[..., Total] | None = None  # takes the function's arguments
    finish: Callable[[Total], np.float64] | None = None  # if the function has no `reduction`
    combine: Callable[[Options], tuple[Callable[..., Any], Options]] | None = None  # parts of rows
    broadcasts: bool = False
    takes_lazy_logits: bool = False  # and then hands them to `BlockedCall`

    @property
    def name(self) -> str:
        return self.function.__name__

    def takes(self, option: str) -> bool:
        return option in inspect.signature(self.function).parameters

    @property
    def is_transform(self) -> bool:
        """Whether the result has the input's shape."""
        return self.takes("out")


DECLARATIONS: dict[str, Declaration] = {}


def declaration_of(function: object) -> Declaration | None:
    found = DECLARATIONS.get(getattr(function, "__name__", ""))
    return found if found and found.function is function else None


def declare[Function: Callable[..., Any]](
    kernel: Kernel, **facts: Any
) -> Callable[[Function], Function]:
    """Declares a public function that takes the kernel's arrays. `facts` are `Declaration`'s."""

    def register(function: Function) -> Function:
        DECLARATIONS[function.__name__] = Declaration(function, kernel.arguments, **facts)
        return described_by(MEANINGS)(function)

    return register


def reducing[**P](function: Callable[P, Any]) -> Loss[P]:
    """Tells type checkers that the result is a number, or an array with `reduction="none"`."""
    return cast(Loss[P], function)


def declare_loss[**P](kernel: Kernel, **facts: Any) -> Callable[[Callable[P, Any]], Loss[P]]:
    """`declare` for a function with a `reduction`. By default its first array is differentiable."""
    register = declare(kernel, **{"differentiable": [kernel.arguments[0].name]} | facts)
    return lambda function: reducing(register(function))
