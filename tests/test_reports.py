"""The reports against scikit-learn, with ties, weights and groups."""

import json
import pickle

import numpy as np
import pytest
from cases import assert_close
from test_evaluation import assert_same_report, clustered_stderr

import fastloss as fl
from fastloss.evaluation.summaries import ranking

metrics = pytest.importorskip("sklearn.metrics")
pd = pytest.importorskip("pandas")
COUNT = 3000


@pytest.fixture(params=["plain", "weighted"])
def weights(request, rng):
    return None if request.param == "plain" else rng.random(COUNT) * (rng.random(COUNT) < 0.9)


@pytest.fixture
def groups(rng):
    return np.array(["fr", "de", "no"])[rng.integers(0, 3, COUNT)]


def each_group(result, groups, weights):
    """The whole and then each group: its result, its samples and their weights."""
    assert list(result.by_group) == sorted(set(groups))
    for name, own in [(None, result), *result.by_group.items()]:
        rows = (groups == name if name else np.ones(COUNT, bool)) & (
            True if weights is None else weights > 0
        )
        assert own.count == rows.sum()
        yield own, rows, None if weights is None else weights[rows]


def assert_figures(result, relative, **expected):
    for name, value in expected.items():
        assert getattr(result, name) == pytest.approx(value, rel=relative, abs=0), name


def stderr(values, weights):
    weights = np.ones(len(values)) if weights is None else weights
    residuals = weights * (values - np.average(values, weights=weights))
    return np.sqrt((residuals**2).sum() * len(values) / (len(values) - 1)) / weights.sum()


def clicks(rng, count=COUNT):
    logits = np.round(1.5 * rng.standard_normal(count) - 1, 1)  # with many ties
    return logits, (rng.random(count) < fl.sigmoid(0.8 * logits)).astype(int)


@pytest.mark.parametrize("kind", ["logits", "probs"])
def test_binary(kind, weights, groups, isa, dtype, rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 700)
    logits, y = clicks(rng)
    given = [(z if kind == "logits" else fl.sigmoid(z)).astype(dtype) for z in (logits, logits / 2)]
    probs, old = (fl.sigmoid(np.float64(z)) if kind == "logits" else np.float64(z) for z in given)
    result = fl.evaluate_binary(
        given[0],
        y,
        kind=kind,
        threshold=0.3,
        baseline=given[1],
        sample_weight=weights,
        groups=groups,
        bins=7,
    )
    relative = 2e-6 if dtype == np.float32 else 1e-12
    for own, rows, w in each_group(result, groups, weights):
        t, p, by = y[rows], probs[rows], {"sample_weight": w}
        losses, old_losses = (-np.log(np.where(t, q, 1 - q)) for q in (p, old[rows]))
        rate, bins = np.average(t, weights=w), np.searchsorted(np.linspace(0, 1, 8)[1:-1], p)
        assert_figures(
            own,
            1e-12,
            auc=metrics.roc_auc_score(t, p, **by),
            average_precision=metrics.average_precision_score(t, p, **by),
            accuracy=metrics.accuracy_score(t, p > 0.3, **by),
            precision=metrics.precision_score(t, p > 0.3, **by),
            recall=metrics.recall_score(t, p > 0.3, **by),
            f1=metrics.f1_score(t, p > 0.3, **by),
            mean_target=rate,
        )
        gaps = np.bincount(bins, (t - p) * (1 if w is None else w))
        assert_figures(
            own,
            relative,
            loss=metrics.log_loss(t, p, **by),
            loss_stderr=stderr(losses, w),
            normalized_loss=metrics.log_loss(t, p, **by) / metrics.log_loss(t, 0 * p + rate, **by),
            brier=metrics.brier_score_loss(t, p, **by),
            mean_prediction=np.average(p, weights=w),
            ece=np.abs(gaps).sum() / (len(t) if w is None else w.sum()),
            loss_difference_stderr=stderr(losses - old_losses, w),
        )
        difference = np.average(losses - old_losses, weights=w)  # relative to the operands
        assert_close(own.loss_difference, difference, 0, relative * own.loss)
        np.testing.assert_array_equal(own.reliability.count, np.bincount(bins, minlength=7))


