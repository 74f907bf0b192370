"""Each kind of hard input, in every function, traversal and precision where it can arise."""

import numpy as np
import pytest
from cases import (
    RELATIVE,
    assert_close,
    counts,
    distributions,
    each_case,
    is_per_sample,
    log_probs,
    logits,
    needs_wider_type,
    normal,
    shares,
    unit,
)
from layouts import contiguous, fortran
from numpy import inf, nan

import fastloss as fl
from fastloss._base.domains import CLASS_TARGET, ONE_HOT, SIDE
from fastloss._losses.declaration import Accuracy

pytestmark = pytest.mark.usefixtures("isa")
SHAPES = [(40, 2), (40, 5), (40, 37), (40, 150), (9, 4200)]


def check_layouts(case, arrays, dtype, **more):
    options = case.keywords(arrays[0].shape, **more)
    for layout in (contiguous, fortran):
        case.check(arrays, options, dtype, case.function(*map(layout, arrays), **options))


def sprinkle(rng, x, value, share):
    x[rng.random(x.shape) < share] = value


def takes_any_real(case):
    return case.makers[0] in (logits, normal) and is_per_sample(case)


@each_case(takes_any_real)
def test_infinities(case, dtype, rng):
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        for x, maker in zip(arrays, case.makers, strict=True):
            if maker in (logits, normal):
                sprinkle(rng, x[::2], -inf, 0.3)
                sprinkle(rng, x, inf, 0.4 / shape[1])
        arrays[0][0] = -inf
        check_layouts(case, arrays, dtype)


@each_case(lambda case: is_per_sample(case) and case.makers[0] is not log_probs)
def test_nan_stays_in_its_sample(case, dtype, rng):
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        sprinkle(rng, arrays[0], nan, 0.3 / shape[1])
        check_layouts(case, arrays, dtype)
        if len(arrays) > 1 and arrays[1].shape == shape and case.domains[1] not in (SIDE, ONE_HOT):
            sprinkle(rng, arrays[1], nan, 0.3 / shape[1])
            check_layouts(case, arrays, dtype)


@each_case(lambda case: case.makers[0] is logits and case.takes("axis"))
def test_confident_rows_and_large_offsets(case, dtype, rng):
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        target = np.maximum(arrays[-1], 0) if arrays[-1].ndim == 1 else 0
        arrays[0][:] = rng.standard_normal(shape)
        lead = rng.uniform(10, 70 if dtype == np.float32 else 650, shape[0])
        arrays[0][np.arange(shape[0]), target] += lead * case.options.get("temperature", 1)
        check_layouts(case, arrays, dtype)
        check_layouts(case, [arrays[0] + dtype(3e7), *arrays[1:]], dtype)
        check_layouts(case, [-arrays[0] * 50, *arrays[1:]], dtype)


def by_magnitude(case):
    return case.takes("ord") or case.makers[0] in (counts, distributions, shares)


@each_case(by_magnitude)
def test_huge_and_subnormal_rows(case, dtype, rng):
    needs_wider_type(dtype)
    limits = np.finfo(dtype)
    sizes = [
        limits.max,
        np.sqrt(limits.max),
        1,
        np.sqrt(limits.tiny),
        limits.tiny * 100,
        limits.tiny / 100,
    ]
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        for x in arrays[: 1 if CLASS_TARGET in case.domains else 2]:
            x /= 2 * np.abs(x).max(-1, keepdims=True)
            x *= rng.choice(np.array(sizes, dtype), (shape[0], 1))
        check_layouts(case, arrays, dtype)


@each_case(by_magnitude)
def test_zeros(case, dtype, rng):
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        for x in arrays:
            if x.shape == shape:
                sprinkle(rng, x, 0, 1 / shape[1])
        arrays[0][3] = 0
        check_layouts(case, arrays, dtype)


