"""Seeded differential tests: each drop-in against its installed original."""

import inspect
import pickle
import warnings

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
special = pytest.importorskip("scipy.special")
stats = pytest.importorskip("scipy.stats")
metrics = pytest.importorskip("sklearn.metrics")

from fastloss.compat import numpy as our_numpy  # noqa: E402
from fastloss.compat import scipy as our_scipy  # noqa: E402
from fastloss.compat import sklearn as our_sklearn  # noqa: E402

ROUNDS = 1000
DTYPES = ["f8"] * 6 + ["f4"] * 5 + ["f2", "i8", "i4", "u1", "?", ">f8", "c16", "g"]
SHAPES = [(), (0,), (1,), (7,), (300,), (0, 3), (5, 1), (6, 4), (3, 130), (4, 3, 5)]
AXES = [None, None, 0, 0, -1, -1, 1, (0, 1), (-1, 0), (0,), (), 3, (0, 0), 1.5]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def maybe(rng, **choices):
    return {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.6}


def contain(rng, x):
    """The values in one of the containers that callers use."""
    kind = pick(rng, ["array"] * 8 + ["list", "list", "pandas", "pandas", "fortran", "masked"])
    if kind == "pandas" and x.ndim in (1, 2) and x.dtype.isnative:
        return (pd.Series if x.ndim == 1 else pd.DataFrame)(x, index=np.arange(len(x)) + 5)
    if kind == "masked" and x.dtype.kind == "f":
        return np.ma.masked_greater(x, 1)
    return x.tolist() if kind == "list" else np.array(x, order="F") if kind == "fortran" else x


def spoil(rng, x, share=0.25):
    if x.dtype.kind == "f" and x.size and rng.random() < share:
        x.flat[rng.integers(x.size, size=2)] = pick(rng, [0, 1, -1, np.inf, -np.inf, np.nan])
    return x


def numbers(rng, shape=None, low=-4, high=4, dtypes=DTYPES):
    shape = pick(rng, SHAPES) if shape is None else shape
    dtype = np.dtype(pick(rng, dtypes))
    x = rng.uniform(low, high, shape) if dtype.kind in "fc" else rng.integers(0, 4, shape)
    return contain(rng, spoil(rng, np.asarray(x).astype(dtype)))


def outcome(function, args, kwargs):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            return type(error), None
    return result, {warning.category for warning in caught}


def assert_same(ours, theirs, precision):
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, precision)
        return
    if isinstance(theirs, pd.Series | pd.DataFrame):
        assert ours.index.equals(theirs.index)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    # The originals' own rounding errors, some of them absolute, set this tolerance.
    np.testing.assert_allclose(ours, theirs, rtol=100 * precision, atol=20 * precision)


def compare_call(ours, theirs, args, kwargs):
    """Says whether the call had a result."""
    expected, expected_warnings = outcome(theirs, args, kwargs)
    found, found_warnings = outcome(ours, args, kwargs)
    if isinstance(expected, type) or isinstance(found, type):
        assert found is expected
        return False
    assert found_warnings == expected_warnings
    dtypes = [
        np.asarray(x).dtype for x in (*args, *kwargs.values(), expected) if hasattr(x, "shape")
    ]
    assert_same(
        found,
        expected,
        max(float(np.finfo(d).eps) for d in [np.dtype(float), *dtypes] if d.kind == "f"),
    )
    return True


def differential(ours, theirs, draw):
    rng, results = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        args, kwargs = draw(rng)
        try:
            results += compare_call(ours, theirs, args, kwargs)
        except AssertionError as error:
            with np.errstate(all="ignore"), np.printoptions(threshold=12):
                error.add_note(f"called with {args} {kwargs}")
            raise
    assert results > ROUNDS / 8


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


def test_scikit_learn_s_warning_keeps_its_text():
    with pytest.warns(UserWarning, match="values do not sum to one"):
        our_sklearn.log_loss([0, 1], [[0.5, 0.3], [0.2, 0.7]])


def test_subnormal_probabilities():
    x = np.float32([0, -90])
    assert np.log(our_scipy.softmax(x)[1]) == pytest.approx(-90, rel=1e-6)
    assert np.log(our_scipy.expit(x.repeat(200))[-1]) == pytest.approx(-90, rel=1e-6)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
def test_ranking_scores(name):
    def draw(rng):
        y, count, classes, options = classification(rng)
        options.pop("labels", None)
        scores = pick(
            rng,
            [
                rng.random(count),
                np.round(rng.random(count), 1),
                rng.integers(0, 3, count),
                rng.random(count).astype("f4"),
            ],
        )
        if rng.random() < 0.2:
            y = rng.integers(0, 2, (count, classes))
            scores = np.round(rng.random(y.shape), 1)
        if name == "roc_auc_score":
            options |= maybe(rng, max_fpr=[None, None, None, 0.5])
        else:
            options |= maybe(rng, pos_label=[1, 1, 0, "a", True])
        options |= maybe(rng, average=["macro", "macro", "micro", "weighted", None, "?"])
        return [y, contain(rng, spoil(rng, scores, 0.1))], options

    differential(getattr(our_sklearn, name), getattr(metrics, name), draw)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_columns_of_every_library_are_served(library, rng, monkeypatch):
    module, y, p = pytest.importorskip(library), rng.integers(0, 2, 99), rng.random(99)
    column = {
        "pandas": lambda x: pd.Series(x).convert_dtypes(),
        "polars": getattr(module, "Series", None),
        "pyarrow": getattr(module, "array", None),
    }[library]
    monkeypatch.setattr("fastloss.compat._shared.NOT_SERVED", ())  # nothing goes to the original
    for name in our_sklearn.__all__:
        expected = getattr(metrics, name)(y, p, sample_weight=p)
        found = getattr(our_sklearn, name)(column(y), column(p), sample_weight=column(p))
        assert found == pytest.approx(expected, rel=1e-12)
    words = np.array(["no", "yes"])[y]
    for name in ("log_loss", "roc_auc_score"):
        found = getattr(our_sklearn, name)(column(words.tolist()), column(p))
        assert found == pytest.approx(getattr(metrics, name)(words, p), rel=1e-12)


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


