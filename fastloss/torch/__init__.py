"""Every loss, `log_probs` and `linear_cross_entropy` on CPU tensors, for autograd.

Each has the signature of its namesake in `fastloss`, and returns a tensor.
"""

from collections.abc import Callable

from .._base.extras import require

require("torch", "torch")

from torch import Tensor

from .._losses.declaration import DECLARATIONS
from ._linear import linear_cross_entropy
from ._losses import from_declaration, log_probs

_LOSSES = {
    name: from_declaration(each) for name, each in DECLARATIONS.items() if each.differentiable
}
globals().update(_LOSSES)

__all__ = ["linear_cross_entropy", "log_probs"]
__all__ += sorted(_LOSSES)


def __getattr__(name: str) -> Callable[..., Tensor]:
    """Gives type checkers the type of the generated losses."""
    raise AttributeError(f"fastloss.torch has no {name!r}; it has {', '.join(__all__)}")
