import dataclasses
import json
import pickle

import numpy as np
import pytest
from cases import RELATIVE, SMALLEST, assert_close, logits, some_ignored
from layouts import class_axis_second, contiguous, fortran

import fastloss as fl
from fastloss import reference


def batch(rng, shape=(12, 20, 9)):
    x = 3 * rng.standard_normal(shape)
    return x, x + 0.1 * rng.standard_normal(shape), some_ignored(rng, shape)


def assert_same_json(found, expected, relative=1e-11, where="result"):
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for name in expected:
            assert_same_json(found[name], expected[name], relative, f"{where}.{name}")
    elif isinstance(expected, list):
        for i, pair in enumerate(zip(found, expected, strict=True)):
            assert_same_json(*pair, relative, f"{where}[{i}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=relative, abs=0), where
    else:
        assert found == expected, where


def assert_same_report(found, expected):
    assert_same_json(found.to_dict(), expected.to_dict())


def clustered_stderr(values, valid):
    sums, counts = (
        x.reshape(len(x), -1).sum(1)[valid.reshape(len(x), -1).any(1)] for x in (values, valid)
    )
    residuals = sums - counts * sums.sum() / counts.sum()
    return np.sqrt((residuals**2).sum() * len(sums) / (len(sums) - 1)) / counts.sum()


@pytest.mark.parametrize("width", [2, 5, 33, 100, 150, 5000])
@pytest.mark.parametrize("layout", [contiguous, fortran, class_axis_second])
def test_score(width, layout, isa, dtype, rng):
    shape = (3, 21, width)
    x, target = logits(rng, shape).astype(dtype), some_ignored(rng, shape)
    x[0] = np.round(x[0])  # ties
    x[1, :, 1::2] = -np.inf
    x[2, np.arange(21), np.maximum(target[2], 0)] += 30
    scores = fl.score(layout(x), target, temperature=1.5)

    valid, label = target >= 0, np.maximum(target, 0)[..., None]
    log_p = reference.log_softmax(x.astype(np.longdouble), temperature=1.5)
    is_label = np.arange(width) == label
    expected = {
        "log_prob": np.take_along_axis(log_p, label, -1)[..., 0],
        "confidence": np.exp(log_p.max(-1)),
        "entropy": reference.entropy_with_logits(log_p, reduction="none"),
        "brier": (np.where(is_label, np.expm1(log_p), np.exp(log_p)) ** 2).sum(-1),
    }
    for name, values in expected.items():
        assert_close(
            getattr(scores, name), np.where(valid, values, 0), RELATIVE[dtype], 0, SMALLEST[dtype]
        )
    ranks = (np.argsort(-x, -1, kind="stable") == label).argmax(-1)
    np.testing.assert_array_equal(scores.rank, np.where(valid, ranks, -1), strict=True)
    np.testing.assert_array_equal(scores.prediction, np.where(valid, x.argmax(-1), -1))
    np.testing.assert_array_equal(scores.valid, valid, strict=True)
    np.testing.assert_array_equal(
        scores.tied, valid & ((x == x.max(-1, keepdims=True)).sum(-1) > 1)
    )


def test_an_undefined_row_is_never_right():
    x = [[np.nan, 0], [-np.inf, -np.inf], [np.inf, 0]]
    assert fl.score(x, [0, 0, 0]).prediction.tolist() == [-1, -1, 0]
    result = fl.evaluate(x, [0, 0, 0])
    assert (result.count, result.accuracy, result.top_k_accuracy[5]) == (3, 1 / 3, 1 / 3)
    assert np.isnan([result.loss, result.ece, result.brier]).all()


def test_totals():
    scores = fl.score(np.log([[[0.75, 0.25]] * 2] * 3), [[0, 0], [0, 1], [0, -100]])
    totals = scores.totals()
    np.testing.assert_allclose(np.exp(totals.log_prob), [9 / 16, 3 / 16, 3 / 4], rtol=1e-14)
    assert (totals.count.tolist(), totals.greedy.tolist()) == ([2, 2, 1], [True, False, True])
    assert scores.totals([7, 2, 7]).to_dict().items() >= {"group": [2, 7], "count": [2, 3]}.items()
    assert scores.totals([[0, 1]] * 3).greedy.tolist() == [True, False]


def test_evaluate_against_scikit_learn(rng):
    metrics = pytest.importorskip("sklearn.metrics")
    x, target = 2 * rng.standard_normal((2000, 8)), rng.integers(0, 8, 2000)
    x[np.arange(2000), target] += 2
    result, p = fl.evaluate(x, target, top_k=(1, 3), bins=10), reference.softmax(x)
    assert (
        result.accuracy == result.top_k_accuracy[1] == metrics.accuracy_score(target, x.argmax(1))
    )
    assert result.top_k_accuracy[3] == metrics.top_k_accuracy_score(target, x, k=3)
    assert_close(result.brier, metrics.brier_score_loss(target, p, scale_by_half=False), 1e-13)
    assert_close(result.loss, metrics.log_loss(target, p), 1e-13)
    assert_close(
        result.loss_stderr, np.log(p[np.arange(2000), target]).std(ddof=1) / 2000**0.5, 1e-12
    )

    from sklearn.calibration import calibration_curve

    accuracy, confidence = calibration_curve(x.argmax(1) == target, p.max(1), n_bins=10)
    filled = result.reliability.count > 0
    assert_close(result.reliability.accuracy[filled], accuracy, 1e-13)
    assert_close(
        result.ece,
        np.average(abs(accuracy - confidence), weights=result.reliability.count[filled]),
        1e-12,
    )


def test_evaluation_figures(rng, small_parts):
    x, _, target = batch(rng)
    target[3] = -100
    result, valid = fl.evaluate(x, target), target >= 0
    losses = reference.cross_entropy(x, target, reduction="none")
    assert result.count == valid.sum()
    assert_close(result.perplexity, np.exp(losses[valid].mean()), 1e-13)
    assert_close(result.loss_stderr, clustered_stderr(losses, valid), 1e-12)
    assert_close(result.entropy, reference.entropy_with_logits(x[valid]), 1e-13)
    assert_close(result.bits_per_byte(100), losses.sum() / np.log(2) / 100, 1e-13)
    assert_same_report(fl.evaluate(np.moveaxis(x, -1, 0), target, axis=0), result)


def test_comparison_figures(rng, isa, small_parts):
    x, y, target = batch(rng)
    mask = np.arange(12) > 1
    result, valid = fl.compare(x, y, target, mask=mask), (target >= 0) & mask[:, None]
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    kl = reference.kl_divergence_with_logits(x, y, reduction="none") * valid
    before, after = (reference.cross_entropy(z, target, reduction="none") * valid for z in (x, y))
    change = (np.exp(-after) - np.exp(-before))[valid]
    for name, expected in {
        "count": valid.sum(),
        "kl": kl[valid].mean(),
        "kl_stderr": clustered_stderr(kl, valid),
        "kl_max": kl.max(),
        "top1_agreement": (x.argmax(-1) == y.argmax(-1))[valid].mean(),
        "reference_loss": before[valid].mean(),
        "candidate_loss": after[valid].mean(),
        "loss_difference": (after - before)[valid].mean(),
        "loss_difference_stderr": clustered_stderr(after - before, valid),
        "probability_change": change.mean(),
        "probability_change_rms": np.sqrt((change**2).mean()),
        "perplexity_ratio": np.exp((after - before)[valid].mean()),
        "top1_agreement_stderr": clustered_stderr((x.argmax(-1) == y.argmax(-1)) & valid, valid),
        "probability_correlation": np.corrcoef(np.exp(-np.float64([before[valid], after[valid]])))[
            0, 1
        ],
    }.items():
        assert_close(getattr(result, name), expected, 1e-11)
    assert list(result.worst) == [np.unravel_index(i, kl.shape) for i in np.argsort(-kl, None)[:10]]
    for q in (0, 0.01, 0.5, 0.999, 1):
        assert_close(result.kl_quantile(q), np.quantile(kl[valid], q), 0.01)
        assert_close(result.probability_change_quantile(q), np.quantile(change, q), 0.01)
    assert fl.compare(x, y).loss_difference is None


def test_comparison_of_equal_and_impossible_rows():
    result = fl.compare(
        [[0, 1], [0, 1], [0, 1]], [[0, 1], [0, 1], [-np.inf, 1]], [1, 1, 0], kind="logits"
    )
    assert (result.kl_quantile(0.5), result.kl_quantile(0.9), result.worst[0]) == (0, np.inf, (2,))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["loss_difference"] == "inf"


@pytest.mark.parametrize("kind", [fl.Evaluation, fl.Comparison])
@pytest.mark.parametrize("shape", [(12, 20, 9), (12, 9)])
def test_batches_merges_and_pickles(kind, shape, rng):
    arrays = batch(rng, shape)[kind is fl.Evaluation :]
    whole, first, second = kind(), kind(), kind()
    whole.update(*arrays)
    for accumulator, part in [
        (first, slice(1)),
        (first, slice(1, 1)),
        (first, slice(1, 8)),
        (second, slice(8, None)),
    ]:
        accumulator.update(*(x[part] for x in arrays))
    assert first.merge(pickle.loads(pickle.dumps(second))).merge(kind()) is first
    assert_same_report(first.result(), whole.result())

    before, size = first.result(), len(pickle.dumps(first))
    arrays[-1].flat[-1] = 9
    with pytest.raises(ValueError, match=r"target\[11(, 19)?\] is 9"):
        first.update(*arrays)
    assert first.result() == before
    for _ in range(30):
        first.merge(whole)
    assert len(pickle.dumps(first)) < size + 100
    with pytest.raises(dataclasses.FrozenInstanceError):
        before.count = 0
    assert str(before).startswith("count")


@pytest.mark.parametrize("kind", [fl.Evaluation, fl.Comparison])
def test_no_samples(kind):
    with pytest.warns(RuntimeWarning, match="no samples"):
        result = kind().result()
    assert result.count == 0
    assert "nan" in str(result)


def test_mistakes(rng, small_parts):
    x, y, target = batch(rng)
    with pytest.raises(ValueError, match=r"\(12, 20, 9\).*\(12, 19\).*\(12, 20\)"):
        fl.evaluate(x, target[:, 1:])
    with pytest.raises(ValueError, match="mask has shape"):
        fl.compare(x, y, mask=[1, 0])
    with pytest.raises(ValueError, match="bins"):
        fl.Evaluation().merge(fl.Evaluation(bins=3))
    comparison = fl.Comparison()
    comparison.update(x, y, target)
    with pytest.raises(ValueError, match="some batches"):
        comparison.update(x, y)
    target[7, 15] = -1
    with pytest.raises(ValueError, match=r"target\[7, 15\] is -1"):
        fl.evaluate(x, target)


@pytest.mark.parametrize("scale", [1e-3, 1, 300])
def test_fit_temperature(scale, dtype):
    # One row, with labels in the proportions of its softmax at temperature `scale`.
    counts = np.array([5, 3, 1, 1])
    x = np.tile(scale * np.log(counts), (11, 1)).astype(dtype)
    target = np.append(np.repeat(np.arange(4), counts), -100)
    assert_close(fl.fit_temperature(x, target), scale, 1e-5 if dtype == np.float32 else 1e-10)


@pytest.mark.parametrize(
    ("target", "cause"),
    [([0, 0], "no prediction is wrong"), ([1, 1], "chance"), ([0, 1], "chance")],
)
def test_no_best_temperature(target, cause):
    with pytest.raises(ValueError, match=cause):
        fl.fit_temperature([[1.0, 0.0]] * 2, target, kind="logits")