@each_case(lambda case: by_magnitude(case) and not case.takes("ord"))
def test_nearly_certain_probabilities(case, dtype, rng):
    needs_wider_type(dtype)
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        arrays[0][:] = np.finfo(dtype).eps * rng.uniform(0.01, 3, (shape[0], 1))
        arrays[0][:, 0] = 1
        if len(arrays) > 1:
            arrays[1] = np.zeros_like(arrays[1]) if arrays[1].ndim == 1 else arrays[0][::-1].copy()
        check_layouts(case, arrays, dtype)


def is_divergence(case):
    return case.declaration.accuracy is Accuracy.OF_DIVERGENCE


@each_case(is_divergence)
@pytest.mark.parametrize(
    "kind",
    ["flat", "peaked", "masked", "outlier", "offset", "small offset", "log-probabilities", "wide"],
)
@pytest.mark.parametrize("distance", [1e-4, 1e-2, 0.5, 5, 100])
def test_divergence_at_every_distance(case, kind, distance, dtype, rng):
    for shape in SHAPES:
        p = rng.standard_normal(shape) * {"flat": 0.01, "outlier": 0.01, "wide": 30}.get(kind, 2)
        q = p + distance * rng.standard_normal(shape)
        if kind == "peaked":
            p[:, 1] += 15
            q[:, 1] += 15
        if kind == "masked":
            p[:, 2::2] = q[:, 2::4] = -inf
        if kind == "outlier":
            p[:, 0] = 0.1
            q[:, 0] = 0.1 + min(distance * shape[1] ** 0.5, 8)
        if kind == "offset":
            q += rng.choice([-1000, 64, 1e5], (shape[0], 1))
        if kind == "log-probabilities":
            q = fl.reference.log_softmax(q)
        if kind == "small offset":
            q += rng.choice([0.01, 0.5, 3], (shape[0], 1))
        arrays = [p.astype(dtype), q.astype(dtype)]
        check_layouts(case, arrays, dtype)
        assert (case.function(*arrays, **case.keywords(shape)) >= 0).all()


def test_equal_rows_have_no_divergence(dtype, rng):
    for shape in SHAPES:
        x = logits(rng, shape).astype(dtype)
        assert fl.kl_divergence_with_logits(x, x) == 0
        assert fl.kl_divergence(abs(x), abs(x)) == 0


def test_cross_entropy_is_entropy_plus_kl(dtype, rng):
    p, q = rng.dirichlet(np.ones(50), (2, 20)).astype(dtype)
    assert_close(
        fl.cross_entropy_with_probs(q, p), fl.entropy(p) + fl.kl_divergence(p, q), RELATIVE[dtype]
    )


@each_case(lambda case: case.makers[0] is unit)
def test_probabilities_at_the_ends(case, dtype, rng):
    limits = np.finfo(dtype)
    ends = [0, limits.smallest_subnormal, limits.tiny, 1e-20, limits.eps, 1 - limits.epsneg, 1]
    arrays = case.arrays(rng, (40, 7), dtype)
    arrays[0][:] = np.array(ends, dtype)
    check_layouts(case, arrays, dtype)


@each_case(lambda case: case.takes("sample_weight"))
@pytest.mark.parametrize("junk", [nan, inf, -5])
def test_skipped_samples_add_nothing(case, junk, dtype, rng):
    for shape in SHAPES:
        arrays, counted = case.arrays(rng, shape, dtype), np.arange(shape[0]) % 3 > 0
        options = case.keywords(shape, reduction="mean", sample_weight=counted)
        value, gradient = fl.value_and_grad(case.function)(*arrays, **options)
        for x in arrays:
            x[~counted] = junk if x.dtype.kind == "f" else -7
        for layout in (contiguous, fortran):
            spoilt = fl.value_and_grad(case.function)(*map(layout, arrays), **options)
            assert_close(spoilt[0], value, RELATIVE[dtype])
            assert not spoilt[1][~counted].any()
        np.testing.assert_array_equal(
            fl.value_and_grad(case.function)(*arrays, **options)[1], gradient
        )


