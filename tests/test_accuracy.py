"""Every function against its twin in long double: by instruction set, dtype, width and layout."""

import inspect

import mpmath
import numpy as np
import pytest
from cases import (
    CASES,
    assert_close,
    each_case,
    is_per_sample,
    labels,
    some_ignored,
    takes_several_axes,
)
from layouts import LAYOUTS, class_axis_second, fortran, padded

import fastloss as fl
from fastloss._losses.declaration import DECLARATIONS

SUMS = {np.float32: 1e-6, np.float64: 1e-14}


def test_every_twin_has_a_row_and_the_same_signature():
    assert {case.name for case in CASES} == set(DECLARATIONS) <= set(fl.reference.__all__)
    for name in fl.reference.__all__:
        ours, twin = (inspect.signature(getattr(module, name)) for module in (fl, fl.reference))
        assert ours.parameters == twin.parameters


@each_case()
def test_every_width(case, isa, dtype, rng):
    for width in [
        *range(case.narrowest, 100),
        127,
        128,
        129,
        256,
        257,
        511,
        513,
        1023,
        1025,
        2049,
        4095,
        4103,
        4104,
        8207,
        8208,
        9000,
    ]:
        shape = (19 if width < 200 else 3, width)
        case.check(case.arrays(rng, shape, dtype), case.keywords(shape), dtype)


@each_case(lambda case: is_per_sample(case) and case.makers[-1] not in (labels, some_ignored))
def test_no_samples_and_no_classes(case, isa, dtype):
    for shape in [(0, 5), (0, 50), (3, 0, 4)]:
        arrays, options = [np.ones(shape, dtype) for _ in case.makers], case.keywords(shape)
        assert case.function(*arrays, **options).shape == case.exact(arrays, options).shape
    if takes_several_axes(case) or not case.takes("axis"):
        case.check([np.ones((3, 0), dtype) for _ in case.makers], case.keywords((3, 0)), dtype)


@each_case()
def test_every_layout(case, isa, dtype, rng):
    for shape in [(3, 37, 2), (2, 35, 3), (3, 21, 7), (2, 17, 45), (2, 18, 150), (1, 2, 4500)]:
        arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape)
        for layout in LAYOUTS:
            result = case.function(*map(layout, arrays), **options)
            case.check(arrays, options, dtype, result)
        mixed = [layout(x) for layout, x in zip((fortran, padded, padded), arrays, strict=False)]
        case.check(arrays, options, dtype, case.function(*mixed, **options))


@each_case()
def test_many_tiles_and_long_rows(case, dtype, rng):
    for shape in [(9001, 3), (700, 33), (300, 140), (2, 70001)]:
        arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape)
        case.check(arrays, options, dtype)
        case.check(arrays, options, dtype, case.function(*map(fortran, arrays), **options))


@each_case(lambda case: case.takes("axis"))
def test_class_axis_in_the_middle(case, isa, dtype, rng):
    shape = (2, 5, 7, 21)
    arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape)
    moved = [np.moveaxis(class_axis_second(x), -1, 1) if x.shape == shape else x for x in arrays]
    case.check(moved, options | {"axis": 1}, dtype)


@each_case(takes_several_axes)
@pytest.mark.parametrize("axis", [None, (), (0, 2), (1, 2), (-1, 0, 1), 0])
def test_several_axes(case, axis, dtype, rng):
    for shape in [(3, 4, 5), (40, 6, 50)]:
        for layout in (padded, fortran):
            arrays = [layout(x) for x in case.arrays(rng, shape, dtype)]
            case.check(arrays, case.keywords(shape, axis=axis), dtype)
            case.check(arrays, case.keywords(shape, axis=axis, keepdims=True), dtype)


@each_case(lambda case: case.takes("sample_weight"))
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_weights_and_reductions(case, reduction, isa, dtype, rng):
    for shape in [(5, 9, 6), (4, 5, 40)]:
        arrays = case.arrays(rng, shape, dtype)
        for weights in [
            None,
            2.5,
            rng.random(shape[:2]).astype(dtype),
            np.arange(shape[0]) > 1,
            np.arange(shape[1])[None],
        ]:
            options = case.keywords(shape, sample_weight=weights, reduction=reduction)
            result = case.function(*arrays, **options)
            assert result.dtype == (dtype if result.ndim else np.float64)
            case.check(arrays, options, dtype, result)


@each_case()
def test_half_precision(case, isa, rng):
    for shape in [(40, 5), (9, 77)]:
        arrays, options = case.arrays(rng, shape, np.float16), case.keywords(shape)
        for layout in LAYOUTS:
            result = case.function(*map(layout, arrays), **options)
            assert result.dtype == (np.float32 if result.ndim else np.float64)
            case.check(arrays, options, np.float32, result)


@pytest.mark.parametrize("constant", [False, True], ids=["random", "constant"])
@pytest.mark.parametrize("shape", [(1 << 21,), (1 << 17, 16), (256, 8192)])
def test_long_sums_do_not_drift(shape, constant, isa, dtype, rng):
    x = (np.full(shape, 0.1) if constant else rng.random(shape)).astype(dtype)
    wide, zeros = x.astype(np.longdouble), np.zeros_like(x)
    assert_close(fl.mae_loss(x, zeros), wide.mean(), SUMS[dtype])
    assert_close(fl.norm(x), np.sqrt((wide * wide).sum()), SUMS[dtype])
    assert_close(fl.nll_loss(x, x), -(wide * wide).sum(-1).mean(), SUMS[dtype])
    for layout in (np.asarray, fortran):
        assert_close(fl.norm(layout(x), 1, -1), wide.sum(-1), SUMS[dtype])


def test_the_oracle_agrees_with_mpmath(rng):
    p, q = 4 * rng.standard_normal((2, 9))
    with mpmath.workdps(50):
        log_p, log_q = (
            [mpmath.mpf(x) - mpmath.log(mpmath.fsum(map(mpmath.exp, row))) for x in row]
            for row in (p, q)
        )
        truths = {
            "cross_entropy": (-log_p[3], (p, 3)),
            "logsumexp": (p[0] - log_p[0], (p,)),
            "entropy_with_logits": (-sum(mpmath.exp(a) * a for a in log_p), (p,)),
            "kl_divergence_with_logits": (
                sum(mpmath.exp(a) * (a - b) for a, b in zip(log_p, log_q, strict=True)),
                (p, q),
            ),
            "norm": (mpmath.norm(p.tolist()), (p,)),
            "binary_cross_entropy_with_logits": (
                sum(mpmath.log1p(mpmath.exp(x)) for x in p) / 9,
                (p, 0 * p),
            ),
        }
        for name, (truth, arrays) in truths.items():
            found = getattr(fl.reference, name)(*(np.asarray(x, np.longdouble) for x in arrays))
            assert_close(found, np.longdouble(str(truth)), 30 * np.finfo(np.longdouble).eps)
