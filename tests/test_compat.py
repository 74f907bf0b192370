"""Seeded differential tests: each drop-in against its installed original."""

import inspect
import pickle

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
special = pytest.importorskip("scipy.special")
stats = pytest.importorskip("scipy.stats")
metrics = pytest.importorskip("sklearn.metrics")

from differential import AXES, SHAPES, assert_same, differential, maybe, numbers, outcome, pick  # noqa: E402

from fastloss.compat import numpy as our_numpy  # noqa: E402
from fastloss.compat import scipy as our_scipy  # noqa: E402
from fastloss.compat import sklearn as our_sklearn  # noqa: E402


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(name):
    differential(
        getattr(our_scipy, name),
        getattr(special, name),
        lambda rng: ([numbers(rng)], maybe(rng, axis=AXES)),
    )


def test_logsumexp():
    def draw(rng):
        shape = pick(rng, SHAPES)
        weights = [
            None,
            2,
            0.5,
            numbers(rng, shape, 0),
            numbers(rng, shape[-1:], 0),
            numbers(rng, shape, -2, -1),
        ]
        return [numbers(rng, shape)], maybe(
            rng, axis=AXES, b=weights, keepdims=[True, False], return_sign=[True, False]
        )

    differential(our_scipy.logsumexp, special.logsumexp, draw)


def test_logsumexp_with_mixed_signs():
    value, sign = our_scipy.logsumexp([1.0, 2.0], b=[1.0, -1.0], return_sign=True)
    assert (value, sign) == (pytest.approx(np.log(np.e**2 - np.e), rel=1e-15), -1)


@pytest.mark.parametrize("name", ["expit", "log_expit", "logit", "rel_entr"])
def test_ufuncs(name):
    original = getattr(special, name)

    def draw(rng):
        shape = pick(rng, [*SHAPES, (300,), (3, 130)])
        args = [numbers(rng, shape, -0.1, 1.1)]
        if original.nin == 2:
            args.append(
                pick(
                    rng,
                    [
                        0.5,
                        2,
                        numbers(rng, shape[-1:], 0),
                        numbers(rng, shape, -0.1),
                        numbers(rng, shape, 0),
                    ],
                )
            )
        return args, {} if rng.random() < 0.9 else {"dtype": np.float64}

    differential(getattr(our_scipy, name), original, draw)


def test_ufunc_out_and_attributes(rng):
    x = rng.standard_normal(500)
    for out in (np.empty(500), np.empty(500, "f4"), np.empty((2, 500))):
        for call in (
            lambda o: our_scipy.expit(x, o),
            lambda o: our_scipy.expit(x, out=o),
            lambda o: our_scipy.expit(x, out=(o,)),
        ):
            out[...] = 0
            assert call(out) is out
            np.testing.assert_allclose(out, np.broadcast_to(special.expit(x), out.shape), rtol=1e-7)
    assert (our_scipy.rel_entr.nin, our_scipy.expit.__name__) == (2, "expit")
    for method in ("reduce", "accumulate"):
        found, expected = (
            getattr(m.rel_entr, method)(np.linspace(1e-3, 1e-4, 90)) for m in (our_scipy, special)
        )
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert our_scipy.expit is not special.expit
    assert pickle.loads(pickle.dumps(our_scipy.logit)) is our_scipy.logit


PLAIN = {
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "log_expit": lambda x: -np.log1p(np.exp(-x)),
    "logit": lambda x: np.log(x) - np.log1p(-x),
    "rel_entr": lambda x, y: x * np.log(x / y),
}