def classification(rng):
    count, classes = pick(rng, [1, 4, 40, 40, 300]), pick(rng, [2, 2, 3, 5])
    names = pick(
        rng,
        [
            np.arange(5),
            np.arange(5),
            np.arange(5) * 7 - 1,
            np.arange(5.0),
            np.arange(5) / 2,
            np.array(list("abcde")),
            np.array(list("vwxyz"), object),
        ],
    )[:classes]
    y = names[rng.integers(classes, size=count)]
    if classes == 2 and rng.random() < 0.2:
        y = y == names[0]
    if rng.random() < 0.1:
        y = y[:, None]
    weights = [
        None,
        rng.random(count),
        rng.integers(0, 3, count),
        rng.standard_normal(count),
        np.zeros(count),
        [1.0] * 7,
    ]
    options = maybe(
        rng, sample_weight=weights, labels=[None, names, names.tolist(), names[::-1], names[1:]]
    )
    return contain(rng, y), count, classes, options


def test_log_loss():
    def draw(rng):
        y, count, classes, options = classification(rng)
        probs = rng.dirichlet(np.ones(classes), count) * pick(rng, [1, 1, 1, 0.9])
        probs = pick(rng, [probs, probs, probs[:, 1], probs[:, :1], np.round(probs)]).astype(
            pick(rng, ["f8", "f8", "f4"])
        )
        return [y, contain(rng, spoil(rng, probs, 0.1))], options | maybe(
            rng, normalize=[True, False]
        )

    differential(our_sklearn.log_loss, metrics.log_loss, draw)


def test_hinge_loss():
    def draw(rng):
        y, count, classes, options = classification(rng)
        shape = pick(
            rng, [(count,), (count, classes)] + [(count,) if classes == 2 else (count, classes)] * 3
        )
        return [y, numbers(rng, shape, dtypes=["f8", "f8", "f4", "i8"])], options

    differential(our_sklearn.hinge_loss, metrics.hinge_loss, draw)


@pytest.mark.parametrize(
    "name", ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error"]
)
def test_regression(name):
    def draw(rng):
        shape = pick(rng, [(0,), (1,), (9,), (9, 1), (9, 3), (9, 3), (3001, 3), (2, 2, 2)])
        weights = [
            None,
            rng.random(shape[0]),
            rng.random(shape[0]).astype("f4"),
            np.arange(shape[0]) % 3,
            -np.ones(shape[0]),
        ]
        outputs = ["raw_values", "raw_values", "uniform_average", [1, 2, 3], [0, 0, 0], [1.0], "?"]
        other = pick(rng, [shape] * 5 + [shape[:1]])
        return [numbers(rng, shape), numbers(rng, other)], maybe(
            rng, sample_weight=weights, multioutput=outputs
        )

    differential(getattr(our_sklearn, name), getattr(metrics, name), draw)


@pytest.mark.parametrize("rare", [2, 9, -1, "z"])
def test_a_class_that_the_sampled_labels_miss(rare, rng):
    y = (np.arange(30000) % 3 > 0).astype(int).astype(type(rare))
    y[1] = rare
    for scores in (
        rng.dirichlet(np.ones(3), len(y)),
        rng.dirichlet(np.ones(2), len(y)),
        rng.random(len(y)),
    ):
        for name in ("log_loss", "hinge_loss"):
            found, expected = (
                outcome(getattr(module, name), (y, scores), {})[0]
                for module in (our_sklearn, metrics)
            )
            assert found is expected or found == pytest.approx(expected, rel=1e-12)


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


def test_scorers_in_cross_validation():
    from sklearn import datasets, linear_model, model_selection

    x, y = datasets.load_iris(return_X_y=True)
    for name, model, method in [
        ("log_loss", linear_model.LogisticRegression(max_iter=500), "predict_proba"),
        ("hinge_loss", linear_model.RidgeClassifier(), "decision_function"),
        ("mean_squared_error", linear_model.Ridge(), "predict"),
    ]:
        scorers = [
            metrics.make_scorer(getattr(m, name), greater_is_better=False, response_method=method)
            for m in (our_sklearn, metrics)
        ]
        found, expected = (
            model_selection.cross_val_score(
                model, x, y, scoring=pickle.loads(pickle.dumps(s)), error_score="raise"
            )
            for s in scorers
        )
        np.testing.assert_allclose(found, expected, rtol=1e-12)