@pytest.mark.parametrize("binning", ["uniform", "quantile"])
@pytest.mark.parametrize("ties", [False, True])
def test_binary_reliability(binning, ties, rng):
    from sklearn.calibration import calibration_curve

    logits, y = clicks(rng)
    logits += (not ties) * 0.01 * rng.random(COUNT)
    expected = calibration_curve(y, fl.sigmoid(logits), n_bins=9, strategy=binning)
    for pred, kind in [(logits, "logits"), (fl.sigmoid(logits), "probs")]:
        bins = fl.evaluate_binary(pred, y, kind=kind, bins=9, binning=binning).reliability
        assert_close(np.array([bins.accuracy, bins.confidence])[:, bins.count > 0], expected, 1e-11)
        assert bins.to_frame()["count"].sum() == COUNT
    if binning == "quantile":
        assert_close(bins.edges, np.quantile(pred, np.linspace(0, 1, 10)), 1e-12)


def test_binary_edges():
    assert fl.evaluate_binary(np.float32([30, 40, 50]), [0, 1, 1]).auc == 1  # all sigmoids are 1
    assert_close(fl.evaluate_binary(np.float32([30, -30]), [1, 0]).brier, np.exp(-60), 1e-5)
    one_class = fl.evaluate_binary([2.0, 3.0], [1, 1])
    assert np.isnan([one_class.auc, one_class.normalized_loss]).all()
    assert fl.evaluate_binary([[2.0], [9.0], [-3.0]], [1, -100, 0]).count == 2
    assert fl.evaluate_binary([0.0, 1.0], [1, 1], kind="probs").loss == np.inf
    for call, message in [
        (lambda: fl.evaluate_binary([0.2, 0.9], [0, 1]), "pred looks like probabilities"),
        (lambda: fl.evaluate_binary([2, -9], [0, 1], baseline=[0, 1]), "baseline looks like"),
        (lambda: fl.evaluate_binary([0.2, 1.5], [0, 1], kind="probs"), r"pred\[1\] is 1.5"),
        (lambda: fl.evaluate_binary([2, 9], [1, 2]), r"target\[1\] is 2; expected 0 or 1"),
        (lambda: fl.evaluate_binary([2, 9], [1, 0], sample_weight=[1, -1]), r"sample_weight\[1\]"),
        (lambda: fl.evaluate_binary([2, 9], [1, 0, 1]), r"\(2,\) and target has shape \(3,\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_multi_label_model(rng):
    logits, y = (x.reshape(-1, 5) for x in clicks(rng))
    result = fl.evaluate_binary(logits, y, groups=np.arange(5)[None])
    assert_close(
        result.to_frame()["auc"].to_numpy(), metrics.roc_auc_score(y, logits, average=None), 1e-12
    )
    losses = fl.reference.binary_cross_entropy_with_logits(logits, y, reduction="none")
    assert_close(result.loss_stderr, clustered_stderr(losses, losses > 0), 1e-12)
    assert_close(result.by_group[3].loss_stderr, stderr(losses[:, 3], None), 1e-12)


@pytest.mark.parametrize("order", ["random", "rising", "falling"])
@pytest.mark.parametrize("rate", [0.5, 0.002])
def test_thinned_scores_keep_their_bound(order, rate, rng, monkeypatch):
    """With every limit 256 times as coarse, so that the bound is 256e-6."""
    for name in ("MAX_SCORES", "KEPT_SCORES"):
        monkeypatch.setattr(ranking, name, getattr(ranking, name) // 256)
    y = rng.random(300_000) < rate
    scores, weights = rng.standard_normal(len(y)) + 2 * y, rng.exponential(size=len(y))
    places = {
        "random": np.arange(len(y)),
        "rising": scores.argsort(),
        "falling": scores.argsort()[::-1],
    }[order]
    for w in (None, weights):
        halves = fl.BinaryEvaluation(), fl.BinaryEvaluation()
        for i, part in enumerate(np.array_split(places, 30)):
            halves[i % 2].update(
                scores[part], y[part], kind="logits", sample_weight=None if w is None else w[part]
            )
        result = halves[0].merge(halves[1]).result()
        assert abs(result.auc - metrics.roc_auc_score(y, scores, sample_weight=w)) < 256e-6
        expected = metrics.average_precision_score(y, scores, sample_weight=w)
        assert abs(result.average_precision - expected) < 256e-6
        assert len(pickle.dumps(halves[0])) < 1e6


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.3, 1e-4])
def test_beyond_the_exact_size(rate, rng):
    y = rng.random(12_000_000) < rate
    scores = rng.standard_normal(len(y), np.float32) + 2 * y.astype(np.float32)
    result = fl.evaluate_binary(scores, y)
    assert abs(result.auc - metrics.roc_auc_score(y, scores)) < 1e-6
    assert abs(result.average_precision - metrics.average_precision_score(y, scores)) < 1e-6


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression(offset, weights, groups, rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 700)
    y = offset + rng.standard_normal(COUNT)
    pred, old = y + 0.1 + rng.standard_normal((2, COUNT)) * [[0.3], [0.5]]
    result = fl.evaluate_regression(pred, y, baseline=old, sample_weight=weights, groups=groups)
    for own, rows, w in each_group(result, groups, weights):
        t, p, by = y[rows] - offset, pred[rows] - offset, {"sample_weight": w}
        differences = (p - t) ** 2 - (old - y)[rows] ** 2
        assert_figures(
            own,
            1e-11,
            mae=metrics.mean_absolute_error(t, p, **by),
            mse=metrics.mean_squared_error(t, p, **by),
            mse_stderr=stderr((p - t) ** 2, w),
            rmse=metrics.root_mean_squared_error(t, p, **by),
            bias=np.average(p - t, weights=w),
            max_error=metrics.max_error(t, p),
            r2=metrics.r2_score(t, p, **by),
            loss_difference=np.average(differences, weights=w),
            loss_difference_stderr=stderr(differences, w),
        )


def test_regression_edges():
    constant = np.full(7, 0.1)
    assert [fl.evaluate_regression(constant + error, constant).r2 for error in (0, 1)] == [1, 0]
    assert fl.evaluate_regression(np.uint8([[3], [9]]), np.uint8([5, 9])).bias == -1


@pytest.mark.parametrize("spelling", ["indices", "names", "column", "one-hot"])
def test_classes(spelling, weights, groups, isa, rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 700)
    names, y = np.array(list("fcebda")), rng.integers(0, 4, COUNT)
    x = np.round(rng.standard_normal((COUNT, 6)) + np.eye(6)[y], 1)
    x[:, 5] = -9  # one class is only predicted, and one never occurs
    target = {
        "indices": y,
        "names": names[y].tolist(),
        "column": y[:, None],
        "one-hot": np.eye(6)[y],
    }[spelling]
    classes = names if spelling == "names" else None
    result = fl.evaluate(
        x, target, classes=classes, confusion=True, sample_weight=weights, groups=groups
    )
    for own, rows, w in each_group(result, groups, weights):
        t, p, by = y[rows], x[rows].argmax(1), {"sample_weight": w, "zero_division": 0}
        losses = fl.reference.cross_entropy(x[rows], t, reduction="none")
        assert_figures(
            own,
            1e-12,
            loss=np.average(losses, weights=w),
            loss_stderr=stderr(losses, w),
            accuracy=metrics.accuracy_score(t, p, sample_weight=w),
            macro_f1=metrics.f1_score(t, p, average="macro", **by),
            mean_iou=metrics.jaccard_score(t, p, average="macro", **by),
        )
        expected = metrics.precision_recall_fscore_support(t, p, labels=range(6), **by)
        found = own.per_class.to_frame()[["precision", "recall", "f1", "support"]].to_numpy().T
        assert_close(found, np.array(expected), 1e-12)
        expected = metrics.confusion_matrix(t, p, labels=range(6), sample_weight=w)
        assert_close(own.confusion, expected, 1e-12)
        assert own.confusion.dtype == expected.dtype
    assert list(result.to_frame().index) == ["de", "fr", "no"]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["by_group"]["de"]["count"]


def test_a_confidence_on_an_edge_and_an_impossible_class(isa, dtype):
    for bins in range(1, 61):
        x = np.where(np.arange(60) < np.arange(1, 61)[:, None], 0, -np.inf).astype(dtype)
        found = fl.evaluate(x, np.zeros(60), bins=bins).reliability.count
        np.testing.assert_array_equal(
            found, np.bincount((bins - 1) // np.arange(1, 61), minlength=bins)
        )
    x = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 0, -np.inf]], dtype)
    assert_close(fl.evaluate(x, [0, 1], bins=10).ece, 0.525, 1e-6)
    assert fl.evaluate(dtype([[-np.inf] * 7 + [0]]), [2], top_k=(5, 99)).top_k_accuracy == {
        5: 0,
        99: 0,
    }
    assert fl.evaluate(dtype([[0, 0, 1]]), [0], kind="probs").top_k_accuracy[5] == 0
    tenths = fl.evaluate_binary(
        (np.arange(1, 11) / 10).astype(dtype), [1] * 10, kind="probs", bins=10
    )
    assert tenths.reliability.count.tolist() == [1] * 10


