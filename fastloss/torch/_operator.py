"""Turns a function of arrays and its gradient into operators that autograd and compilers follow."""

import ctypes
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from .._base.arrays import BFLOAT16
from .._base.types import Array, Axes, Input, Reduction
from .._sources.linear import LinearLogits

type Arguments = dict[str, Any]

_SCHEMA_TYPES: dict[object, str] = {
    Input: "Tensor",
    Input | None: "Tensor?",
    Axes: "int[]?",
    Reduction: "str",
    float | None: "float?",
    float: "float",
    int: "int",
    bool: "bool",
}
_CPU = torch.device("cpu")
_PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


class Parameters:
    """A function's parameters, all of which its operators take by position."""

    def __init__(
        self,
        function: Callable[..., Any],
        differentiable: Sequence[str],
        more: Mapping[str, str] = frozendict(),
    ) -> None:
        listed = inspect.signature(function).parameters.values()
        self.function_name, self.differentiable = function.__name__, list(differentiable)
        self.types = {
            each.name: _SCHEMA_TYPES.get(each.annotation, "str") for each in listed
        } | dict(more)
        self.names = list(self.types)
        self.positional = [each.name for each in listed if each.kind is not each.KEYWORD_ONLY]
        self.defaults = {
            each.name: each.default for each in listed if each.default is not each.empty
        }
        self.arrays = [name for name, kind in self.types.items() if kind.startswith("Tensor")]
        self.floats = [name for name, kind in self.types.items() if kind.startswith("float")]
        self.numbers = [name for name in self.arrays if isinstance(self.defaults.get(name), float)]
        self.blank = dict.fromkeys(self.names, ...) | self.defaults
        self.required = [name for name in self.names if name not in self.defaults]
        self.schema = ", ".join(
            f"{kind.replace('float', 'Tensor')} {name}" for name, kind in self.types.items()
        )

    def bind(self, args: Sequence[Any], options: Arguments) -> Arguments:
        """Plain dictionaries, which torch.compile can trace."""
        bound = {**self.blank, **options}
        is_wrong = len(bound) > len(self.names) or len(args) > len(self.positional)
        for place, name in enumerate(self.positional[: len(args)]):
            bound[name], is_wrong = args[place], is_wrong or name in options
        if is_wrong or any(bound[name] is ... for name in self.required):
            raise TypeError(
                f"{self.function_name}() takes ({', '.join(self.names)}), the first "
                f"{len(self.positional)} by position; got {len(args)} and {list(options)}"
            )
        return bound

    def with_tensors(self, bound: Arguments) -> Arguments:
        for name in self.arrays:
            value = bound[name]
            if isinstance(value, Tensor):
                self._check(name, value)
            elif isinstance(value, float):
                bound[name] = _as_tensor(value)
            elif value is not None:
                bound[name] = _from_array(np.array(value))
        for name in self.floats:
            if isinstance(bound[name], Tensor):
                self._check(name, bound[name])
        if self.types.get("axis") == "int[]?" and bound["axis"] is not None:
            axis = bound["axis"]
            bound["axis"] = list(axis) if isinstance(axis, tuple) else [axis]
        return bound

    def _check(self, name: str, tensor: Tensor) -> None:
        if unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call]
            raise RuntimeError(
                "fastloss.torch has no forward-mode AD; use torch's own loss for that"
            )
        if tensor.requires_grad and name not in self.differentiable and torch.is_grad_enabled():
            raise TypeError(
                f"{name} requires a gradient, and {self.function_name} has one by "
                f"{' and '.join(self.differentiable)} only; use {name}.detach()"
            )

    def for_operator(self, bound: Arguments) -> list[Any]:
        """Numbers go as tensors, or the compiler would start again for each new value."""
        return [
            _as_tensor(x) if name in self.floats and x is not None else x
            for name, x in bound.items()
        ]

    def unpack(self, values: Sequence[Any]) -> Arguments:
        """An operator's arguments, as the function takes them."""
        given = dict(zip(self.names, values, strict=False))
        if isinstance(given.get("axis"), list):
            given["axis"] = tuple(given["axis"])
        for name in self.floats:
            if isinstance(given[name], Tensor):
                given[name] = given[name].item()
        for name in self.numbers:  # a default such as var=1.0 has no say in the precision
            if given[name].ndim == 0:
                given[name] = float(given[name])
        return given

    def save(self, ctx: Any, values: Sequence[Any], *more: Tensor) -> None:
        """Every tensor goes through autograd, so that checkpointing can drop it."""
        ctx.places = [place for place, value in enumerate(values) if isinstance(value, Tensor)]
        ctx.save_for_backward(*[values[place] for place in ctx.places], *more)
        ctx.options = [None if isinstance(value, Tensor) else value for value in values]

    def saved(self, ctx: Any) -> tuple[Sequence[Tensor], list[Any]]:
        tensors, values = ctx.saved_tensors, list(ctx.options)
        for place, tensor in zip(ctx.places, tensors, strict=False):
            values[place] = tensor
        return tensors[len(ctx.places) :], values


def _as_tensor(number: Any) -> Any:
    """A product, since the compiler takes the number for a constant in any constructor."""
    return torch.ones((), dtype=torch.float64, device=_CPU) * number


def _from_array(array: Array) -> Tensor:
    if not torch.compiler.is_compiling() and (
        array.dtype == BFLOAT16 or array.dtype.name == "bfloat16"
    ):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def dtype_for(*tensors: Tensor | None) -> torch.dtype:
    dtypes = [each.dtype for each in tensors if each is not None]
    is_narrow = torch.float64 not in dtypes and any(each.is_floating_point for each in dtypes)
    return torch.float32 if is_narrow else torch.float64


