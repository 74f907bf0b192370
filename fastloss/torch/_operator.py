"""Turns a function of arrays and its gradient into operators that autograd and compilers follow."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from .._base.types import Array, Axes, Input, Reduction

Arguments = dict[str, Any]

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
_PLAIN_TENSORS = (Tensor, torch.nn.Parameter)


class Parameters:
    """A function's parameters, all of which its operators take by position."""

    def __init__(self, function: Callable[..., Any], differentiable: Sequence[str]) -> None:
        listed = inspect.signature(function).parameters.values()
        self.function_name, self.differentiable = function.__name__, list(differentiable)
        self.types = {each.name: _SCHEMA_TYPES.get(each.annotation, "str") for each in listed}
        self.names = list(self.types)
        self.positional = [each.name for each in listed if each.kind is not each.KEYWORD_ONLY]
        self.defaults = {
            each.name: each.default for each in listed if each.default is not each.empty
        }
        self.arrays = [name for name, kind in self.types.items() if kind.startswith("Tensor")]
        self.schema = ", ".join(f"{kind} {name}" for name, kind in self.types.items())

    def bind(self, args: Sequence[Any], options: Arguments) -> Arguments:
        """With tensors for arrays. Plain dictionaries, which torch.compile can trace."""
        given = dict(zip(self.positional, args, strict=False))
        bound = {**self.defaults, **given, **options}
        if (
            len(given) < len(args)
            or given.keys() & options.keys()
            or bound.keys() != self.types.keys()
        ):
            raise TypeError(
                f"{self.function_name}() takes ({', '.join(self.names)}), the first "
                f"{len(self.positional)} by position; got {len(args)} and {list(options)}"
            )
        for name in self.arrays:
            value = bound[name]
            if isinstance(value, Tensor):
                if (
                    value.requires_grad
                    and name not in self.differentiable
                    and torch.is_grad_enabled()
                ):
                    raise TypeError(
                        f"{name} requires a gradient, and {self.function_name} has one by "
                        f"{' and '.join(self.differentiable)} only; use {name}.detach()"
                    )
            elif value is not None:
                bound[name] = torch.from_numpy(np.array(value))
        if self.types.get("axis") == "int[]?" and bound["axis"] is not None:
            axis = bound["axis"]
            bound["axis"] = list(axis) if isinstance(axis, tuple) else [axis]
        return {name: bound[name] for name in self.names}

    def unpack(self, values: Sequence[Any]) -> Arguments:
        """An operator's arguments, as the function takes them."""
        given = dict(zip(self.names, values, strict=True))
        if isinstance(given.get("axis"), list):
            given["axis"] = tuple(given["axis"])
        for name in self.arrays:  # a default such as var=1.0 has no say in the precision
            if isinstance(self.defaults.get(name), float) and given[name].ndim == 0:
                given[name] = float(given[name])
        return given

    def save(self, ctx: Any, values: Sequence[Any], *more: Tensor) -> None:
        ctx.save_for_backward(*more, *(each for each in values if isinstance(each, Tensor)))
        ctx.options = [... if isinstance(each, Tensor) else each for each in values]

    def saved(self, ctx: Any, more: int = 0) -> tuple[Sequence[Tensor], list[Any]]:
        tensors = ctx.saved_tensors
        inputs = iter(tensors[more:])
        return tensors[:more], [next(inputs) if each is ... else each for each in ctx.options]


def dtype_for(*tensors: Tensor | None) -> torch.dtype:
    floating = [each.dtype for each in tensors if each is not None and each.is_floating_point()]
    return torch.float32 if floating and torch.float64 not in floating else torch.float64


def as_result(value: Any, dtype: torch.dtype) -> Tensor:
    if not value.ndim:
        return torch.scalar_tensor(float(value), dtype=torch.float64, device="cpu").to(dtype)
    return torch.from_numpy(value).to(dtype).contiguous()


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
    gradient: Callable[[Arguments, str, Tensor], Array],
    prepare: Callable[[Arguments], None] | None = None,
) -> Callable[..., Tensor]:
    """`function` for autograd. `describe` gives its result's shape and dtype, and `gradient` the
    gradient by one of `names`, times the upstream one. That is computed only in backward()."""
    parameters = Parameters(function, names)
    places = [parameters.names.index(name) for name in names]

    def value_of(*values: Any) -> Tensor:
        given = parameters.unpack(values)
        return as_result(function(**given), describe(given)[1])

    def fake_value(*values: Any) -> Tensor:
        shape, dtype = describe(dict(zip(parameters.names, values, strict=True)))
        return torch.empty(shape, dtype=dtype, device=values[0].device)

    def gradient_of(upstream: Tensor, place: int, *values: Any) -> Tensor:
        found = gradient(parameters.unpack(values), parameters.names[place], upstream)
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
        values = parameters.saved(ctx)[1]
        run = (
            gradient_of
            if _is_eager(upstream) and not torch.is_grad_enabled()
            else backward_operator
        )
        gradients: list[Tensor | None] = [None] * len(values)
        for place in range(len(values)):
            if ctx.needs_input_grad[place] is True:
                if place not in places:
                    raise RuntimeError(f"{name} has no gradient by {parameters.names[place]}")
                gradients[place] = run(upstream, place, *values)
        return tuple(gradients)

    def forward(ctx: Any, *values: Any) -> Tensor:
        parameters.save(ctx, values)
        return value_of(*values)

    forward_operator.register_autograd(
        backward, setup_context=lambda ctx, inputs, output: parameters.save(ctx, inputs)
    )
    # The same steps without the dispatcher, which takes longer than a small batch's loss.
    steps = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    eager: Any = type(name, (torch.autograd.Function,), steps)

    def call(*args: Any, **options: Any) -> Any:
        bound = parameters.bind(args, options)
        if prepare:
            prepare(bound)
        values = list(bound.values())
        return eager.apply(*values) if _is_eager(values[0]) else forward_operator(*values)

    return named_like(function, call)


def _is_eager(tensor: Tensor) -> bool:
    return not torch.compiler.is_compiling() and type(tensor) in _PLAIN_TENSORS


def named_like(function: Callable[..., Any], call: Callable[..., Any]) -> Callable[..., Tensor]:
    functools.update_wrapper(call, function)
    call.__module__ = __package__
    call.__doc__ = (function.__doc__ or "").partition(">>>")[0].rstrip()
    # torch.compile caches by code object, and gives up on one that it has compiled too often.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return call