def accumulators_and_inputs(rng):
    x = 2 * rng.standard_normal((60, 8, 3))
    return [
        (fl.Evaluation, x, rng.integers(0, 3, (60, 8))),
        (fl.BinaryEvaluation, x[..., 0], x[..., 0] + x[..., 1] > 0),
        (fl.RegressionEvaluation, x[..., 0], x[..., 1]),
    ]


def test_any_batches_and_merge_order(rng):
    groups, weights = (
        np.arange(60)[:, None] // 13 * 1000 + rng.integers(0, 2, (60, 8)),
        rng.random(60),
    )
    for kind, pred, target in accumulators_and_inputs(rng):
        whole, parts = kind(), [kind() for _ in range(3)]
        whole.update(pred, target, groups=groups, sample_weight=weights)
        for i, rows in enumerate(np.split(np.arange(60), [1, 1, 20, 33, 50])):
            parts[i % 3].update(
                pred[rows], target[rows], groups=groups[rows], sample_weight=weights[rows]
            )
        merged = parts[2].merge(pickle.loads(pickle.dumps(parts[0]))).merge(parts[1])
        assert_same_report(merged.result(), whole.result())

        before = merged.result()
        with pytest.raises(ValueError, match="groups was given for some batches only"):
            merged.update(pred, target)
        with pytest.raises(ValueError, match=r"cluster\[59, 0\] is null"):
            merged.update(pred, target, groups=groups, cluster=["a"] * 59 + [None])
        assert merged.result() == before
        merged.reset()
        with pytest.warns(RuntimeWarning, match="no samples"):
            assert merged.result().to_frame()["count"].tolist() == [0]


