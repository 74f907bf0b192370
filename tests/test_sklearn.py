"""The stand-in for sklearn.metrics against the installed original."""

import pickle

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
metrics = pytest.importorskip("sklearn.metrics")

from differential import compare_call, contain, differential, maybe, numbers, outcome, pick, spoil  # noqa: E402

from fastloss.compat import sklearn as our_sklearn  # noqa: E402

AVERAGED = [
    "precision_score",
    "recall_score",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "precision_recall_fscore_support",
]
OF_LABELS = [
    *AVERAGED,
    "accuracy_score",
    "balanced_accuracy_score",
    "classification_report",
    "confusion_matrix",
    "matthews_corrcoef",
    "cohen_kappa_score",
]
REGRESSION = [
    "mean_absolute_error",
    "mean_squared_error",
    "root_mean_squared_error",
    "r2_score",
    "mean_pinball_loss",
]


@pytest.fixture
def served(monkeypatch):
    """Compares a call, which must not go to the original as it is."""
    monkeypatch.setattr("fastloss.compat._shared.NOT_SERVED", ())

    def compare(name, *args, **options):
        assert compare_call(getattr(our_sklearn, name), getattr(metrics, name), args, options)

    return compare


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


@pytest.mark.parametrize("name", REGRESSION)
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
        options = maybe(rng, sample_weight=weights, multioutput=[*outputs, "variance_weighted"])
        if name == "mean_pinball_loss":
            options |= maybe(rng, alpha=[0, 0.1, 0.9, 1, 2])
        return [numbers(rng, shape), numbers(rng, other)], options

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


def test_scikit_learn_s_warning_keeps_its_text():
    with pytest.warns(UserWarning, match="values do not sum to one"):
        our_sklearn.log_loss([0, 1], [[0.5, 0.3], [0.2, 0.7]])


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
    for name in [*REGRESSION, "log_loss", "hinge_loss", "roc_auc_score", "average_precision_score"]:
        expected = getattr(metrics, name)(y, p, sample_weight=p)
        found = getattr(our_sklearn, name)(column(y), column(p), sample_weight=column(p))
        assert found == pytest.approx(expected, rel=1e-12)
    words = np.array(["no", "yes"])[y]
    for name in ("log_loss", "roc_auc_score"):
        found = getattr(our_sklearn, name)(column(words.tolist()), column(p))
        assert found == pytest.approx(getattr(metrics, name)(words, p), rel=1e-12)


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


@pytest.mark.parametrize("name", OF_LABELS)
def test_predicted_labels(name, monkeypatch):
    monkeypatch.setattr("fastloss.compat.sklearn._predictions.MIN_SAMPLES", 1)

    def draw(rng):
        y, count, classes, options = classification(rng)
        pred = contain(rng, np.asarray(y)[rng.integers(count, size=count)])
        if rng.random() < 0.25:
            y, pred = (contain(rng, (rng.random((count, classes)) < 0.3) * 1) for _ in range(2))
            options |= maybe(rng, labels=[None, None, [1, 0]])
        if name in ("accuracy_score", "balanced_accuracy_score", "matthews_corrcoef"):
            options.pop("labels", None)
        if name in AVERAGED:
            averages = ["binary", None, "micro", "macro", "weighted", "samples"]
            options |= {"average": pick(rng, averages)} | maybe(rng, pos_label=[1, 1, 0, "a"])
        if name in (*AVERAGED, "classification_report"):
            options |= maybe(rng, zero_division=["warn", 1, np.nan])
        own = {
            "accuracy_score": maybe(rng, normalize=[True, False]),
            "balanced_accuracy_score": maybe(rng, adjusted=[True, False]),
            "classification_report": maybe(rng, output_dict=[True, False], digits=[1, 9]),
            "cohen_kappa_score": maybe(rng, weights=[None, "linear", "quadratic"]),
            "confusion_matrix": maybe(rng, normalize=[None, "true", "all"]),
            "fbeta_score": {"beta": 2},
        }
        return [y, pred], options | own.get(name, {})

    differential(getattr(our_sklearn, name), getattr(metrics, name), draw, rounds=150)


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve", "brier_score_loss"])
def test_curves_and_binary_brier_scores(name):
    def draw(rng):
        y, count, _, options = classification(rng)
        options.pop("labels", None)
        scores = rng.random(count)
        scores = pick(rng, [scores, scores.round(1), scores.astype("f4"), (scores * 2).astype(int)])
        options |= maybe(rng, pos_label=[None, 1, 0, 6, "a", "v", True])
        if rng.random() < 0.2:
            options["sample_weight"] = np.full(count, 0.1)
        if name != "brier_score_loss":
            options |= maybe(rng, drop_intermediate=[True, False])
        return [y, contain(rng, spoil(rng, scores, 0.1))], options

    differential(getattr(our_sklearn, name), getattr(metrics, name), draw, rounds=600)


