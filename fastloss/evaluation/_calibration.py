"""Temperature scaling."""

import functools
import math

import numpy as np

from .._base.types import Input
from ._accumulator import NO_QUESTIONS, measure_batch, questions_about
from ._cells import summarise
from ._rows import FLAG, RowStatistics
from ._samples import Kind, Samples, line_up_rows, required
from ._streaming import Measure
from ._summaries import Column, State

_GAP_MOMENTS = RowStatistics("gap_moments", "logits")
_NOISE = 1e-6  # relative, of the sums in float32


def _summarise(kind: Kind, temperature: float, part: Samples) -> State:
    *gaps, counted = _GAP_MOMENTS(part, kind, (None, None, None, FLAG), temperature=temperature)
    return summarise(part, counted, lambda cells: {"gaps": cells.table(list(map(Column, gaps)))})


def fit_temperature(
    logits: Input,
    target: Input,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    kind: Kind | None = None,
    shift: int | None = None,
    mask: Input | None = None,
    classes: Input | None = None,
) -> float:
    """The temperature that minimises the mean cross-entropy.

    Raises ValueError if none does: when every prediction is right, or no better than chance.

    >>> round(fit_temperature([[2.0, 0.0]] * 4, [0, 0, 0, 1]), 6)  # 2 / log 3
    1.820478
    """
    batch = line_up_rows(
        {"logits": logits},
        required(target),
        axis=axis,
        ignore_index=ignore_index,
        shift=shift,
        classes=classes,
        mask=mask,
    )
    questions = questions_about(batch, ["logits"], kind, shift)
    kind = questions.kind
    # The loss is convex in the coldness 1 / T, and lowest where the mean gap from the top to the
    # label is the gap that the model expects. Newton's method on the logarithm of their ratio,
    # which is nearly linear at both ends, gets there in a few steps.
    coldness, too_low, too_high = 1.0, 0.0, math.inf
    for _ in range(200):
        measure = Measure(functools.partial(_summarise, kind, 1 / coldness))
        state, questions = measure_batch(batch, measure, questions)[0], NO_QUESTIONS
        (actual, expected, variance), count = (
            state["gaps"].cells[:, 0],
            int(state["count"].cells.sum()),
        )
        if not count or not math.isfinite(actual):
            raise ValueError(
                f"the loss is {actual if count else math.nan} over {count} samples "
                "at any temperature"
            )
        if not actual:
            raise ValueError("no temperature minimises the loss, because no prediction is wrong")
        with np.errstate(all="ignore"):
            excess, slope = np.log(expected / actual), variance / expected
            step = float(coldness * (1 + excess / slope))
        if slope < _NOISE and excess < _NOISE and not too_low:
            raise ValueError(
                "no temperature minimises the loss, because the logits are no better than chance"
            )
        too_low, too_high = (
            (coldness, too_high)
            if excess > _NOISE
            else (too_low, coldness)
            if excess < 0
            else (too_low, too_high)
        )
        if abs(excess) <= _NOISE and abs(step / coldness - 1) < 0.1:
            return 1 / step
        if too_low < step < too_high:
            coldness = max(step, coldness / 1024)
        else:
            coldness = (
                math.sqrt(too_low * too_high)
                if too_low and too_high < math.inf
                else coldness * (16 if too_low else 1 / 16)
            )
        if too_high < too_low * (1 + _NOISE):
            break
    return 1 / coldness