def test_sequences_that_span_parts_are_one_draw_in_each_group(rng, small_parts):
    pred, target = rng.standard_normal((2, 9, 150))
    for groups in (rng.integers(0, 2, (9, 150)), rng.integers(0, 40, (9, 150))):
        result, squares = fl.evaluate_regression(pred, target, groups=groups), (pred - target) ** 2
        assert_close(result.mse_stderr, clustered_stderr(squares, groups >= 0), 1e-12)
        expected = clustered_stderr(squares * (groups == 1), groups == 1)
        assert_close(result.by_group[1].mse_stderr, expected, 1e-12)


def test_undefined_samples_are_counted_and_placed(rng):
    for kind, pred, target in accumulators_and_inputs(rng):
        pred, accumulator = pred.copy(), kind()
        pred[[2, 45, 50], [0, 3, 1]] = np.nan
        for rows in (slice(30), slice(30, 60)):
            accumulator.update(
                pred[rows],
                target[rows],
                mask=np.arange(60)[rows] != 2,
                groups=np.arange(60)[rows] > 47,
            )
        result = accumulator.result()
        assert (result.undefined, result.first_undefined) == (2, (45, 3))
        assert result.by_group[True].first_undefined == (50, 1)
        assert "2, the first at [45, 3]" in str(result)
    assert fl.compare([[np.nan, 0]], [[0, 0]]).undefined == fl.score([np.nan, 0], 0).undefined == 1


def test_limits(rng):
    with pytest.raises(ValueError, match="more than 100,000 distinct"):
        fl.evaluate_regression(np.zeros(200_000), np.zeros(200_000), groups=rng.random(200_000))
    with pytest.raises(ValueError, match="confusion matrix of 5,000 classes"):
        fl.evaluate(np.zeros((1, 5000)), [0], confusion=True)
    with pytest.raises(ValueError, match="over 5,000 groups; the limit is"):
        fl.evaluate(np.zeros((5000, 2)), np.zeros(5000), groups=np.arange(5000), bins=10_000)


def test_same_bits_on_any_thread_count(rng, set_threads):
    logits, y = clicks(rng, 300_000)
    found = []
    for threads in (1, 2, 3):
        set_threads(threads)
        found.append(
            fl.evaluate_binary(logits, y, sample_weight=logits**2, groups=np.arange(len(y)) % 3)
        )
    assert found[0] == found[1] == found[2]


