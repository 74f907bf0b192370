"""Whole reports against what they build on, and against other libraries."""

import tracemalloc

import numpy as np
import pytest

import fastloss as fl
from fastloss.cli._bench.workloads import Workload

SHAPES = [(2_000_000, 2), (1_000_000, 10), (100_000, 100), (1024, 50257)]


def by_shape(shapes):
    return pytest.mark.parametrize("shape", shapes, ids=lambda shape: "x".join(map(str, shape)))


def allocated(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"allocated MB": round(peak / 1e6)}


@pytest.fixture(scope="module")
def clicks():
    rng = np.random.default_rng(0)
    p = fl.sigmoid(rng.standard_normal(20_000_000, np.float32) - 2)
    return p, rng.random(len(p), np.float32) < p, rng.integers(0, 1000, len(p), np.int32)


def test_binary_report_of_20M(clicks, side_by_side, rapidstats_auc):
    import torch
    from sklearn.metrics import roc_auc_score
    from torchmetrics.functional.classification import binary_auroc

    p, y, groups = clicks
    tensors = torch.tensor(p), torch.tensor(y).int()

    def report(**options):
        return fl.evaluate_binary(p, y, kind="probs", **options)

    result = side_by_side(
        report,
        2,
        allocated(report),
        sklearn_auc=lambda: roc_auc_score(y, p),
        torchmetrics_auc=lambda: binary_auroc(*tensors, validate_args=False),
        with_1000_groups=lambda: report(groups=groups),
        **rapidstats_auc(y, p),
    )
    assert result.auc == pytest.approx(roc_auc_score(y, p), abs=1e-6)


def test_binary_report_of_200M(clicks, side_by_side):
    p, y, _ = clicks

    def report(batches):
        evaluation = fl.BinaryEvaluation()
        for _ in range(batches):
            evaluation.update(p, y, kind="probs")
        return evaluation.result()

    result = side_by_side(
        lambda: report(10), 1, allocated(lambda: report(10)), a_tenth=lambda: report(1)
    )
    assert result.auc == pytest.approx(report(1).auc, abs=1e-6)


def test_binary_report_of_1M_with_every_interval(clicks, side_by_side):
    from sklearn.metrics import roc_auc_score

    p, y = (each[:1_000_000] for each in clicks[:2])
    users = np.random.default_rng(0).integers(0, 90_000, len(p))

    def report(**options):
        return fl.evaluate_binary(p, y, kind="probs", **options)

    found = side_by_side(
        lambda: report(intervals=True).to_dict(),
        5,
        sklearn_auc=lambda: roc_auc_score(y, p),
        without_intervals=lambda: report().to_dict(),
        mean_auc_of_90000_groups=lambda: report(groups=users).macro("auc"),
    )
    assert found["intervals"]["auc"]["low"] < roc_auc_score(y, p)


def test_evaluate_labels_of_5M(side_by_side):
    pred, target = np.random.default_rng(0).integers(0, 20, (2, 5_000_000))
    found = side_by_side(
        lambda: fl.evaluate_labels(pred, target).metrics(),
        bincount=lambda: np.bincount(20 * target + pred),
    )
    assert found["accuracy"] == np.mean(pred == target)


def test_auc_of_1M_in_10_classes(side_by_side):
    from sklearn.metrics import roc_auc_score

    x, y = classifier((1_000_000, 10))
    p = fl.softmax(x)

    def theirs():
        return roc_auc_score(y, p, multi_class="ovr")

    found = side_by_side(lambda: fl.evaluate(p, y, kind="probs", auc=True).auc, 2, sklearn=theirs)
    assert found == pytest.approx(theirs(), abs=1e-6)


def test_update_of_96x10(side_by_side):
    import torch
    from torchmetrics.classification import MulticlassAccuracy

    x, y = classifier((96, 10))
    ours, theirs = fl.Evaluation(), MulticlassAccuracy(10, average="micro")
    tensors = torch.tensor(x), torch.tensor(y)
    side_by_side(
        lambda: ours.update(x, y), budget=0.1, torchmetrics_accuracy=lambda: theirs.update(*tensors)
    )
    assert ours.result().accuracy == pytest.approx(float(theirs.compute()))


