"""Losses for counts and amounts, from the logarithm of the predicted mean."""

from typing import Any

from .._base.domains import AMOUNT, POSITIVE_AMOUNT, Argument
from .._base.types import Input, Reduction
from .._binding.kernel import Kernel
from .._binding.options import number
from .declaration import declare_loss

_POISSON = Kernel("poisson", "log_mean", Argument("target", AMOUNT), saturates=True)
_TWEEDIE = Kernel("tweedie", "log_mean", Argument("target", AMOUNT), saturates=True)
_BY_POWER = {
    1.0: _POISSON,
    1.5: Kernel("tweedie_midway", "log_mean", Argument("target", AMOUNT), saturates=True),
    2.0: Kernel("gamma", "log_mean", Argument("target", POSITIVE_AMOUNT), saturates=True),
}


@declare_loss(_TWEEDIE)
def tweedie_loss(
    log_mean: Input,
    target: Input,
    *,
    power: float = 1.5,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a predicted amount that is often 0, such as an insurance claim.

    Half the Tweedie unit deviance, for a `power` from 1 (Poisson) to 2 (gamma).

    It is 0 where exp(log_mean) = target, and never negative. At power 2, targets must be above 0.

    Parameters
    ----------
    target
        The true amounts, of at least 0.
    power
        The variance grows as this power of the mean.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> tweedie_loss([0.0, 0.0], [1, 0], reduction="none")
    array([0., 2.])
    """
    power = number("power", power, 1, 2)
    return _BY_POWER.get(power, _TWEEDIE).element_loss(
        log_mean, target, sample_weight=sample_weight, reduction=reduction, order=2 - power
    )


@declare_loss(_POISSON)
def poisson_loss(
    log_mean: Input,
    target: Input,
    *,
    sample_weight: Input | None = None,
    reduction: Reduction = "mean",
) -> Any:
    """The loss of a predicted count.

    μ − t + t·log(t / μ), for μ = exp(log_mean): half the Poisson unit deviance.

    Parameters
    ----------
    target
        The true counts, of at least 0.

    Returns
    -------
    np.float64 or ndarray
        The loss, or with reduction="none" that of each sample.

    Examples
    --------
    >>> poisson_loss([0.0, 0.0], [1, 0], reduction="none")
    array([0., 1.])
    """
    return _POISSON.element_loss(log_mean, target, sample_weight=sample_weight, reduction=reduction)