def spellings_of(table):
    """A function from one name or several to those columns, for each library and kind of type."""
    yield lambda names: table[names]
    yield lambda names: table.convert_dtypes()[names]
    yield lambda names: table.astype({"animal": "category", "farm": "category", "bit": "category"})[
        names
    ]
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    whole = arrow.Table.from_pandas(table.convert_dtypes())
    whole = arrow.concat_tables([whole[:2], whole[2:]])
    yield lambda names: whole.to_pandas(types_mapper=pd.ArrowDtype)[names]
    yield lambda names: whole.select(names) if isinstance(names, list) else whole[names]
    yield lambda names: polars.from_arrow(whole)[names]
    yield lambda names: polars.from_arrow(whole).cast({"animal": polars.Categorical})[names]


def test_pandas_polars_and_arrow():
    cat, dog, animals = (
        [0.75, 0.5, 0.25, None, 0.125],
        [0.25, 0.5, 0.75, 0.5, 0.875],
        ["cat", "dog", "dog", None, "cat"],
    )
    table = pd.DataFrame(
        {
            "cat": cat,
            "dog": dog,
            "animal": animals,
            "bit": [0, 1, 1, 0, 0],
            "farm": ["b", "a", "b", None, "a"],
            "kept": [True, True, True, False, True],
        }
    )
    kept = table.dropna()
    expected = [
        fl.evaluate(
            kept[["cat", "dog"]].to_numpy(),
            kept["animal"].tolist(),
            classes=["cat", "dog"],
            kind="probs",
            groups=list("baba"),
        ),
        fl.evaluate_binary(np.array(kept["cat"]), [0, 1, 1, 0], kind="probs"),
    ]
    for i, column in enumerate(spellings_of(table)):
        options = {"kind": "probs", "mask": column("kept")}
        found = [
            fl.evaluate(
                column(["cat", "dog"]),
                column("animal"),
                classes=["cat", "dog"],
                groups=column("farm"),
                **options,
            ),
            fl.evaluate_binary(column("cat"), column("bit"), **options),
        ]
        for pair in zip(found, expected, strict=True):
            assert_same_report(*pair)
        with pytest.raises(ValueError, match=r"target\[3\] is null"):
            fl.evaluate(np.zeros((5, 2)), column("animal"), classes=["cat", "dog"])
        with pytest.raises(
            ValueError, match=r"target\[1\] is 'dog'; expected one of the classes 'cat', 'cow'"
        ):
            fl.evaluate(np.zeros((5, 2)), column("animal"), classes=["cat", "cow"])
        if i not in (0, 2):  # NumPy's floats have NaN, but no null
            with pytest.raises(ValueError, match=r"logits\[3, 0\] is null"):
                fl.evaluate(column(["cat", "dog"]), column("bit"), kind="probs")


def test_a_column_of_lists():
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    rows = [[2.0, 0.0], [1.0, -1.0]]
    for column in (arrow.array(rows), polars.Series(rows), polars.Series(np.array(rows))):
        assert fl.evaluate(column, [0, 1]) == fl.evaluate(rows, [0, 1])
    with pytest.raises(ValueError, match="row 1 holds 3 values"):
        fl.evaluate(arrow.array([[1, 2], [1, 2, 3], [1]]), [0, 1, 0])


@pytest.mark.parametrize("order", [1, -1])
def test_small_batches_may_differ_in_their_classes(order):
    evaluation, batches = fl.Evaluation(), [([[2.0, 0, 0]], [0]), ([[0.0, 0, 0, 0, 2]], [4])]
    for logits, target in batches[::order]:
        evaluation.update(logits, target)
    assert evaluation.result().per_class.support.tolist() == [1, 0, 0, 0, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_one_weighted_batch_makes_the_report_weighted(order):
    evaluation = fl.Evaluation()
    for weights in ([0.25, 0.5], None)[::order]:
        evaluation.update([[2.0, 0], [0, 2]], [0, 1], sample_weight=weights)
    assert evaluation.result().per_class.support.tolist() == [1.25, 1.5]


@pytest.mark.parametrize("order", [1, -1])
def test_one_batch_of_sequences_takes_away_the_intervals_of_bins(order, rng):
    evaluation = fl.Evaluation()
    for shape in [(40, 5), (200,)][::order]:
        evaluation.update(rng.standard_normal((*shape, 3)), rng.integers(0, 3, shape))
    assert np.isnan(evaluation.result().reliability.accuracy_low).all()
