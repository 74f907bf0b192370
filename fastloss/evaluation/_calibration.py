"""Temperature scaling."""

import math
from collections.abc import Callable

from .._types import Input
from ._evaluation import evaluate

Point = tuple[float, float]


def fit_temperature(
    logits: Input, target: Input, *, axis: int = -1, ignore_index: int = -100
) -> float:
    """The temperature that minimises the mean cross-entropy.

    Raises ValueError if none does: when every prediction is right, or no better than chance.

    >>> round(fit_temperature([[1.0, 0.0]] * 4, [0, 0, 0, 1]), 6)  # 1 / log 3
    0.910239
    """

    def excess(log_temperature: float) -> float:
        """The loss is convex in 1 / T, with slope T·(loss − entropy). Positive means too cold."""
        result = evaluate(
            logits,
            target,
            top_k=(),
            bins=1,
            axis=axis,
            ignore_index=ignore_index,
            temperature=math.exp(log_temperature),
        )
        if not math.isfinite(result.loss):
            raise ValueError(
                f"the loss is {result.loss} over {result.count} samples at any temperature"
            )
        return (result.loss - result.entropy) / (result.loss + result.entropy or 1)

    return math.exp(_root(excess, *_bracket(excess)))


def _bracket(excess: Callable[[float], float]) -> tuple[Point, Point]:
    """A point that is clearly too cold and one that is clearly too hot."""
    noise = 1e-6
    found: dict[bool, Point] = {}
    for distance in (0, 0.5, 1, 2, 3, 4.5, 6, 9, 12, 16, 24, 32, 48, 64):
        for too_cold, place in ((True, -distance), (False, distance)):
            if too_cold not in found and abs(value := excess(place)) > noise:
                found[value > 0] = place, value
        if len(found) == 2:
            return found[True], found[False]
    cause = "the logits are no better than chance" if True in found else "no prediction is wrong"
    raise ValueError(f"no temperature minimises the loss, because {cause}")


def _root(function: Callable[[float], float], a: Point, b: Point) -> float:
    """The Illinois method."""
    for _ in range(100):
        place = b[0] - b[1] * (b[0] - a[0]) / (b[1] - a[1])
        if abs(place - b[0]) < 1e-11:
            break
        value = function(place)
        a, b = b if value * b[1] < 0 else (a[0], a[1] / 2), (place, value)
    return place
