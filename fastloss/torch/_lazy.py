"""Operators for lazy logits, which are never held.

A reduced loss takes its gradients from the same blocks as its value, since forming them again would
cost a fourth matrix product.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._base.arrays import result_dtype, widen
from .._base.types import Array, Index
from .._binding.arrays import as_array
from .._losses.blocks import BlockedCall
from .._losses.declaration import DECLARATIONS
from .._losses.gradients import value_and_grad
from .._losses.selection import Picks, log_probs_gradient
from .._sources.linear import LinearLogits, LinearRows, layer_of
from .._sources.rows import Rows, count_blocks, map_blocks
from ._head import HeadGradients
from ._operator import Arguments, Parameters, as_result, define, dtype_for, is_eager

_HEAD = {"weight": "Tensor?", "bias": "Tensor?", "softcap": "float?"}

type Gradients = list[Tensor | None]


def _budget_share(rows: Rows) -> float:
    """The slopes need room beside the logits: in bfloat16, or whole where the cap needs both."""
    return 0.7 if isinstance(rows, LinearRows) and rows.softcap is None else 0.38


def _place_for_slopes(rows: Rows, logits: Array, dtype: np.dtype[Any]) -> Array | None:
    can_overwrite = isinstance(rows, LinearRows) and rows.softcap is None and logits.dtype == dtype
    return logits if can_overwrite else None


def _through_cap(rows: Rows, logits: Array, slopes: Array) -> Array:
    if isinstance(rows, LinearRows) and rows.softcap is not None:
        logits /= rows.softcap
        slopes *= np.subtract(1, np.square(logits, out=logits), out=logits)
    return slopes


def _of_loss(
    function: str,
    given: Arguments,
    name: str,
    layer: Sequence[Tensor],
    wanted: Sequence[bool],
    upstream: Array | float,
) -> tuple[Any, Gradients]:
    """The gradients by one array of logits; and the value, if `upstream` is 1."""
    call = BlockedCall(function, given)
    argnum, rows = DECLARATIONS[function].differentiable.index(name), call.rows[name]
    divisor = call.row_weights(given.get("class_weight")).sum() if call.reduction == "mean" else 1
    factors = call.weights * upstream / (divisor or np.inf)
    # The kernel applies the factors before anything is rounded, but it takes only weights.
    sizes = np.where(np.isfinite(factors), np.abs(factors), 1)
    signs = np.where(sizes > 0, factors / sizes, 0)
    share, dtype = _budget_share(rows), result_dtype(*call.rows.values())  # type: ignore[arg-type]
    head = HeadGradients(
        rows, layer, wanted, count_blocks([*call.rows.values()], call.weights, share)
    )

    def of_block(index: Index, arguments: Arguments) -> float:
        logits = arguments[name]
        with_slopes = value_and_grad(
            call.function, argnum, out=_place_for_slopes(rows, logits, dtype)
        )
        losses, slopes = with_slopes(**arguments, sample_weight=sizes[index], reduction="none")
        head.add(index, _through_cap(rows, logits, slopes), signs[index])
        return float(losses.sum(dtype=np.float64))

    value = sum(each for _, each in call.map(of_block, share))
    return np.float64(value if divisor else np.nan), head.tensors()


def _of_log_probs(
    given: Arguments, layer: Sequence[Tensor], wanted: Sequence[bool], upstream: Array
) -> Gradients:
    picks = Picks.of(given["logits"], given["index"], given["axis"], given["ignore_index"])
    rows, classes, pulls = picks.rows[None], picks.at(...)[0][None], picks.pulls(upstream)[None]
    share, counted = _budget_share(rows), pulls.any(-1)
    head = HeadGradients(picks.rows, layer, wanted, count_blocks([rows], counted, share))

    def of_block(index: Index, block: list[Array]) -> None:
        out = _place_for_slopes(rows, block[0], block[0].dtype)
        slopes = log_probs_gradient(
            block[0], classes[index], pulls[index], given["temperature"], out
        )
        head.add(index, _through_cap(rows, block[0], slopes), np.ones(len(slopes)))

    for _ in map_blocks(of_block, [rows], counted, share):
        pass
    return head.tensors()


class LazyOperator:
    """A function's operators for lazy logits. Each array of logits is followed by its head."""

    def __init__(self, function: Callable[..., Any], names: Sequence[str]) -> None:
        self.function, self.names = function, list(names)
        heads = {f"{name}_{part}": kind for name in names for part, kind in _HEAD.items()}
        self.tensors = [f"{name}{part}" for name in names for part in ("", "_weight", "_bias")]
        self.parameters = Parameters(function, self.tensors, heads)
        self.places = [self.parameters.names.index(name) for name in self.tensors]
        results = ", ".join(["Tensor"] * (1 + len(self.tensors)))
        schema = f"(Tensor? upstream, bool[] wanted, {self.parameters.schema}) -> ({results})"
        name = f"lazy_{function.__name__}"
        self.forward = define(name, schema, self._run, self._fake)
        self.backward = define(f"{name}_backward", schema, self._run, self._fake)
        self.forward.register_autograd(self._backward, setup_context=self._save)

    def bind(self, bound: Arguments) -> Arguments:
        heads: Arguments = {}
        for name in self.names:
            weight = bias = softcap = None
            if isinstance(logits := bound[name], LinearLogits):
                (bound[name], weight, bias), softcap = layer_of(logits), logits.softcap
            heads |= {f"{name}_weight": weight, f"{name}_bias": bias, f"{name}_softcap": softcap}
        return self.parameters.with_tensors(bound | heads)

    def call(self, bound: Arguments) -> Any:
        bound = self.bind(bound)
        fuses = torch.is_grad_enabled() and bound.get("reduction", "none") != "none"
        wanted = []
        for name in self.tensors:
            wanted.append(fuses and bound[name] is not None and bound[name].requires_grad)
            if wanted[-1] and bound[name].dtype == torch.float16:
                fuses = False  # that gradient could underflow before a loss scaler has reached it
        wanted = [wants and fuses for wants in wanted]
        return self.forward(None, wanted, *self.parameters.for_operator(bound))[0]

    def _dtype(self, values: Sequence[Any]) -> torch.dtype:
        return dtype_for(*(values[place] for place in self.places))

    def _run(
        self, upstream: Tensor | None, wanted: Sequence[bool], *values: Any
    ) -> tuple[Tensor, ...]:
        """The value unless there is an `upstream`, and each input's gradient, maybe empty."""
        given = self.parameters.unpack([x.detach() if isinstance(x, Tensor) else x for x in values])
        layers = {}
        for name in self.names:
            weight, bias, softcap = (given.pop(f"{name}_{part}") for part in _HEAD)
            layers[name] = given[name], weight, bias
            if weight is not None:
                given[name] = LinearLogits(given[name], weight, bias, softcap=softcap)

        factors: Any = 1.0 if upstream is None else widen(as_array(upstream.detach(), "upstream"))
        value, gradients = None, list[Tensor | None]()
        for number, (name, layer) in enumerate(layers.items()):
            wants = wanted[3 * number : 3 * number + 3]
            found: Gradients = [None] * 3
            with np.errstate(all="ignore"), torch.autocast("cpu", enabled=False):
                if any(wants) and "index" in given:
                    found = _of_log_probs(given, layer, wants, factors)
                elif any(wants):
                    value, found = _of_loss(
                        self.function.__name__, given, name, layer, wants, factors
                    )
            gradients += found
        if upstream is not None:
            value = np.float64(0)
        elif value is None:
            value = self.function(**given)
        return as_result(value, self._dtype(values)), *(
            torch.empty(0) if x is None else x for x in gradients
        )

    def _fake(
        self, upstream: Tensor | None, wanted: Sequence[bool], *values: Any
    ) -> tuple[Tensor, ...]:
        given = dict(zip(self.parameters.names, values, strict=True))
        first = given[self.names[0]]
        shape = list(first.shape[:-1])
        if "index" in given and given["index"].ndim == first.ndim:
            shape.append(given["index"].shape[-1])
        if upstream is not None or given.get("reduction", "none") != "none":
            shape = []
        return first.new_empty(shape, dtype=self._dtype(values)), *(
            given[name].new_empty(given[name].shape) if wants else torch.empty(0)
            for name, wants in zip(self.tensors, wanted, strict=True)
        )

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        ctx.is_known = list(inputs[1])
        self.parameters.save(ctx, inputs[2:], *output[1:])

    def _backward(self, ctx: Any, upstream: Any, *_: None) -> tuple[Tensor | None, ...]:
        known, values = self.parameters.saved(ctx)
        wanted = [ctx.needs_input_grad[2 + place] and upstream is not None for place in self.places]
        gradients: Sequence[Tensor] = known
        if upstream is None:
            pass
        elif torch.is_grad_enabled() or any(
            wants and not had for wants, had in zip(wanted, ctx.is_known, strict=True)
        ):
            gradients = self.backward(upstream, wanted, *values)[1:]
        elif not is_eager(upstream):
            gradients = [each * upstream for each in known]
        else:  # hands its tensors over without a copy, so a second backward() starts anew
            ctx.is_known = [False] * len(wanted)
            gradients = [
                each.data if upstream == 1 else each.data.mul_(upstream.item()) for each in known
            ]
        results: Gradients = [None] * (2 + len(values))
        for place, wants, gradient in zip(self.places, wanted, gradients, strict=True):
            results[2 + place] = gradient if wants else None
        return tuple(results)
