"""The softmax family."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.types import Array, Axes, Input, Options
from .._binding.kernel import Kernel
from .._sources.linear import LinearLogits
from .._sources.rows import classes_last, map_rows, rows_of
from .declaration import Accuracy, declare

LOG_SOFTMAX = Kernel("log_softmax", "x")
SOFTMAX = Kernel("softmax", "x")
LOGSUMEXP = Kernel("logsumexp", "x")


@declare(LOG_SOFTMAX)
def log_softmax(
    x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input | None = None
) -> Array:
    """Turns rows of logits into log-probabilities.

    z − log Σ exp(z) along `axis`, where z = x / temperature.

    Parameters
    ----------
    x
        The logits.
    axis
        The axis or the tuple of axes of the classes. With None, all the values are one row.

    Returns
    -------
    ndarray
        The log-probabilities.

    Examples
    --------
    >>> log_softmax([1.0, 2.0, 3.0])
    array([-2.40760596, -1.40760596, -0.40760596])
    """
    return LOG_SOFTMAX.map_rows(x, axis=axis, temperature=temperature, out=out)


@declare(SOFTMAX)
def softmax(
    x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input | None = None
) -> Array:
    """Turns rows of logits into probabilities.

    exp(z) / Σ exp(z) along `axis`, where z = x / temperature.

    Parameters
    ----------
    x
        The logits.
    axis
        The axis or the tuple of axes of the classes. With None, all the values are one row.

    Returns
    -------
    ndarray
        The probabilities.

    Examples
    --------
    >>> softmax([0.0, 0.0, -float("inf")])
    array([0.5, 0.5, 0. ])
    """
    return SOFTMAX.map_rows(x, axis=axis, temperature=temperature, out=out)


def _logsumexp_again(options: Options) -> tuple[Callable[..., Any], Options]:
    return logsumexp, {}


@declare(LOGSUMEXP, accuracy=Accuracy.OF_OPERANDS, combine=_logsumexp_again)
def logsumexp(x: Input, axis: Axes = -1, *, keepdims: bool = False) -> Any:
    """Adds numbers that are held as logarithms, without overflow.

    log Σ exp(x) along `axis`; −inf for a row that is empty or all −inf.

    Parameters
    ----------
    x
        The logarithms, or `LinearLogits`.
    axis
        The axis or the tuple of axes of the classes. With None, all the values are one row.

    Returns
    -------
    ndarray
        The logarithm of the sum of each row.

    Examples
    --------
    >>> logsumexp([[1000.0, 1000.0]])
    array([1000.69314718])
    """
    if type(x) is LinearLogits:
        return _lazy_logsumexp(x, axis, keepdims)
    return LOGSUMEXP.reduce_rows(x, axis=axis, keepdims=keepdims)


def _lazy_logsumexp(x: LinearLogits, axis: Any, keepdims: bool) -> Any:
    def of_block(_: Any, block: list[Array], counted: Array | None) -> list[Array]:
        return [np.asarray(LOGSUMEXP.reduce_rows(block[0], axis=-1, keepdims=keepdims))]

    return map_rows(of_block, [classes_last(rows_of(x, "x"), axis)], None, [0])[0][()]