@each_case(lambda case: case.takes("reduction"))
def test_the_mean_of_no_samples(case, dtype, rng):
    for shape, weight in [((0, 4), None), ((3, 4), 0)]:
        arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape, sample_weight=weight)
        assert case.function(*arrays, **options | {"reduction": "sum"}) == 0
        with pytest.warns(RuntimeWarning, match="no samples"):
            value, gradient = fl.value_and_grad(case.function)(
                *arrays, **options | {"reduction": "mean"}
            )
        assert np.isnan(value)
        assert not gradient.any()


F32_MAX = float(np.finfo("f4").max)
f32 = np.float32


def first_slope(loss, x, y, *others, argnum=0, **options):
    """Of a mean over 1000 equal samples, where the slope of one alone would overflow."""
    return fl.value_and_grad(loss, argnum)(f32([x] * 1000), f32([y] * 1000), *others, **options)[1][
        0
    ]


IN_RANGE = [
    (lambda: fl.softmax([0, -inf], temperature=1e307), [1, 0]),
    (lambda: fl.mse_loss(f32([2.0**100]), f32([0])), 2.0**200),
    (lambda: fl.mae_loss(f32([F32_MAX] * 99), f32([-F32_MAX] * 99)), 2 * F32_MAX),
    (lambda: fl.mae_loss([1e308] * 99, [0] * 99), 1e308),
    (lambda: fl.mse_loss([1e155] + [0] * 999, [0] * 1000), 1e307),
    (lambda: fl.rmse_loss(f32([2.0**-90]), f32([0])), 2.0**-90),
    (lambda: fl.rmse_loss([1e-250, 1e-250], [0, 0]), 1e-250),
    (lambda: fl.rmse_loss([1e250, 1e250], [0, 0]), 1e250),
    (lambda: fl.rmse_loss([1e308, 0, 0, 0], [-1e308, 0, 0, 0]), 1e308),
    (lambda: fl.value_and_grad(fl.rmse_loss)(f32([2.0**-90] * 4), f32([0] * 4))[1], [0.25] * 4),
    (lambda: fl.cross_entropy(f32([F32_MAX, -F32_MAX]), 1), 2 * F32_MAX),
    (lambda: fl.log_softmax(f32([F32_MAX, -F32_MAX]), temperature=4), [0, -F32_MAX / 2]),
    (lambda: fl.softmax(f32([2.0**-140, 0]), temperature=2.0**-140), [0.7310585786, 0.2689414214]),
    (lambda: fl.norm(f32([F32_MAX] * 4)), 2 * F32_MAX),
    (lambda: fl.value_and_grad(fl.norm)(f32([F32_MAX] * 4))[1], [0.5] * 4),
    (lambda: fl.value_and_grad(fl.norm)(f32([F32_MAX] * 8), 3)[1], [0.25] * 8),
    (lambda: fl.norm([3.0, 4.0], 1e300), 4),
    (lambda: fl.lp_penalty(f32([2.0**100]), strength=2.0**-190), 1024),
    (lambda: fl.lp_penalty(f32([2.0**-90]), strength=2.0**180), 1),
    (lambda: fl.lp_penalty([1e200], strength=1e-300), 1e100),
    (lambda: fl.kl_divergence([1e200, 1e-120], [1.0, 0]), inf),
    (lambda: fl.kl_divergence(f32([1e30, 1e-30]), f32([1, 0])), inf),
    (lambda: fl.nll_loss(f32([[-inf, 0]] * 2), [0, 1], sample_weight=[1e-60, 1]), inf),
    (lambda: fl.nll_loss(f32([[-inf, 0]] * 2), [0, 1], class_weight=[1e-60, 1]), inf),
    (
        lambda: fl.nll_loss(
            f32([[-inf, 0]] * 2),
            [0, 1],
            class_weight=f32([1e-30, 1]),
            sample_weight=f32([1e-30, 1]),
        ),
        inf,
    ),
    (lambda: fl.mae_loss(f32([inf, 0]), f32([0, 0]), sample_weight=[1e-60, 1]), inf),
    (lambda: first_slope(fl.binary_cross_entropy, 1e-39, 1), -1e36),
    (lambda: first_slope(fl.mse_loss, F32_MAX, -F32_MAX), 4e-3 * F32_MAX),
    (lambda: first_slope(fl.gaussian_nll_loss, 1e30, 0, f32([1e-10])), 1e37),
    (lambda: first_slope(fl.hinge_loss, -F32_MAX, 1, squared=True), -2e-3 * F32_MAX),
    (
        lambda: first_slope(fl.multiclass_hinge_loss, [0, F32_MAX], 0, squared=True)[1],
        2e-3 * F32_MAX,
    ),
    (lambda: first_slope(fl.cross_entropy_with_probs, [1e-39, 1], 0)[0], -1e36),
    (lambda: first_slope(fl.cross_entropy_with_probs, [1e-39, 1], [1, 0])[0], -1e36),
    (lambda: first_slope(fl.kl_divergence, [1, 0], [1e-39, 1], argnum=1)[0], -1e36),
    (
        lambda: fl.value_and_grad(fl.kl_divergence)(f32([2.0**100, 2.0**-100]), f32([1, 1]))[1][1],
        -200 * np.log(2) * 2.0**-100,
    ),
    (
        lambda: fl.value_and_grad(fl.lp_penalty)(f32([2.0**70]), 3, strength=2.0**-30)[1],
        [3 * 2.0**110],
    ),
    (lambda: fl.gaussian_nll_loss(f32([0]), f32([0]), 1e-60), -68.15861426),
    (lambda: fl.mse_loss(f32([2**24]), [2**24 + 1]), 1),
    *[
        (lambda w=w: fl.mse_loss(f32([1, 3]), f32([0, 0]), sample_weight=[w, 3 * (w / 2)]), 5.8)
        for w in (2.0**-1070, 1e-60, 1e-42, 1e60, 1e308)
    ],
    *[
        (
            lambda w=w: fl.value_and_grad(fl.mae_loss)(
                f32([1, 3]), f32([0, 0]), sample_weight=[w, w]
            )[1],
            [0.5, 0.5],
        )
        for w in (2.0**-1070, 1e-60, 1e60, 1e308)
    ],
]


