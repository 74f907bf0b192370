"""Intervals, curves and thresholds."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from cases import assert_close
from test_evaluation import assert_same_report

import fastloss as fl
from fastloss.evaluation.summaries import drawn_scores, ranking

stats = pytest.importorskip("scipy.stats")
metrics = pytest.importorskip("sklearn.metrics")
SIMULATION = runpy.run_path(str(Path(__file__).parent.parent / "tools/coverage_of_intervals.py"))


def scores_and_labels(rng, count, rate=0.3):
    y = rng.random(count) < rate
    return rng.standard_normal(count) + 1.2 * y - 1, y


@pytest.mark.parametrize(
    "scene", ["binary, clusters of 8", "binary, sorted rows", "regression, weighted"]
)
def test_coverage(scene):
    """With 200 trials, one figure's share varies by 1.5%."""
    shares, missing = np.transpose([*SIMULATION["coverage"](scene, 200, 400_000).values()])
    assert 0.93 <= np.median(shares) <= 0.97
    assert shares.min() >= 0.89
    assert missing.max() <= 0.1


def placements(scores, y):
    ranks = stats.rankdata(scores)
    of_positives = (ranks[y] - stats.rankdata(scores[y])) / (~y).sum()
    return of_positives, (ranks[~y] - stats.rankdata(scores[~y])) / y.sum()


@pytest.mark.parametrize("is_thinned", [False, True])
@pytest.mark.parametrize("order", ["random", "rising"])
def test_the_error_of_the_auc_is_delongs(is_thinned, order, rng, monkeypatch):
    if is_thinned:
        monkeypatch.setattr(ranking, "MAX_SCORES", 1 << 15)
        monkeypatch.setattr(ranking, "KEPT_SCORES", 1 << 13)
        monkeypatch.setattr(drawn_scores, "MAX_SCORES", 1 << 17)
        monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 1 << 14)
    scores, y = scores_and_labels(rng, 400_000, 0.1)
    if order == "rising":
        scores, y = np.sort(scores), y[scores.argsort()]
    old = scores + 0.3 * rng.standard_normal(len(y))
    result = fl.evaluate_binary(scores, y, baseline=old, kind="scores", intervals=True)
    own, theirs = placements(scores, y), placements(old, y)
    assert_close(result.interval("auc").stderr, np.hypot(*map(stats.sem, own)), 0.1)
    paired = np.hypot(*(stats.sem(a - b) for a, b in zip(own, theirs, strict=True)))
    assert_close(result.difference("auc").stderr, paired, 0.1)


def test_the_interval_of_a_mean_is_students(rng):
    errors = rng.choice([-1.0, 1.0], 30) + rng.uniform(0, 0.1, 30)
    result = fl.evaluate_regression(errors, np.zeros(30), intervals=True)
    for level in (0.5, 0.95, 0.999):
        expected = stats.t.interval(level, 29, errors.mean(), stats.sem(errors))
        assert_close(
            result.interval("bias", level), [errors.mean(), *expected, stats.sem(errors)], 1e-5
        )


def test_intervals_stay_within_the_bounds_of_their_figure(rng):
    scores, y = scores_and_labels(rng, 300)
    result = fl.evaluate_binary(scores, y, intervals=True)
    for name, scale in {"auc": fl.logit, "loss": np.log, "mcc": np.arctanh}.items():
        value, low, high, stderr = result.interval(name)
        assert_close(scale(high) - scale(value), scale(value) - scale(low), 1e-9)
        assert_close(high - low, 2 * 1.97 * stderr, 0.03)
    value, low, high, _ = fl.evaluate_regression(scores, y, intervals=True).interval("r2")
    assert_close((1 - low) * (1 - high), (1 - value) ** 2, 1e-9)