@pytest.mark.parametrize("name", PLAIN)
def test_ufunc_features_against_a_plain_formula(name, dtype, rng):
    """Any overlap, step and `where`. All of the memory is compared, so a stray write shows."""
    ufunc = getattr(our_scipy, name)
    for _ in range(150):
        size = int(pick(rng, [6, 50, 200, 3000, 3000, 70_000]))
        memory = rng.uniform(0.1, 0.9, 3 * size + 20).astype(dtype)

        def draw_slice(size=size):
            start, step = pick(rng, [0, 0, 1, 7, size // 3, size]), pick(rng, [1, 1, 1, 2, -1])
            return (
                slice(start + size, start, -1)
                if step < 0
                else slice(start, start + size * step, step)
            )

        *inputs, out = (draw_slice() for _ in range(ufunc.nin + 1))
        where = pick(rng, [True, True, rng.random(size) < 0.7, rng.random(size) < 0.998])
        expected = memory.copy()
        np.copyto(
            expected[out], PLAIN[name](*(np.float64(memory[each]) for each in inputs)), where=where
        )
        ufunc(*(memory[each] for each in inputs), out=memory[out], where=where)
        np.testing.assert_allclose(
            memory, expected, 20 * np.finfo(dtype).eps, 4 * np.finfo(dtype).eps
        )


def test_ufunc_methods_casts_and_orders(rng):
    x = rng.uniform(0.4, 0.5, (3, 200))
    for call in [
        lambda m: m.rel_entr.outer(x[0], x[1]),
        lambda m: m.rel_entr.reduce(x[:2]),
        lambda m: m.rel_entr.accumulate(x[:2], axis=0),
        lambda m: m.rel_entr.reduceat(x[:2].ravel(), np.arange(0, 400, 2)),
        lambda m: m.rel_entr(x, x[:, :1], order="F"),
        lambda m: m.expit(x.astype(">f4"), dtype="f8"),
        lambda m: m.expit(x, signature="f->f"),
        lambda m: m.logit(np.ma.masked_greater(x, 0.45)).filled(0),
        lambda m: (m.expit.at(y := x[0].copy(), [0, 0, 5]), y)[1],
    ]:
        assert_same(call(our_scipy), call(special), float(np.finfo(call(special).dtype).eps))


def test_scipy_s_error_state_is_kept():
    with special.errstate(singular="raise", domain="raise"):
        for function in (special.logit, our_scipy.logit):
            with pytest.raises(special.SpecialFunctionError):
                function(np.zeros(1000))


def test_subnormal_probabilities():
    x = np.float32([0, -90])
    assert np.log(our_scipy.softmax(x)[1]) == pytest.approx(-90, rel=1e-6)
    assert np.log(our_scipy.expit(x.repeat(200))[-1]) == pytest.approx(-90, rel=1e-6)


def test_entropy():
    def draw(rng):
        shape = pick(rng, SHAPES)
        others = [
            None,
            numbers(rng, shape, 0),
            numbers(rng, shape, 0),
            numbers(rng, shape[-1:], 0),
            numbers(rng, (*shape[:1], 1), 0),
        ]
        options = maybe(
            rng,
            qk=others,
            base=[None, 2, 0.5, 10, 0, 1],
            axis=AXES,
            keepdims=[True, False],
            nan_policy=["propagate", "omit", "raise", "?"],
        )
        return [numbers(rng, shape, 0)], options

    differential(our_scipy.entropy, stats.entropy, draw)


ORDERS = [None, 2, 2, 1, 0, 3, 0.5, -1, -2, np.inf, -np.inf, "fro", "nuc"]


@pytest.mark.parametrize("name", ["norm", "vector_norm"])
def test_norms(name):
    if not hasattr(np.linalg, name):
        pytest.skip("this NumPy has none")

    def draw(rng):
        return [numbers(rng, low=-1, high=1)], maybe(
            rng, ord=ORDERS, axis=AXES, keepdims=[True, False]
        )

    with np.errstate(over="raise"):  # there ours is right and the original is not

        def comparable(rng):
            while outcome(getattr(np.linalg, name), *(call := draw(rng)))[0] is FloatingPointError:
                pass
            return call

        differential(getattr(our_numpy, name), getattr(np.linalg, name), comparable)


def test_ours_stays_closer_to_the_exact_value():
    assert our_numpy.norm(np.float32([3e25, 4e25])) == pytest.approx(5e25, rel=1e-6)
    assert our_scipy.log_softmax(np.float32([20, 0, -1]))[0] == pytest.approx(
        -2.819409661e-9, rel=1e-6
    )


def test_signatures():
    for ours, theirs in [
        (our_scipy, special),
        (our_scipy, stats),
        (our_numpy, np.linalg),
        (our_sklearn, metrics),
    ]:
        for name in set(ours.__all__) & set(dir(theirs)):
            if not isinstance(getattr(theirs, name), np.ufunc):
                found, expected = (
                    [
                        (p.name, p.kind, p.default)
                        for p in inspect.signature(getattr(m, name)).parameters.values()
                    ]
                    for m in (ours, theirs)
                )
                assert found == expected