def as_result(value: Any, dtype: torch.dtype) -> Tensor:
    if value.ndim:
        return torch.from_numpy(value).to(dtype).contiguous()
    # torch refuses a number that is too large for the dtype; this makes it infinite.
    in_dtype = ctypes.c_float(value) if dtype is torch.float32 else ctypes.c_double(value)
    return torch.scalar_tensor(in_dtype.value, dtype=dtype, device=_CPU)


def as_gradient(gradient: Array, of: Tensor) -> Tensor:
    """With the dtype and the strides of `torch.empty_like(of)`, which compilers count on."""
    tensor = torch.from_numpy(gradient)
    if tensor.dtype == of.dtype and tensor.stride() == of.stride():
        return tensor
    return torch.empty_like(of).copy_(tensor)


def _refuse_second_derivative(ctx: Any, *upstream: Any) -> NoReturn:
    raise RuntimeError("fastloss.torch has no second derivative; use torch's own loss for that")


def define(name: str, schema: str, run: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    """An operator that has no gradient until it is given one."""
    operator = torch.library.custom_op(f"fastloss::{name}", run, mutates_args=(), schema=schema)
    operator.register_fake(fake)
    operator.register_autograd(_refuse_second_derivative)
    return operator


def differentiable(
    function: Callable[..., Any],
    names: Sequence[str],
    describe: Callable[[Arguments], tuple[Sequence[int], torch.dtype]],
    gradient: Callable[[Arguments, str, Tensor, Array | None], Array],
    fused: Callable[[Arguments, str], tuple[Any, Array]] | None = None,
    prepare: Callable[[Arguments], None] | None = None,
    lazy: Callable[[Arguments], Tensor] | None = None,
) -> Callable[..., Tensor]:
    """`function` for autograd. `describe` gives its result's shape and dtype, and `gradient` the
    gradient by one of `names`, times the upstream one. Eager calls use `fused`, which gives the
    value together with an array that `gradient` can start from.
    `lazy` takes calls with lazy logits."""
    parameters = Parameters(function, names)
    places = [parameters.names.index(name) for name in names]

    def value_of(*values: Any) -> Tensor:
        given = parameters.unpack(values)
        return as_result(function(**given), describe(given)[1])

    def fake_value(*values: Any) -> Tensor:
        shape, dtype = describe(dict(zip(parameters.names, values, strict=True)))
        return torch.empty(shape, dtype=dtype, device=values[0].device)

    def gradient_of(
        upstream: Tensor, place: int, *values: Any, known: Array | None = None
    ) -> Tensor:
        found = gradient(parameters.unpack(values), parameters.names[place], upstream, known)
        return as_gradient(found, values[place])

    name, schema = function.__name__, parameters.schema
    forward_operator = define(name, f"({schema}) -> Tensor", value_of, fake_value)
    backward_operator = define(
        f"{name}_backward",
        f"(Tensor upstream, int place, {schema}) -> Tensor",
        gradient_of,
        lambda upstream, place, *values: torch.empty_like(values[place]),
    )

    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        computed, values = parameters.saved(ctx)
        is_direct = is_eager(upstream) and not torch.is_grad_enabled()
        gradients: list[Tensor | None] = [None] * len(values)
        for place, is_needed in enumerate(ctx.needs_input_grad):
            if is_needed and place not in places:
                raise RuntimeError(f"{name} has no gradient by {parameters.names[place]}")
            if is_needed and is_direct:  # hands its array over, so a second backward() starts anew
                known = None
                if place == ctx.known_place:
                    known, ctx.known_place = computed[0].numpy(), None
                gradients[place] = gradient_of(upstream, place, *values, known=known)
            elif is_needed:
                arguments = parameters.for_operator(
                    dict(zip(parameters.names, values, strict=True))
                )
                gradients[place] = backward_operator(upstream, place, *arguments)
        return tuple(gradients)

    def save(ctx: Any, inputs: Sequence[Any], output: object = None) -> None:
        parameters.save(ctx, inputs)
        ctx.known_place = None

    def forward(ctx: Any, *values: Any) -> Tensor:
        needed = [place for place in places if ctx.needs_input_grad[place]]
        if not (fused and needed):
            save(ctx, values)
            return value_of(*values)
        given = parameters.unpack(values)
        value, known = fused(given, parameters.names[needed[0]])
        parameters.save(ctx, values, torch.from_numpy(known))
        ctx.known_place = needed[0]
        return as_result(value, describe(given)[1])

    forward_operator.register_autograd(backward, setup_context=save)
    # The same steps without the dispatcher, which takes longer than a small batch's loss.
    steps = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    eager: Any = type(name, (torch.autograd.Function,), steps)

    def call(*args: Any, **options: Any) -> Any:
        bound = parameters.bind(args, options)
        for name in names if lazy else ():
            if lazy and isinstance(bound[name], LinearLogits):
                return lazy(bound)
        bound = parameters.with_tensors(bound)
        if prepare:
            prepare(bound)
        values = list(bound.values())
        if not is_eager(values[0]):
            return forward_operator(*parameters.for_operator(bound))
        return eager.apply(*values) if torch.is_grad_enabled() else value_of(*values)

    return named_like(function, call)


def is_eager(tensor: Tensor) -> bool:
    return not torch.compiler.is_compiling() and type(tensor) in _PLAIN_TENSORS


def named_like(function: Callable[..., Any], call: Callable[..., Any]) -> Callable[..., Tensor]:
    functools.update_wrapper(call, function)
    call.__module__ = __package__
    call.__doc__ = (function.__doc__ or "").partition(">>>")[0].rstrip()
    # torch.compile caches by code object, and gives up on one that it has compiled too often.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return call
