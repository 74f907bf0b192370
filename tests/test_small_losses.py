"""Relative accuracy where the textbook forms cancel, against mpmath; and the peers' definitions."""

import mpmath as mp
import numpy as np
import pytest
from cases import OF_KL, RELATIVE, assert_close

import fastloss as fl


def exactly(formula, *arrays):
    """The formula on each element or row, in 120 digits."""
    with mp.workdps(120):
        wide = np.frompyfunc(lambda x: mp.mpf(float(x)), 1, 1)
        results = [formula(*each) for each in zip(*map(wide, arrays), strict=True)]
        return np.array([np.longdouble(mp.nstr(each, 25)) for each in results])


def softmax(row):
    terms = [mp.exp(x) for x in row]
    return [term / mp.fsum(terms) for term in terms]


@pytest.mark.parametrize("gamma", [0, 0.5, 2, 3])
def test_confident_focal_losses(gamma, isa, dtype):
    gaps = np.linspace(-60, 16, 39).astype(dtype)
    exact = exactly(lambda x: mp.log1p(mp.exp(x)) / (1 + mp.exp(-x)) ** gamma, gaps)
    options = {"gamma": gamma, "reduction": "none"}
    for found in (
        fl.binary_focal_loss(gaps, np.zeros(39, bool), **options),
        fl.binary_focal_loss(-gaps, np.ones(39, bool), **options),
        fl.focal_loss(np.stack([gaps, 0 * gaps], 1), np.ones(39, int), **options),
    ):
        assert_close(found, exact, RELATIVE[dtype], smallest=1e-30)


def test_log_cosh_from_tiny_to_huge(isa, dtype):
    r = (np.geomspace(1e-14, 1e30, 400) * (-1) ** np.arange(400)).astype(dtype)
    value, slope = fl.value_and_grad(fl.log_cosh_loss)(r, 0 * r, reduction="none")
    assert_close(value, exactly(lambda x: mp.log(mp.cosh(x)), r), RELATIVE[dtype])
    assert_close(slope, exactly(mp.tanh, r), RELATIVE[dtype])


@pytest.mark.parametrize("power", [1, 1.001, 1.5, 1.999, 2])
def test_deviance_of_tiny_residuals(power, isa, dtype, rng):
    y = np.concatenate([np.ones(20), np.exp(rng.uniform(-20, 20, 180))]).astype(dtype)
    steps = 10 ** rng.uniform(-4.5, 1.3, 200) * rng.choice([-1, 1], 200)
    x = (np.log(y.astype(float)) + steps).astype(dtype)

    def deviance(x, y):
        p = mp.mpf(power) + mp.mpf(10) ** -40 * (1 if power == 1 else -1)
        return (
            y ** (2 - p) / (1 - p) / (2 - p)
            - y * mp.exp(x * (1 - p)) / (1 - p)
            + mp.exp(x * (2 - p)) / (2 - p)
        )

    found = fl.tweedie_loss(x, y, power=power, reduction="none")
    is_wide_enough = np.finfo(np.longdouble).nmant > np.finfo(dtype).nmant
    # In float64, x - log y has the digits of a long double's logarithm.
    digits = (4e-19 if is_wide_enough else 8e-16) * np.abs(x / steps)
    assert_close(found, exactly(deviance, x, y), np.maximum(RELATIVE[dtype], digits))


@pytest.mark.parametrize("width", [3, 70])
def test_close_rows(width, isa, dtype, rng):
    a = rng.standard_normal((12, width)).astype(dtype)
    noise = np.geomspace(1e-6, 1, 12)[:, None] * rng.standard_normal(a.shape)

    def cosine(a, b):
        return 1 - mp.fdot(a, b) / mp.sqrt(mp.fdot(a, a) * mp.fdot(b, b))

    def js(p, q):
        pairs = zip(softmax(p), softmax(q), strict=True)
        return (
            mp.fsum(a * mp.log(2 * a / (a + b)) + b * mp.log(2 * b / (a + b)) for a, b in pairs) / 2
        )

    for scale in (1, 3e-30, 7e25):
        b = (scale * (a + noise)).astype(dtype)
        assert_close(fl.cosine_distance(a, b), exactly(cosine, a, b), RELATIVE[dtype])
    assert not fl.cosine_distance(a, a).any()
    b = (a + noise + 5).astype(dtype)
    found = fl.js_divergence_with_logits(a, b, reduction="none")
    assert_close(found, exactly(js, a, b), OF_KL[dtype], OF_KL[dtype] * 1e-9)


def test_limits(isa, dtype):
    inf = np.inf
    x, y = dtype([-inf, -inf, inf, inf, 1e30, -1e30]), dtype([0, 2, 0, 2, 2, 0])
    for power in (1, 1.5):
        assert fl.tweedie_loss(x, y, power=power, reduction="none").tolist() == [
            0,
            inf,
            inf,
            inf,
            inf,
            0,
        ]
    assert fl.binary_focal_loss(x[:4], y[:4] / 2, reduction="none").tolist() == [0, inf, inf, 0]
    assert np.isnan(fl.cosine_distance(dtype([0, 0]), dtype([1, 2])))
    assert fl.poisson_loss(np.float32([100]), np.float32([0])) == pytest.approx(np.exp(100))
    with pytest.raises(ValueError, match=r"target\[1\] is -1"):
        fl.poisson_loss([0.0, 0.0], [1, -1])
    with pytest.raises(ValueError, match="above 0, at power 2"):
        fl.tweedie_loss([0.0], [0], power=2)
    with pytest.raises(ValueError, match="target has shape"):
        fl.focal_loss([[0.0, 1.0]], [[0.5, 0.5]])


def test_scikit_learns_definitions(rng):
    metrics = pytest.importorskip("sklearn.metrics")
    x, y, w = rng.standard_normal(99), rng.gamma(2, size=99), rng.random(99)
    for power in (1, 1.4, 2):
        theirs = metrics.mean_tweedie_deviance(y, np.exp(x), power=power, sample_weight=w) / 2
        assert fl.tweedie_loss(x, y, power=power, sample_weight=w) == pytest.approx(theirs, 1e-12)
    theirs = metrics.mean_pinball_loss(y, x, alpha=0.2, sample_weight=w)
    assert fl.pinball_loss(x, y, quantile=0.2, sample_weight=w) == pytest.approx(theirs, 1e-13)
