"""Seeded random calls through the public API: none crashes, and each matches the reference."""

import numpy as np
import pytest
from cases import each_case, has_gradient, is_per_sample, is_transform, labels, logits, normal, unit

import fastloss as fl


def scatter(rng, x):
    """The same values with random axis order, steps, directions, alignment and byte order."""
    order = rng.permutation(x.ndim) if rng.random() < 0.5 else np.arange(x.ndim)
    steps = [int(rng.choice([1, 1, 1, 1, -1, 2, -3])) for _ in order]
    dtype = x.dtype.newbyteorder() if rng.random() < 0.1 else x.dtype
    shape = [
        x.shape[axis] * abs(step) + rng.integers(2) for axis, step in zip(order, steps, strict=True)
    ]
    shift = rng.choice([0, 0, 1, dtype.itemsize])
    memory = np.full(np.prod(shape, dtype=int) * dtype.itemsize + shift, 255, np.uint8)[shift:]
    view = memory.view(dtype).reshape(shape)[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*(slice(x.shape[axis]) for axis in order), ...)].transpose(np.argsort(order))
    view[...] = x
    return view


def draw_call(case, rng):
    width = max(int(np.exp(rng.uniform(0, 6.5))), case.narrowest)
    shape = (*(int(np.exp(rng.uniform(0, 3.7 - i))) for i in range(rng.integers(4))), width)
    stored = rng.choice([np.float16, np.float32, np.float32, np.float64])
    arrays, axis = case.arrays(rng, shape, stored), int(rng.integers(len(shape)))
    samples = shape[:-1] if case.takes("axis") else shape
    weights = (
        rng.integers(0, 3, samples[: rng.integers(len(samples) + 1)])
        if rng.random() < 0.4
        else None
    )
    options = case.keywords(
        shape, axis=axis, reduction=str(rng.choice(["sum", "none"])), sample_weight=weights
    )
    if not is_per_sample(case):  # a mean, which must have samples
        options.pop("sample_weight", None)
    if case.takes("axis"):
        arrays = [np.moveaxis(x, -1, axis) if x.shape == shape else x for x in arrays]
    arrays = [
        x.astype(rng.choice(["i2", "i4", "i8", "f4"])) if x.dtype.kind == "i" else x for x in arrays
    ]
    return [scatter(rng, x) for x in arrays], options, np.promote_types(stored, np.float32).type


@each_case()
def test_shapes_strides_and_options(case, isa, rng):
    for _ in range(12):
        arrays, options, dtype = draw_call(case, rng)
        before = [x.copy() for x in arrays]
        function = (
            fl.value_and_grad(case.function) if has_gradient(case) and rng.random() < 0.5 else None
        )
        case.check(arrays, options, dtype, function and function(*arrays, **options)[0])
        for x, original in zip(arrays, before, strict=True):
            np.testing.assert_array_equal(x, original)


@each_case(lambda case: case.takes("ignore_index") and case.makers[-1] is labels)
def test_wild_labels(case, isa, rng):
    for _ in range(30):
        shape = (rng.integers(1, 70), rng.integers(2, 200))
        x, target = case.arrays(rng, shape, np.float32)
        where = rng.integers(shape[0])
        target[where] = rng.choice([-1, shape[1], 2**31, 2**32, 2**63 - 1, -(2**63), -(2**32)])
        with pytest.raises(ValueError, match=rf"target\[{where}\] is {target[where]};"):
            fl.value_and_grad(case.function)(
                scatter(rng, x), scatter(rng, target), **case.keywords(shape)
            )


@each_case(
    lambda case: (
        (is_transform(case) or has_gradient(case))
        and {*case.makers} <= {logits, labels, normal, unit}
    )
)
def test_overlapping_out_is_right_or_refused(case, rng):
    def call(arrays, out):
        if is_transform(case):
            return case.function(*arrays, **options, out=out)
        return fl.value_and_grad(case.function, out=out)(*arrays, **options)[1]

    refused = 0
    for _ in range(60):
        side = int(rng.choice([2, 5, 40, 90]))
        shape, memory = (side, side), rng.uniform(0.1, 0.9, (2 * side, 2 * side))
        views = [
            memory[:side, :side],
            memory[1 : side + 1, :side],
            memory[:side, :side].T,
            memory[::2, ::2],
            memory[1::2, ::2],
            memory[side:, side:],
            memory[side - 1 :: -1, :side],
        ]
        arrays, options = case.arrays(rng, shape, np.float64), case.keywords(shape)
        arrays = [views[rng.integers(7)] if x.shape == shape else x for x in arrays]
        expected, before = call(arrays, None), memory.copy()
        try:
            np.testing.assert_array_equal(call(arrays, views[rng.integers(7)]), expected)
        except ValueError:
            refused += 1
            np.testing.assert_array_equal(memory, before)
    assert 0 < refused < 60