def test_no_interval_rather_than_a_wrong_one(rng):
    scores, y = scores_and_labels(rng, 1000)
    result = fl.evaluate_binary(scores, y, baseline=scores, intervals=True)
    assert result.difference("auc") == (0, 0, 0, 0)
    handful = fl.evaluate_binary(scores, np.arange(1000) < 5, threshold=0.4, intervals=True)
    for found in [
        result.interval("ece"),
        result.interval("count"),
        *(handful.interval(name) for name in ("auc", "average_precision", "recall")),
        fl.evaluate_binary(scores, y, cluster=np.arange(1000) % 19, intervals=True).interval(
            "loss"
        ),
        fl.evaluate_labels(y, y, intervals=True).interval("accuracy"),
        fl.evaluate_regression(scores, y, intervals=True).interval("max_error"),
        fl.evaluate_regression(np.r_[scores[1:], 1e6], y, intervals=True).interval("mse"),
    ]:
        assert np.isfinite(found.value)
        assert np.isnan(found[1:]).all()
    assert (
        fl.evaluate_binary(scores, y, cluster=np.arange(1000) % 20, intervals=True)
        .interval("loss")
        .stderr
        > 0
    )


def test_a_vocabulary_has_intervals_but_none_by_class(rng):
    ids = rng.integers(0, 5000, (60, 5))
    x = rng.standard_normal((60, 5, 5000), np.float32)
    np.put_along_axis(x, ids[..., None], rng.uniform(2, 6, (60, 5, 1)), -1)
    result = fl.evaluate(x, ids, intervals=True)
    assert_close(result.interval("loss").stderr, result.loss_stderr, 1e-9)
    assert_close(result.interval("accuracy").stderr, stats.sem((x.argmax(-1) == ids).mean(1)), 1e-9)
    assert np.isnan(result.interval("macro_f1").low)


@pytest.mark.parametrize(
    "spell", [lambda ids: ids, lambda ids: np.char.add("user ", ids.astype(str))]
)
def test_any_number_of_clusters_across_batches_and_merges(spell, rng):
    users = rng.integers(0, 20_000, 100_000)
    errors = rng.standard_normal(20_000)[users] + rng.standard_normal(len(users))
    whole = fl.evaluate_regression(errors, 0 * errors, cluster=spell(users), intervals=True)
    expected = np.sqrt((np.bincount(users, errors - errors.mean()) ** 2).sum()) / len(users)
    assert_close(whole.interval("bias").stderr, expected, 0.08)
    halves = fl.RegressionEvaluation(intervals=True), fl.RegressionEvaluation(intervals=True)
    for i, rows in enumerate(np.split(np.arange(len(users)), [100, 300, 50_000])):
        halves[i % 2].update(errors[rows], 0 * errors[rows], cluster=spell(users[rows]))
    found = halves[0].merge(halves[1]).result()
    assert_close(
        [*found.interval("mae"), found.mse_stderr], [*whole.interval("mae"), whole.mse_stderr], 1e-9
    )


def test_merged_shards_that_are_sorted_alike(rng):
    merged = fl.RegressionEvaluation(intervals=True)
    for _ in range(30):
        shard = fl.RegressionEvaluation(intervals=True)
        shard.update(np.sort(rng.standard_normal(1500)), np.zeros(1500))
        merged.merge(shard)
    assert_close(merged.result().interval("bias").stderr, 45_000**-0.5, 0.1)