@pytest.mark.parametrize(
    "name", ["roc_auc_score", "average_precision_score", "top_k_accuracy_score", "brier_score_loss"]
)
def test_rows_of_probabilities(name):
    def draw(rng):
        y, count, classes, options = classification(rng)
        votes = rng.multinomial(8, np.ones(classes) / classes, count) / 8
        probs = pick(
            rng, [votes, votes.astype("f4"), rng.dirichlet(np.ones(classes), count), votes / 2]
        )
        averages = maybe(rng, average=["macro", "micro", "weighted", None])
        if name == "average_precision_score":
            options.pop("labels", None)
        own = {
            "roc_auc_score": averages | {"multi_class": pick(rng, ["ovr"] * 5 + ["ovo", "raise"])},
            "average_precision_score": averages,
            "top_k_accuracy_score": maybe(rng, k=[1, 2, 3], normalize=[True, False]),
            "brier_score_loss": maybe(rng, scale_by_half=["auto", True, False]),
        }
        return [y, contain(rng, spoil(rng, probs, 0.1))], options | own[name]

    differential(getattr(our_sklearn, name), getattr(metrics, name), draw, rounds=400)


def spellings_of_labels():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    words = np.array(["no", "yes", "maybe"])
    return {
        "integers": lambda y: y,
        "negative": lambda y: 2 * y - 1,
        "bytes": lambda y: y.astype(np.uint8),
        "big-endian": lambda y: y.astype(">i4"),
        "floats": lambda y: y.astype(float),
        "list": lambda y: y.tolist(),
        "text": lambda y: words[y],
        "objects": lambda y: words[y].astype(object),
        "pandas": lambda y: pd.Series(y, index=y[::-1]),
        "pandas nullable": lambda y: pd.Series(y, dtype="Int64"),
        "pandas text": lambda y: pd.Series(words[y]),
        "pandas categories": lambda y: pd.Series(pd.Categorical(words[y], ["x", *words])),
        "polars": polars.Series,
        "polars text": lambda y: polars.Series(words[y]),
        "polars categories": lambda y: polars.Series(words[y]).cast(polars.Categorical),
        "arrow": arrow.array,
    }


@pytest.mark.parametrize("spelling", spellings_of_labels())
def test_ordinary_labels_are_served(spelling, served, rng):
    spell = spellings_of_labels()[spelling]
    y, pred = rng.integers(0, 3, (2, 1200))
    probs, weights = rng.dirichlet(np.ones(3), len(y)), rng.random(len(y))
    positive = np.asarray(spell(np.array([1]))).tolist()[0]
    for name in OF_LABELS:
        options = {"average": None} if name in AVERAGED else {}
        served(name, spell(y), spell(pred), **options, **({"beta": 2} if "beta" in name else {}))
    served("f1_score", spell(y % 2), spell(pred % 2), pos_label=positive, sample_weight=weights)
    for name in (
        "roc_curve",
        "precision_recall_curve",
        "brier_score_loss",
        "average_precision_score",
    ):
        served(name, spell(y % 2), probs[:, 0], pos_label=positive, sample_weight=weights)
    for name in ("average_precision_score", "top_k_accuracy_score", "brier_score_loss"):
        served(name, spell(y), probs)
    served("roc_auc_score", spell(y), probs, multi_class="ovr")


@pytest.mark.parametrize("is_weighted", [False, True])
def test_indicator_matrices_are_served_with_labels_that_never_occur(is_weighted, served, rng):
    y, scores = rng.random((1200, 5)) < 0.2, rng.random((1200, 5))
    y[:, 3] = False
    pred, weights = (
        (scores > 0.7) * 1,
        {"sample_weight": rng.integers(0, 3, 1200)} if is_weighted else {},
    )
    served("accuracy_score", y, pred, **weights)
    served("classification_report", pd.DataFrame(y), pred, **weights)
    for average in (None, "micro", "macro", "weighted"):
        served("precision_recall_fscore_support", y, pred, average=average, **weights)
        served("roc_auc_score", y, scores, average=average, **weights)
        served("average_precision_score", y, scores, average=average, **weights)
    served("jaccard_score", y, pred, average="samples", **weights)
    probs = scores / scores.sum(1, keepdims=True)
    served("roc_auc_score", y.argmax(1), probs, multi_class="ovr", labels=np.arange(5), **weights)


def test_many_classes_and_sorted_labels_are_served(served, rng):
    y = np.sort(rng.integers(0, 3000, 20_000))
    served("f1_score", y, np.where(rng.random(len(y)) < 0.8, y, y[::-1] + 9000), average="macro")


def test_other_names_are_the_originals():
    from fastloss.compat.sklearn import make_scorer

    assert make_scorer is metrics.make_scorer
    assert set(dir(our_sklearn)) >= set(metrics.__all__)
    assert not hasattr(our_sklearn, "no_such_score")
    for name in our_sklearn.__all__:
        assert pickle.loads(pickle.dumps(getattr(our_sklearn, name))) is getattr(our_sklearn, name)


def test_a_grid_search_in_two_processes(rng):
    from sklearn import linear_model, model_selection

    x = rng.standard_normal((4000, 3))
    y = np.where(x[:, 0] + rng.standard_normal(len(x)) > 1, "fraud", "honest")

    def search(module):
        scoring = {
            "f1": module.make_scorer(module.f1_score, pos_label="fraud"),
            "ap": module.make_scorer(
                module.average_precision_score, response_method="predict_proba", pos_label="fraud"
            ),
        }
        model, grid = linear_model.LogisticRegression(), {"alpha": [1, 1e3]}
        found = model_selection.GridSearchCV(
            model, grid, scoring=scoring, refit=False, cv=2, n_jobs=2, error_score="raise"
        ).fit(x, y)
        return [found.cv_results_[f"mean_test_{name}"] for name in scoring]

    np.testing.assert_allclose(search(our_sklearn), search(metrics), rtol=1e-12)