def test_review_page_of_10M_rows_of_parquet(clicks, side_by_side, tmp_path, monkeypatch, capsys):
    """With a baseline, five groups, clusters and intervals. The other side has no intervals."""
    import pandas as pd
    from sklearn import metrics

    from fastloss.cli import main

    monkeypatch.chdir(tmp_path)
    p, y, ids = (each[:10_000_000] for each in clicks)
    country = pd.Categorical.from_codes(ids % 5, ["US", "IN", "BR", "DE", "NO"])
    users = np.random.default_rng(0).integers(0, 500_000, len(p))
    columns = {"new": p, "old": p**1.1, "clicked": y, "country": country, "user": users}
    pd.DataFrame(columns).to_parquet("t.parquet")
    line = (
        "evaluate t.parquet:new :clicked --task binary --probs --baseline :old --by :country "
        "--cluster :user --intervals --html review.html"
    )

    def figures_of(labels, probs):
        of_scores = metrics.log_loss, metrics.roc_auc_score, metrics.average_precision_score
        cells = metrics.confusion_matrix(labels, probs > 0.5)
        return [figure(labels, probs) for figure in (*of_scores, metrics.brier_score_loss)], cells

    def with_scikit_learn():
        table = pd.read_parquet("t.parquet")
        parts = [table, *(part for _, part in table.groupby("country"))]
        return [figures_of(x.clicked, x[model]) for x in parts for model in ("new", "old")]

    assert side_by_side(lambda: main(line.split()), 1, pandas_and_sklearn=with_scikit_learn) == 0
    capsys.readouterr()


def classifier(shape):
    """Right on 60% of the samples, or more."""
    (x, labels), _ = Workload("cross_entropy", shape).make_inputs()
    return x, np.where(np.random.default_rng(1).random(len(x)) < 0.6, x.argmax(1), labels)


@by_shape(SHAPES)
def test_cross_entropy(shape, side_by_side):
    x, y = classifier(shape)
    loss = side_by_side(
        lambda: fl.cross_entropy(x, y),
        evaluate=lambda: fl.evaluate(x, y),
        fit_temperature=lambda: fl.fit_temperature(x, y),
    )
    assert loss == pytest.approx(fl.evaluate(x, y).loss, rel=1e-6)


@by_shape(SHAPES)
def test_kl(shape, side_by_side):
    (p, noise), _ = Workload("kl_divergence_with_logits", shape).make_inputs()
    q, y = p + 0.03 * noise, p.argmax(-1)
    kl = side_by_side(
        lambda: fl.kl_divergence_with_logits(p, q),
        compare=lambda: fl.compare(p, q),
        with_targets=lambda: fl.compare(p, q, y),
    )
    assert kl == pytest.approx(fl.compare(p, q).kl, rel=1e-6)


@by_shape([(200_000, 32), (20_000, 1000), (1024, 50257)])
def test_top_20(shape, side_by_side):
    import torch

    x, y = classifier(shape)

    def with_torch():
        log_p = torch.from_numpy(x).log_softmax(-1)
        best = log_p.topk(20)
        return best.values, log_p.scatter_(1, best.indices, -torch.inf).logsumexp(-1)

    top = side_by_side(
        lambda: fl.top_k(x, 20), 3, torch=with_torch, cross_entropy=lambda: fl.cross_entropy(x, y)
    )
    np.testing.assert_allclose(top.log_prob, with_torch()[0], 1e-4, 1e-5)


def test_evaluate_linear_logits_2048x768x50257(side_by_side):
    rng = np.random.default_rng(0)
    features, weight = (rng.standard_normal((rows, 768), np.float32) / 4 for rows in (2048, 50257))
    y, logits, lazy = (
        rng.integers(0, 50257, 2048),
        features @ weight.T,
        fl.LinearLogits(features, weight),
    )
    wide = fl.LinearLogits(features[:, :64], rng.standard_normal((262144, 64), np.float32))
    notes = {"MB at 262144 classes": allocated(lambda: fl.evaluate(wide, y))["allocated MB"]}
    result = side_by_side(
        lambda: fl.evaluate(lazy, y),
        3,
        notes,
        bare_product=lambda: np.matmul(features, weight.T, out=logits),
        half_ignored=lambda: fl.evaluate(lazy, np.where(np.arange(2048) % 2, y, -100)),
    )
    assert result.loss == pytest.approx(fl.cross_entropy(logits, y), rel=1e-6)


def test_command_line_on_800_MB_of_npy(side_by_side, tmp_path, monkeypatch, capsys):
    from safetensors.numpy import save_file

    from fastloss.cli import main

    monkeypatch.chdir(tmp_path)
    x, y = classifier((4000, 50000))
    np.save("x", x), np.save("y", y), save_file({"x": x}, "x.safetensors")
    side_by_side(
        lambda: main(["evaluate", "x.npy", "y.npy"]),
        safetensors=lambda: main(["evaluate", "x.safetensors", "y.npy"]),
    )
    assert f"{fl.cross_entropy(x, y):.6g}" in capsys.readouterr().out
    for path in tmp_path.iterdir():
        path.unlink()


@pytest.mark.parametrize("cliff", ["NaN mean", "RMSE of equal arrays", "transposed target"])
def test_cliff(cliff, side_by_side):
    (x, y), _ = Workload("mse_loss", (4096, 2048)).make_inputs()
    other = {"NaN mean": np.where(y > 12, np.nan, y), "RMSE of equal arrays": x.copy()}.get(cliff)
    other = np.asfortranarray(y) if other is None else other
    loss = fl.rmse_loss if "RMSE" in cliff else fl.mse_loss
    assert side_by_side(lambda: loss(x, y), awkward=lambda: loss(x, other)) > 0
