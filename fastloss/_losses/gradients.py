"""Values with their gradients, from one pass."""

import inspect
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from .._base.types import Array, Input, Loss, Reducing
from .._binding.job import WithGradient
from .declaration import declaration_of


class ValueAndGrad(WithGradient):
    """A loss that also returns a gradient. It pickles, and has the loss's parameters."""

    def __init__(self, loss: Callable[..., Any], argnum: int, name: str, out: Input | None) -> None:
        super().__init__(loss, argnum, name, out)
        self._made_from = loss, argnum, out
        self.__name__ = f"value_and_grad({loss.__name__})"
        self.__doc__ = f"`{loss.__name__}`, and its gradient by `{name}`: (value, gradient)."

    @property
    def __signature__(self) -> inspect.Signature:
        signature = inspect.signature(self._made_from[0])
        return signature.replace(return_annotation=tuple[Any, Array])

    def __reduce__(self) -> tuple[Any, ...]:
        loss, argnum, out = self._made_from
        return _restore, (loss, argnum, out)

    def __repr__(self) -> str:
        return self.__name__


def _restore(loss: Callable[..., Any], argnum: int, out: Input | None) -> Any:
    return value_and_grad(loss, argnum, out=out)


@overload
def value_and_grad[**P](
    loss: Loss[P], argnum: int = 0, *, out: Input | None = None
) -> Reducing[P, tuple[np.float64, Array], tuple[Array, Array]]: ...
@overload
def value_and_grad[**P, Value](
    loss: Callable[P, Value], argnum: int = 0, *, out: Input | None = None
) -> Callable[P, tuple[Value, Array]]: ...
def value_and_grad(loss: Any, argnum: int = 0, *, out: Input | None = None) -> Any:
    """Makes a loss return its gradient too, from the same pass over memory.

    An unreduced loss gives the gradient of its sum, and a kink gives 0.

    Parameters
    ----------
    loss
        One of fastloss's losses, entropies, norms or distances.
    argnum
        The argument by which to differentiate: 0, or 1 for the `q` of a divergence.
    out
        An array for the gradient, which may be that argument itself.

    Returns
    -------
    callable
        A function with the parameters of `loss`, which returns (value, gradient).

    Examples
    --------
    >>> import fastloss as fl
    >>> value_and_grad(fl.mse_loss)([1.0, 2.0], [0.0, 4.0])[1]
    array([ 1., -2.])
    """
    declaration = declaration_of(loss)
    if declaration is None or not declaration.differentiable:
        raise TypeError(f"loss is {loss!r}; expected one of fastloss's losses, entropies or norms")
    names = declaration.differentiable
    if argnum not in range(len(names)):
        raise ValueError(
            f"argnum is {argnum!r}; {loss.__name__} has a gradient by {' or '.join(names)} only"
        )
    return ValueAndGrad(loss, argnum, names[argnum], out)