@pytest.mark.parametrize(("call", "expected"), IN_RANGE)
def test_no_overflow_or_underflow_on_the_way(call, expected):
    assert_close(call(), expected, 1e-6)


@pytest.mark.parametrize("width", [2, 101, 9001])
def test_probabilities_underflow_gradually(width, dtype):
    """Down to the last subnormal, whichever logit comes first, and however far all are from 0."""
    limits = np.finfo(dtype)
    gaps = np.linspace(np.log(limits.smallest_subnormal) - 2, np.log(limits.tiny) + 2, 200)
    gaps = (np.round(gaps * 8) / 8).astype(dtype)
    exact, last_place = np.exp(gaps.astype(np.longdouble)), limits.smallest_subnormal
    assert_close(fl.sigmoid(gaps), exact, RELATIVE[dtype], last_place)
    for offset in (0, 50, -1000):
        for top, other in [(0, width - 1), (width - 1, 0)]:
            x = np.full((len(gaps), width), -inf, dtype)
            x[:, top], x[:, other] = offset, offset + gaps
            for layout in (contiguous, fortran):
                assert_close(fl.softmax(layout(x))[:, other], exact, RELATIVE[dtype], last_place)


def test_a_tiny_weight_hides_no_bad_value():
    with pytest.raises(ValueError, match=r"target\[0\] is 9"):
        fl.cross_entropy(np.zeros((2, 2), f32), [9, 0], sample_weight=[1e-60, 1])
    with pytest.raises(ValueError, match=r"probs\[0\] is 2"):
        fl.binary_cross_entropy(f32([2, 0]), [0, 0], sample_weight=[1e-60, 1])
