"""The softmax family."""

from ._core import Kernel
from ._types import Array, Axes, Input, Loss

LOG_SOFTMAX = Kernel("log_softmax", "x")
SOFTMAX = Kernel("softmax", "x")
LOGSUMEXP = Kernel("logsumexp", "x")


def log_softmax(x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input = None) -> Array:
    """z − log Σ exp(z) along `axis`, where z = x / temperature.

    >>> log_softmax([1.0, 2.0, 3.0])
    array([-2.40760596, -1.40760596, -0.40760596])
    """
    return LOG_SOFTMAX.map_rows(x, axis, temperature, out)


def softmax(x: Input, axis: Axes = -1, *, temperature: float = 1.0, out: Input = None) -> Array:
    """exp(z) / Σ exp(z) along `axis`, where z = x / temperature.

    >>> softmax([0.0, 0.0, -float("inf")])
    array([0.5, 0.5, 0. ])
    """
    return SOFTMAX.map_rows(x, axis, temperature, out)


def logsumexp(x: Input, axis: Axes = -1, *, keepdims: bool = False) -> Loss:
    """log Σ exp(x) along `axis`; −inf for a row that is empty or all −inf.

    >>> logsumexp([[1000.0, 1000.0]])
    array([1000.69314718])
    """
    return LOGSUMEXP.reduce_rows(x, axis, keepdims)
