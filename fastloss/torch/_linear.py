"""`linear_cross_entropy`, whose logits are never held. A reduced loss takes its gradients from the
same blocks as its value, since forming them again would cost a fourth matrix product."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._base.arrays import widen
from .._binding.arrays import as_array
from .._losses import cross_entropy
from .._losses.linear import LinearLogits
from .._losses.linear_gradients import value_and_gradients
from ._operator import Parameters, as_result, define, dtype_for, named_like

_LAYER = ("features", "weight", "bias")
_PARAMETERS = Parameters(cross_entropy.linear_cross_entropy, _LAYER)
_PLACES = [_PARAMETERS.names.index(name) for name in _LAYER]
_REDUCTION = _PARAMETERS.names.index("reduction")


def _run(upstream: Tensor | None, wanted: Sequence[bool], *values: Any) -> tuple[Tensor, ...]:
    """The loss, and a gradient or an empty tensor for each of the layer's arrays."""
    given = _PARAMETERS.unpack(values)
    layer = [given[name] for name in _LAYER]
    gradients: Sequence[Any] = [None] * len(layer)
    if any(wanted):
        logits = LinearLogits(*(given.pop(name) for name in _LAYER))
        logits.check_axis(given.pop("axis"))
        factors = 1.0 if upstream is None else widen(as_array(upstream, "upstream"))
        value, gradients = value_and_gradients(logits, wanted, factors, **given)
    else:
        value = cross_entropy.linear_cross_entropy(**given)
    # A 16-bit gradient is rounded only after the upstream one has scaled it.
    return as_result(value, dtype_for(*layer)), *(
        layer[0].new_empty(0) if found is None else torch.from_numpy(found).to(dtype_for(of))
        for found, of in zip(gradients, layer, strict=True)
    )


def _fake(upstream: Tensor | None, wanted: Sequence[bool], *values: Any) -> tuple[Tensor, ...]:
    layer = [values[place] for place in _PLACES]
    shape = layer[0].shape[:-1] if values[_REDUCTION] == "none" else ()
    return layer[0].new_empty(shape, dtype=dtype_for(*layer)), *(
        of.new_empty(of.shape, dtype=dtype_for(of)) if wants else layer[0].new_empty(0)
        for wants, of in zip(wanted, layer, strict=True)
    )


_SCHEMA = (
    f"(Tensor? upstream, bool[] wanted, {_PARAMETERS.schema}) -> (Tensor, Tensor, Tensor, Tensor)"
)
_FORWARD = define("linear_cross_entropy", _SCHEMA, _run, _fake)
_BACKWARD = define("linear_cross_entropy_backward", _SCHEMA, _run, _fake)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.computed = list(inputs[1])
    _PARAMETERS.save(ctx, inputs[2:], *output[1:])


def _backward(ctx: Any, upstream: Any, *_: None) -> tuple[Tensor | None, ...]:
    gradients, values = _PARAMETERS.saved(ctx, len(_LAYER))
    wanted = [ctx.needs_input_grad[2 + place] and upstream is not None for place in _PLACES]
    is_known = all(had or not wants for had, wants in zip(ctx.computed, wanted, strict=True))
    if is_known and not torch.is_grad_enabled():
        gradients = [
            each * upstream if wants else each
            for each, wants in zip(gradients, wanted, strict=True)
        ]
    else:
        gradients = _BACKWARD(upstream, wanted, *values)[1:]
    results: list[Tensor | None] = [None] * (2 + len(values))
    for place, wants, gradient in zip(_PLACES, wanted, gradients, strict=True):
        results[2 + place] = gradient.to(values[place].dtype) if wants else None
    return tuple(results)


_FORWARD.register_autograd(_backward, setup_context=_save)


def _call(*args: Any, **options: Any) -> Any:
    bound = _PARAMETERS.bind(args, options)
    fuses = torch.is_grad_enabled() and bound["reduction"] != "none"
    wanted = [fuses and bound[name] is not None and bound[name].requires_grad for name in _LAYER]
    return _FORWARD(None, wanted, *bound.values())[0]


linear_cross_entropy = named_like(cross_entropy.linear_cross_entropy, _call)
