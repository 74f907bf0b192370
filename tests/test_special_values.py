"""Each kind of hard input, in every function, traversal and precision where it can arise."""

import numpy as np
import pytest
from cases import RELATIVE, Case, assert_close, each_case, is_per_sample, logits, normal
from layouts import contiguous, fortran
from numpy import inf, nan

import fastloss as fl

pytestmark = pytest.mark.usefixtures("isa")
SHAPES = [(40, 2), (40, 5), (40, 37), (40, 150), (9, 4200)]
KL = Case("kl_divergence_with_logits", ())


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


@each_case(lambda case: is_per_sample(case) and case.name != "nll_loss")
def test_nan_stays_in_its_sample(case, dtype, rng):
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        sprinkle(rng, arrays[0], nan, 0.3 / shape[1])
        check_layouts(case, arrays, dtype)
        if len(arrays) > 1 and arrays[1].shape == shape and "hinge" not in case.name:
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
    return case.name in ("norm", "distance", "entropy", "kl_divergence", "cross_entropy_with_probs")


@each_case(by_magnitude)
def test_huge_and_subnormal_rows(case, dtype, rng):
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
        for x in arrays[: 1 if case.name == "cross_entropy_with_probs" else 2]:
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
    for shape in SHAPES:
        arrays = case.arrays(rng, shape, dtype)
        arrays[0][:] = np.finfo(dtype).eps * rng.uniform(0.01, 3, (shape[0], 1))
        arrays[0][:, 0] = 1
        if len(arrays) > 1:
            arrays[1] = np.zeros_like(arrays[1]) if arrays[1].ndim == 1 else arrays[0][::-1].copy()
        check_layouts(case, arrays, dtype)


@pytest.mark.parametrize("kind", ["flat", "peaked", "masked", "outlier", "offset", "wide"])
@pytest.mark.parametrize("distance", [1e-4, 1e-2, 0.5, 5, 100])
def test_kl_at_every_distance(kind, distance, dtype, rng):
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
            if distance < 0.5:  # the promise allows for the offset's last place, so make it exact
                p, q = np.round(p * 64) / 64, np.round(q * 64) / 64
        arrays = [p.astype(dtype), q.astype(dtype)]
        check_layouts(KL, arrays, dtype)
        assert (fl.kl_divergence_with_logits(*arrays, reduction="none") >= 0).all()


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


@each_case(lambda case: case.name in ("binary_cross_entropy", "logit"))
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