def test_mistakes_leave_the_accumulator_as_it_was(rng, monkeypatch):
    monkeypatch.setattr("fastloss.evaluation.accumulator.SMALL_BATCH", 0)
    monkeypatch.setattr("fastloss.evaluation.summaries.keyed.MAX_DRAW_CELLS", 700)
    scores, y = scores_and_labels(rng, 300)
    evaluation = fl.BinaryEvaluation(intervals=True)
    evaluation.update(scores, y, groups=y)
    before = evaluation.result()
    with pytest.raises(ValueError, match="more than 700"):
        evaluation.update(scores, y, groups=y + 2)
    assert_same_report(evaluation.result(), before)
    for call, message in [
        (lambda: before.interval("roc"), "no figure 'roc'; expected one of .*auc"),
        (lambda: before.interval("auc", 95), "level is 95"),
        (lambda: before.difference("auc"), "baseline="),
        (lambda: before.macro("loss_difference"), "no figure"),
        (lambda: fl.evaluate_binary(scores, y).interval("auc"), "intervals=True"),
        (lambda: fl.evaluate_binary(scores, y).macro("auc"), "groups="),
        (lambda: before.best_threshold("auc"), "does not depend on the threshold"),
        (
            lambda: before.best_threshold(min_precision=1, min_recall=1),
            "no threshold gives precision",
        ),
        (lambda: evaluation.merge(fl.BinaryEvaluation()), "intervals=False"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_macro_means_skip_the_groups_without_a_value(rng):
    scores, y = scores_and_labels(rng, 600)
    users = rng.integers(0, 100, 600)
    each = [
        metrics.roc_auc_score(y[users == u], scores[users == u])
        for u in set(users)
        if len(set(y[users == u])) > 1
    ]
    assert_close(fl.evaluate_binary(scores, y, groups=users).macro("auc"), np.mean(each), 1e-12)


@pytest.mark.parametrize("kind", ["logits", "probs"])
def test_the_areas_of_each_class(kind, rng):
    y, probs = rng.integers(0, 3, 200), rng.multinomial(10, [0.25] * 4, 200) / 10 + 0.01
    probs /= 1.04
    x = probs if kind == "probs" else rng.standard_normal((200, 4))
    scores = probs if kind == "probs" else fl.softmax(x)
    found = fl.evaluate(x, y, kind=kind, auc=True).per_class
    assert_close(
        found.auc, [*(metrics.roc_auc_score(y == c, scores[:, c]) for c in range(3)), np.nan], 1e-12
    )
    assert_close(
        found.average_precision[:3],
        [metrics.average_precision_score(y == c, scores[:, c]) for c in range(3)],
        1e-12,
    )
    if kind == "probs":  # counts, with another sum in each row
        counts = rng.random((200, 4)) * 9
        assert (
            fl.evaluate(counts, y, kind=kind, auc=True).auc
            == fl.evaluate(np.log(counts), y, auc=True).auc
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_curve(weighted, rng):
    scores, y = scores_and_labels(rng, 500)
    scores, weights = scores.round(1), rng.random(500) if weighted else None
    curve = (
        fl.evaluate_binary(scores, y, sample_weight=weights, groups=np.arange(500) < 999)
        .by_group[True]
        .curve()
    )
    false, true, thresholds = (
        x[1:] for x in metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    )
    assert_close(
        [curve.threshold, curve.false_positive_rate, curve.recall],
        [fl.sigmoid(thresholds), false, true],
        1e-12,
    )
    assert_close(
        curve.precision,
        metrics.precision_recall_curve(y, scores, sample_weight=weights)[0][-2::-1],
        1e-12,
    )
    assert_close(
        curve.true_positive[-1] + curve.false_positive[-1],
        weights.sum() if weighted else 500,
        1e-12,
    )


@pytest.mark.parametrize("kind", ["logits", "probs", "scores"])
@pytest.mark.parametrize(
    ("by", "bounds"),
    [
        ("f1", {}),
        ("mcc", {}),
        ("recall", {}),
        ("recall", {"precision": 0.7}),
        ("precision", {"recall": 0.8}),
        ("accuracy", {"specificity": 0.97}),
    ],
)
def test_the_best_threshold_is_the_best_of_all(kind, by, bounds, rng, monkeypatch):
    monkeypatch.setattr("fastloss.evaluation.reports.binary._THRESHOLDS_AT_ONCE", 7)
    scores, y = scores_and_labels(rng, 120)
    scores = np.float32(scores * 5).round() / 5
    y[scores.argmin()] = True
    scores = {"logits": scores, "probs": fl.sigmoid(scores), "scores": 100 * scores}[kind]
    result = fl.evaluate_binary(scores, y, kind=kind)
    edges = result.curve().threshold
    found = result.best_threshold(by, **{f"min_{name}": x for name, x in bounds.items()})
    lowest = found if found < edges[-1] else edges[-1] - 1e-3
    tried = [*(edges[:-1] / 2 + edges[1:] / 2), lowest]
    at_each = [fl.evaluate_binary(scores, y, kind=kind, threshold=x).metrics() for x in tried]
    values = [
        each[by] if all(each[name] >= x for name, x in bounds.items()) else -1 for each in at_each
    ]
    assert found == tried[np.argmax(values)]


def test_a_threshold_between_neighbouring_floats():
    scores = np.float32([1, 1, 1]) + np.float32([1, 2, 3]) * np.finfo(np.float32).eps
    for y in ([0, 1, 1], [0, 0, 1]):
        best = fl.evaluate_binary(scores, y, kind="scores").best_threshold()
        assert fl.evaluate_binary(scores, y, kind="scores", threshold=best).f1 == 1


def test_each_group_has_its_own_curve(rng):
    (scores, y), groups = scores_and_labels(rng, 900), rng.integers(0, 5, 900)
    for group, result in fl.evaluate_binary(
        scores, y, kind="scores", groups=groups
    ).by_group.items():
        own, curve = groups == group, result.curve()
        expected = metrics.roc_curve(y[own], scores[own], drop_intermediate=False)
        assert_close(
            [curve.false_positive_rate, curve.recall, curve.threshold],
            np.array(expected)[:, 1:],
            1e-14,
        )


@pytest.mark.parametrize("positives", [0, 3, 14, 20])
def test_a_bin_has_wilsons_interval(positives):
    y = np.arange(20) < positives
    bins = fl.evaluate_binary(np.full(20, 0.5), y, kind="probs", bins=1).reliability
    expected = stats.binomtest(positives, 20).proportion_ci(method="wilson")
    assert_close([*bins.accuracy_low, *bins.accuracy_high], expected, 1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("digits", [1, 9])
@pytest.mark.parametrize("most", [24, 500])
def test_a_short_curve_has_points_of_the_whole(most, digits, weighted, rng):
    scores, y = scores_and_labels(rng, 20_000)
    weights = rng.random(len(y)) if weighted else None
    result = fl.evaluate_binary(scores.round(digits), y, kind="scores", sample_weight=weights)
    short, whole = result.curve(most), result.curve()
    places = np.flatnonzero(np.isin(whole.threshold, short.threshold))
    assert len(places) == len(short.threshold) <= most
    assert (places[0], places[-1]) == (0, len(whole.threshold) - 1)
    for name in ("true_positive", "false_positive", "precision"):
        assert_close(getattr(short, name), getattr(whole, name)[places], 1e-12)
    if most == 500:
        assert_close(np.trapezoid(short.recall, short.false_positive_rate), result.auc, 1e-3)
    with pytest.raises(ValueError, match="max_points is 23"):
        result.curve(23)


def test_a_short_curve_keeps_the_corners_of_heavy_samples():
    scores, y, weights = np.arange(20_000.0), np.arange(20_000) % 2 == 1, np.ones(20_000)
    weights[10_006:10_010] = 1e6
    result = fl.evaluate_binary(scores, y, kind="scores", sample_weight=weights)
    short = result.curve(500)
    assert_close(np.trapezoid(short.recall, short.false_positive_rate), result.auc, 1e-3)


def test_thinning_starts_a_run_at_a_weight_of_zero():
    """A long double weight may round to it."""
    scores, weights = np.float32([1, 2, 3, 4]), np.float64([1, 0, 5, 7])
    _, kept, bounds = ranking.ranking.thin(scores, weights, np.int64([0, 2, 4]), 16)
    assert [part.sum() for part in np.split(kept, bounds[1:-1])] == [1, 12]
