"""All pairs of rows, against the twin in long double and against SciPy."""

import numpy as np
import pytest
from cases import RELATIVE, assert_close
from layouts import LAYOUTS

import fastloss as fl

METRICS = [1, 2, "cosine", 3, np.inf]


def check(a, b, metric, dtype):
    found = fl.cdist(a, b, metric)
    assert found.dtype == dtype
    assert found.flags.c_contiguous or metric not in METRICS[:3]
    exact = fl.reference.cdist(a.astype(np.longdouble), b.astype(np.longdouble), metric)
    angle = np.sqrt(exact) + np.finfo(dtype).eps if metric == "cosine" else 0
    assert_close(found, exact, RELATIVE[dtype], 4 * np.finfo(dtype).eps * angle)


@pytest.mark.parametrize("metric", METRICS)
def test_shapes_around_the_blocks(metric, isa, dtype, rng):
    for m, n, width in [
        (1, 1, 2),
        (5, 67, 3),
        (259, 17, 16),
        (3, 1100, 5),
        (7, 70, 129),
        (6, 33, 700),
        (0, 4, 3),
        (4, 0, 3),
        (2, 3, 0),
    ]:
        a, b = (rng.standard_normal((rows, width)).astype(dtype) for rows in (m, n))
        check(a, b, metric, dtype)


@pytest.mark.parametrize("metric", METRICS[:3])
def test_layouts_types_and_threads(metric, isa, rng):
    a, b = (rng.standard_normal((rows, 144), np.float32) for rows in (300, 200))
    expected = fl.cdist(a, b, metric)
    for layout in LAYOUTS:
        assert_close(fl.cdist(layout(a), layout(b), metric), expected, 1e-6)
    check(a[:9].astype(np.float16), b[:9], metric, np.float32)
    check(a[:9].astype(np.float64), b[:9], metric, np.float64)
    check(
        rng.integers(1, 255, (9, 40), np.uint8),
        rng.integers(1, 255, (9, 40), np.uint8),
        metric,
        np.float64,
    )


@pytest.mark.parametrize("metric", METRICS)
def test_close_points_and_extreme_sizes(metric, isa, dtype, rng):
    a = 1000 + rng.standard_normal((20, 50))
    b = a + 1e-3 * rng.standard_normal(a.shape)
    for scale in (1, np.finfo(dtype).max ** 0.7, np.finfo(dtype).max ** -0.6):
        check((a * scale).astype(dtype), (b * scale).astype(dtype), metric, dtype)
    assert not fl.cdist(a.astype(dtype), a.astype(dtype), metric).diagonal().any()


def test_a_long_constant_row_does_not_drift(isa):
    a = np.full((1, 1 << 20), 0.1, np.float32)
    for metric in (1, 2):
        check(a, 0 * a, metric, np.float32)


@pytest.mark.parametrize("metric", METRICS[:3])
def test_nan_stays_with_its_row(metric, isa, rng):
    a, b = rng.standard_normal((2, 6, 300))
    a[1, 7] = b[4, 290] = np.nan
    a[2] = 0
    check(a, b, metric, np.float64)


def test_mistakes():
    with pytest.raises(ValueError, match=r"expected \(M, D\) and \(N, D\)"):
        fl.cdist(np.ones((2, 3)), np.ones((2, 4)))
    with pytest.raises(ValueError, match="'euclid'; expected an order"):
        fl.cdist(np.ones((2, 3)), np.ones((2, 3)), "euclid")


def test_the_drop_in(rng):
    theirs = pytest.importorskip("scipy.spatial.distance").cdist
    from fastloss.compat.scipy import cdist

    a, b = rng.standard_normal((9, 5), np.float32), rng.integers(-3, 4, (7, 5))
    with_nan = np.where(a > 1, np.nan, a)
    for first in (a, a.tolist(), with_nan, a > 0):
        for args, options in [
            ((), {}),
            *(
                ((name,), {})
                for name in ("cityblock", "chebyshev", "cosine", "hamming", "sqeuclidean")
            ),
            (("minkowski",), {"p": 3}),
            (("euclidean",), {"w": np.arange(5.0)}),
        ]:
            found, expected = (f(first, b, *args, **options) for f in (cdist, theirs))
            assert found.dtype == expected.dtype
            np.testing.assert_allclose(found, expected, 1e-13, 1e-15)
    with pytest.raises(ValueError, match="same number of columns"):
        cdist(a, b[:, :2])
