import numpy as np

from .._base.types import Array, Input
from ._shared import floats, plain, quiet
from ._softmax import log_softmax, logsumexp


@quiet
def log_probs(
    logits: Input,
    index: Input,
    *,
    axis: int = -1,
    ignore_index: int = -100,
    temperature: float = 1.0,
) -> Array:
    """log_softmax(logits) at `index`."""
    log_p, index = log_softmax(logits, axis, temperature=temperature), plain(index).astype(np.int64)
    classes = np.expand_dims(index, axis) if index.ndim < log_p.ndim else index
    kept = classes != ignore_index
    if (classes[kept] < 0).any():
        raise ValueError("index must hold class indices or ignore_index")
    picked = np.where(kept, np.take_along_axis(log_p, classes * kept, axis), 0)
    return picked.squeeze(axis)[()] if index.ndim < log_p.ndim else picked


@quiet
def top_k(
    logits: Input, k: int, *, axis: int = -1, temperature: float = 1.0
) -> tuple[Array, Array, Array]:
    """The first k of a stable sort by falling logit, their log_softmax, and the others' total."""
    (x,) = floats(logits)
    order = np.argsort(-x, axis, kind="stable")
    log_p = np.take_along_axis(log_softmax(x, axis, temperature=temperature), order, axis)
    (index, _), (best, others) = (np.split(each, [k], axis) for each in (order, log_p))
    share = np.exp(best).sum(axis)
    rest = np.where(share < 0.5, np.log1p(-share), logsumexp(others, axis) + 0 * share)
    return np.where(np.isnan(best), -1, index), best, rest[()]
