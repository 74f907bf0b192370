"""Labels, masks, weights and groups as people hold them: the right value, or a clear error."""

import concurrent.futures
import pickle
import tracemalloc

import numpy as np
import pytest
from cases import assert_close
from test_evaluation import assert_same_report

import fastloss as fl
from fastloss.evaluation import run
from fastloss.evaluation.summaries import ranking
from fastloss.evaluation.summaries.base import Move

pd = pytest.importorskip("pandas")
metrics = pytest.importorskip("sklearn.metrics")
nan, f32 = np.nan, np.float32
TREES = pd.DataFrame({"oak": [0.9, 0.2], "elm": [0.1, 0.8]})
PADDED = np.zeros((1, 6, 9)), [[0, 0, 0, 5, 6, 2]]
FOUR = [0.1, 0.4, 0.5, 0.8], [0, 1, 0, 1]

VALUES = {
    "ignore_index among the classes": (
        lambda: fl.evaluate(np.eye(3) * 3, [0, 1, 1], classes=[0, 1, 2], ignore_index=0).count,
        2,
    ),
    "a word to ignore": (
        lambda: (
            fl.evaluate(np.eye(3) * 3, list("abb"), classes=list("abc"), ignore_index="a").count
        ),
        2,
    ),
    "ignore_index of one-hot rows": (
        lambda: fl.evaluate(np.eye(3) * 3, np.eye(3), ignore_index=1).count,
        2,
    ),
    "ignore_index of named one-hot rows": (
        lambda: fl.score(np.eye(3) * 3, np.eye(3), classes=list("abc"), ignore_index="c").valid,
        [1, 1, 0],
    ),
    "ignore_index of binary words": (
        lambda: (
            fl.evaluate_binary([3, -2, 1], list("yn?"), classes=list("ny"), ignore_index="?").count
        ),
        2,
    ),
    "ignore_index of flags": (
        lambda: fl.evaluate_binary([3, -2, 1], [True, False, True], ignore_index=0).count,
        2,
    ),
    "an ignored class in means": (
        lambda: fl.evaluate(4 * np.eye(3)[[0, 1, 2, 0]], [0, 1, 2, 2], ignore_index=0).mean_iou,
        0.75,
    ),
    "an ignored label in means": (
        lambda: fl.evaluate_labels(list("abca"), list("abcc"), ignore_index="a").mean_iou,
        0.75,
    ),
    "classes from a dict": (
        lambda: (
            fl.evaluate(
                3 * np.eye(2), ["neg", "pos"], classes={0: "neg", 1: "pos"}.values()
            ).accuracy
        ),
        1,
    ),
    "binary words": (
        lambda: (
            fl.evaluate_binary(
                [0.2, 0.9, 0.6, 0.4], ["no", "yes"] * 2, kind="probs", classes=["no", "yes"]
            ).auc
        ),
        0.75,
    ),
    "labels of -1 and 1": (
        lambda: fl.evaluate_binary([-1.5, 2.0, 0.7, -0.2, 1.0], [-1, 1, -1, 1, 1]).auc,
        5 / 6,
    ),
    "-1 to ignore": (
        lambda: fl.evaluate_binary([-1.5, 2.0, 0.7], [0, 1, -1], ignore_index=-1).count,
        2,
    ),
    "declared padding": (
        lambda: fl.evaluate(*PADDED, shift=1, attention_mask=[[0, 0, 0, 1, 1, 1]]).count,
        2,
    ),
    "packed documents": (
        lambda: fl.score(*PADDED, shift=1, attention_mask=[[1, 1, 2, 2, 2, 0]]).valid,
        [[1, 0, 1, 1, 0]],
    ),
    "padding without a shift": (
        lambda: fl.compare(PADDED[0], PADDED[0], attention_mask=[[0, 1, 1, 2, 2, 0]]).count,
        4,
    ),
    "both masks": (
        lambda: (
            fl.evaluate(
                *PADDED, shift=1, mask=[[0, 0, 0, 1, 1, 0]], attention_mask=np.ones((1, 6))
            ).count
        ),
        2,
    ),
    "a window's context": (
        lambda: (
            fl.evaluate(PADDED[0], [[4, 4, 1, 5, 6, 2]], shift=1, mask=[[0, 0, 0, 1, 1, 1]]).count
        ),
        3,
    ),
    "one hidden token": (lambda: fl.evaluate(*PADDED, shift=1, mask=[[0, 1, 1, 1, 1, 1]]).count, 5),
    "a hidden prompt that is ignored": (
        lambda: fl.evaluate(*PADDED, shift=1, ignore_index=0, mask=[[0, 0, 0, 1, 1, 1]]).count,
        3,
    ),
    "a row that is all hidden": (
        lambda: fl.score(np.zeros((1, 3, 2)), [[0, 0, 0]], shift=1, mask=[[0, 0, 0]]).valid,
        [[0, 0]],
    ),
    "missing where it does not count": (
        lambda: (
            fl.evaluate_regression(
                [1.0, 2, 5], [2.0, 5, nan], mask=[1, 1, 0], sample_weight=[3, 1, nan]
            ).mae
        ),
        1.5,
    ),
    "a null weight beside an ignored label": (
        lambda: (
            fl.evaluate(
                np.eye(2) * 3, [0, -100], sample_weight=pd.array([1, None], "Float64")
            ).count
        ),
        1,
    ),
    "R² by column": (
        lambda: (
            fl.evaluate_regression(
                [[2.0, 1002], [2, 1002], [3, 1003]], [[1.0, 1001], [2, 1002], [3, 1003]]
            ).r2
        ),
        0.5,
    ),
    "R² of one sample": (lambda: fl.evaluate_regression([1.0], [2.0]).r2, nan),
    "only positives": (
        lambda: fl.evaluate_binary([-1.0, 2.0, 0.3], [1, 1, 1]).average_precision,
        1,
    ),
    "one weighted class": (
        lambda: (
            fl.evaluate_binary(
                np.full((3, 3), 2.0), np.ones((3, 3)), sample_weight=[0.1] * 3
            ).normalized_loss
        ),
        nan,
    ),
    "one class's balanced accuracy": (
        lambda: fl.evaluate_binary([-1.0, 2.0], [1, 1]).balanced_accuracy,
        0.5,
    ),
    "one class's kappa": (lambda: fl.evaluate_labels([1, 1], [1, 1]).kappa, nan),
    "two classes' kappa": (lambda: fl.evaluate_labels([0, 1], [0, 1]).kappa, 1),
    "a constant prediction's mcc": (
        lambda: fl.evaluate_labels([1, 1, 1], [0, 1, 2], sample_weight=[0.1, 0.2, 0.7]).mcc,
        0,
    ),
    "tiny weights": (
        lambda: fl.evaluate_binary(*FOUR, kind="probs", sample_weight=[1e-170] * 4).auc,
        0.75,
    ),
    "huge errors": (lambda: fl.evaluate_regression([1e200], [0.0]).rmse, 1e200),
    "tiny errors": (lambda: fl.evaluate_regression([3e-200, 0], [0.0, 3e-200]).rmse, 3e-200),
    "errors at the end of the range": (
        lambda: fl.evaluate_regression([1e308] * 4, [0.0] * 4).mae,
        1e308,
    ),
    "R² of huge values": (
        lambda: fl.evaluate_regression(np.array([1, 2, 4]) * 1e200, np.array([1, 2, 3]) * 1e200).r2,
        0.5,
    ),
    "the error of huge squares": (
        lambda: fl.evaluate_regression([1e100, 3e100], [0, 0]).mse_stderr,
        4e200,
    ),
    "a small group beside a huge one": (
        lambda: fl.evaluate_regression([1e300, 2], [0, 0], groups=[0, 1]).by_group[1].mse,
        4,
    ),
    "the lowest integer": (lambda: fl.evaluate_regression(np.int8([0]), np.int8([-128])).wape, 1),
    "a floor under probabilities": (
        lambda: fl.evaluate([[1.0, 0]], [1], kind="probs", eps=1e-3).loss,
        np.log(1000),
    ),
    "a floor in scores": (
        lambda: fl.score([[2.0, 0]], [1], kind="probs", eps=1e-3).log_prob,
        [-np.log(1000)],
    ),
    "a floor in binary reports": (
        lambda: fl.evaluate_binary([1.0], [0], kind="probs", eps=1e-3).loss,
        np.log(1000),
    ),
    "a floor in comparisons": (
        lambda: fl.compare([[0, 1.0]], [[1.0, 0]], kind="probs", eps=1e-9).kl,
        np.log(1e9),
    ),
    "raw scores": (
        lambda: fl.evaluate_binary([10, 40, 50, 80], FOUR[1], kind="scores", threshold=45).accuracy,
        0.5,
    ),
    "raw scores without a threshold": (
        lambda: fl.evaluate_binary([10, 40, 50, 80], FOUR[1], kind="scores").recall,
        nan,
    ),
    "raw scores have no loss": (
        lambda: fl.evaluate_binary([10, 40, 50, 80], FOUR[1], kind="scores").ece,
        nan,
    ),
    "a NaN raw score": (
        lambda: fl.evaluate_binary([nan, 40, 50, 80], FOUR[1], kind="scores").auc,
        nan,
    ),
    "a NaN row has no class": (
        lambda: fl.evaluate([[nan, 0], [3, -1]], [0, 0]).per_class.precision,
        [1, 0],
    ),
    "sure logits": (lambda: fl.evaluate_binary(np.arange(5.0, 50), np.arange(45) > 1).auc, 1),
    "rare events' logits": (
        lambda: fl.evaluate_binary(-np.arange(5.0, 50), np.arange(45) < 20).auc,
        1,
    ),
    "a vocabulary by document": (
        lambda: len(
            fl.evaluate(
                np.zeros((400, 50257), f32), np.zeros(400, int), groups=np.arange(400)
            ).by_group
        ),
        400,
    ),
    "unused categories": (
        lambda: len(
            fl.evaluate_regression(
                [1.0, 2], [1.0, 3], groups=pd.Categorical([0, 1], categories=range(200_000))
            ).by_group
        ),
        2,
    ),
    "a mask of the lowest float": (
        lambda: fl.kl_divergence_with_logits(
            [[1, 2, -1e4]], [[1, 2.5, np.finfo(float).min]], temperature=0.5
        ),
        0.04086226255,
    ),
}


@pytest.mark.parametrize("name", VALUES)
def test_right_values(name):
    call, expected = VALUES[name]
    np.testing.assert_allclose(call(), expected, 1e-7)


MISTAKES = {
    "'elm' is column 1 in logits and 0 in target": lambda: fl.evaluate(
        TREES, pd.get_dummies(["oak", "elm"]), kind="probs"
    ),
    "'oak' is column 1 in classes and 0 in logits": lambda: fl.evaluate(
        TREES, ["oak", "elm"], classes=["elm", "oak"], kind="probs"
    ),
    "in reference and 0 in candidate": lambda: fl.compare(TREES, TREES.iloc[:, ::-1], kind="probs"),
    "in pred and 0 in baseline": lambda: fl.evaluate_regression(
        TREES, TREES, baseline=TREES.iloc[:, ::-1]
    ),
    "in pred and 0 in target": lambda: fl.mse_loss(TREES, TREES.iloc[:, ::-1]),
    "in probs and 0 in target": lambda: fl.cross_entropy_with_probs(
        TREES, pd.get_dummies(["oak", "elm"])
    ),
    "in a and 0 in b": lambda: fl.distance(TREES, TREES.iloc[:, ::-1]),
    'percentages.*kind="scores"': lambda: fl.evaluate_binary(
        np.arange(100.0), np.arange(100) % 3 == 0
    ),
    "baseline looks like percentages": lambda: fl.evaluate_binary(
        np.arange(100.0) - 50, np.arange(100) % 2, baseline=np.arange(100) % 3 + 1
    ),
    "its rows sum to about 100": lambda: fl.evaluate(100 * TREES, [0, 1]),
    "a few stray values": lambda: fl.evaluate_binary(
        np.r_[np.tile([0.1, 0.9], 100), -1], np.r_[np.tile([0, 1], 100), 0]
    ),
    "pred looks like probabilities": lambda: fl.evaluate_binary(
        np.r_[np.tile([0.1, 0.9], 500), -1], np.r_[np.tile([0, 1], 500), 0]
    ),
    "logits looks like probabilities": lambda: fl.evaluate(
        np.r_[[[-1, 0]], np.tile([0.1, 0.9], (50, 1))], np.zeros(51)
    ),
    "left padding.*attention_mask=": lambda: fl.evaluate(
        *PADDED, shift=1, mask=[[0, 0, 0, 1, 1, 1]]
    ),
    "attention_mask has a negative": lambda: fl.evaluate(
        *PADDED, shift=1, attention_mask=[[-1e9, 0, 0, 0, 0, 0]]
    ),
    "both -1 and 0": lambda: fl.evaluate_binary([-2, 3, 1], [0, 1, -1]),
    r"target\[1\] is 'maybe'": lambda: fl.evaluate_binary(
        [-2, 3], ["no", "maybe"], classes=["no", "yes"]
    ),
    r"target\[1\] is nan": lambda: fl.evaluate_binary([-2, 3], [0, nan]),
    "3 distinct labels; expected 2": lambda: fl.evaluate_binary([-2, 3], [0, 1], classes=[0, 1, 2]),
    "needs kind=": lambda: fl.evaluate_binary([-2, 3], [0, 1], eps=1e-6),
    "threshold is 45": lambda: fl.evaluate_binary([-2, 3], [0, 1], threshold=45),
    "kind is 'scores'": lambda: fl.evaluate(np.eye(2), [0, 1], kind="scores"),
    r"baseline\[1, 0\] is -1": lambda: fl.evaluate(
        TREES, [0, 1], kind="probs", baseline=[[1, 0], [-1, 2]]
    ),
    r"sample_weight\[1\] is nan": lambda: fl.evaluate_regression(
        [1, 2], [1, 2], sample_weight=[1, nan]
    ),
    "Rescale them": lambda: fl.evaluate_regression([1, 2], [1, 2], sample_weight=[1e308, 1e308]),
    r"mask\[1\] is null": lambda: fl.evaluate_regression(
        [1, 2], [1, 2], mask=pd.array([True, None])
    ),
    r"target\[1\] is null": lambda: fl.evaluate(np.eye(2) * 3, pd.array([1, None]), ignore_index=0),
    r"cluster has shape \(3,\)": lambda: fl.evaluate_regression([1, 2], [1, 2], cluster=[1, 2, 3]),
    r"pred\[1\] is 0.5, which looks like a score": lambda: fl.evaluate_labels([1, 0.5], [1, 0]),
    "pred holds text and target does not": lambda: fl.evaluate_labels(["1", "0"], [1, 0]),
    r"pred\[1\] is 7; expected one of the classes 0, 1": lambda: fl.evaluate_labels(
        [0, 7], [1, 0], classes=[0, 1]
    ),
    r"pred\[0\] is null": lambda: fl.evaluate_labels([None, "a"], ["a", "a"]),
    "confusion matrix": lambda: fl.evaluate_labels(
        np.arange(5000), np.arange(5000), confusion=True
    ),
    "auc ranks each of 5,000": lambda: fl.evaluate(np.zeros((1, 5000)), [0], auc=True),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


def test_mistakes_of_type():
    with pytest.raises(TypeError, match="classes is a set"):
        fl.evaluate(np.eye(2) * 3, ["a", "b"], classes={"a", "b"})
    with pytest.raises(TypeError, match=r"'weights'; the options are .*sample_weight"):
        fl.evaluate_regression([1], [1], weights=[1])
    with pytest.raises(TypeError, match="'baseline'"):
        fl.compare(np.eye(2) * 3, np.eye(2) * 3, baseline=np.eye(2))


@pytest.mark.parametrize("stored", ["u1", "u2", "u4", "u8", "i1", ">i4", "f2", "f8"])
def test_labels_of_any_dtype(stored):
    target = np.array([0, 1, 1], stored)
    assert fl.evaluate(np.eye(3) * 4, target).accuracy == 2 / 3
    assert fl.compare(np.eye(3) * 4, np.eye(3) * 4, target).candidate_accuracy == 2 / 3
    assert fl.evaluate_labels([0, 1, 2], target, groups=target).by_group[1].accuracy == 0.5
    assert fl.evaluate_binary([-3, 2, -1], target).accuracy == 2 / 3


def test_labels_are_the_same_in_any_batch():
    evaluation = fl.LabelEvaluation(confusion=True)
    evaluation.update(np.int8([-1, 1]), [-1.0, 1.0])
    evaluation.update([True, False], pd.Series([1, 10**6]))
    result = evaluation.result()
    assert result.per_class.names.tolist() == [-1, 0, 1, 10**6]
    assert result.confusion.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 2, 0], [0, 1, 0, 0]]
    assert fl.evaluate_labels(["b"], ["b"], classes=["z", "b"]).per_class.support.tolist() == [0, 1]


@pytest.mark.parametrize("classes", [70, 3000])
def test_many_classes(classes, rng):
    target = rng.integers(0, classes, 6000)
    pred, weights = np.where(rng.random(6000) < 0.6, target, target[::-1]), rng.random(6000)
    result = fl.evaluate_labels(
        pred * 7, target * 7, sample_weight=weights, groups=target % 2, confusion=True
    )
    assert_close(
        result.confusion, metrics.confusion_matrix(target, pred, sample_weight=weights), 1e-12
    )
    odd = target % 2 == 1
    expected = metrics.f1_score(target[odd], pred[odd], average="macro", sample_weight=weights[odd])
    assert_close(result.by_group[1].macro_f1, expected, 1e-12)


def names(groups):
    return list(fl.evaluate_regression(np.zeros(3), np.zeros(3), groups=groups).by_group)


def test_the_order_and_names_of_groups():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    assert names(["10", "2", "1"]) == ["1", "2", "10"]
    assert names([10, -2, 1]) == [-2, 1, 10]
    assert names([nan, 2.5, -0.0]) == [0, 2.5, None]
    assert names(["b", None, "a"]) == ["a", "b", None]
    sizes, given = ["small", "medium", "large"], ["large", "small", "medium"]
    ordered = pd.Categorical(given, sizes, ordered=True)
    for groups in (ordered, arrow.array(ordered), polars.Series(given, dtype=polars.Enum(sizes))):
        assert names(groups) == sizes
    frame = pd.DataFrame({"day": [2, 2, None], "size": ordered})
    for groups in (frame, arrow.table(frame)):
        assert names(groups) == [(2, "small"), (2, "large"), (None, "medium")]
    mixed = fl.evaluate_regression([0, 0], [0, 0], groups=[1, "1"])
    assert set(mixed.to_dict()["by_group"]) == {"1", "'1'"}


def test_nested_columns_keep_their_axes():
    arrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    rows = [[[3.0, 4], [6.0, 8]]]
    tensor = arrow.FixedShapeTensorArray.from_numpy_ndarray(np.array(rows))
    for column in (arrow.array(rows), polars.Series(rows), polars.Series(np.array(rows)), tensor):
        assert fl.norm(column, axis=-1).tolist() == [[5, 10]]


def test_a_soft_target_is_that_share_positive(rng):
    scores, shares = rng.standard_normal(300).round(1), rng.integers(0, 5, 300) / 4
    found = fl.evaluate_binary(scores, shares, groups=np.arange(300) % 2).by_group[1].metrics()
    scores, shares = scores[1::2], shares[1::2]
    both = fl.evaluate_binary(
        np.tile(scores, 2), np.repeat([0, 1], 150), sample_weight=np.r_[1 - shares, shares]
    )
    for name in found.keys() - {"count", "loss_stderr", "brier"}:
        assert found[name] == pytest.approx(both.metrics()[name], rel=1e-12), name
    assert_close(found["brier"], np.mean((fl.sigmoid(scores) - shares) ** 2), 1e-12)


def test_a_weak_causal_model_is_noticed(rng):
    ids, x = rng.integers(0, 256, 4096), rng.standard_normal((4096, 256))
    x[np.arange(4095), ids[1:]] += 1.5
    with pytest.raises(ValueError, match="shift=1"):
        fl.evaluate(x[None], ids[None])
    with pytest.raises(ValueError, match="shift=1"):
        fl.compare(np.zeros_like(x), x, ids)
    assert fl.evaluate(x[:-1], ids[1:]).perplexity == pytest.approx(95, rel=0.05)


def test_no_error_that_is_not_one():
    x = np.tile([[2.0, -1.0]], (3, 4, 1))
    result = fl.compare(x, np.add(x, [0.5, 0]))
    assert np.isnan(result.top1_agreement_stderr)
    assert "±" not in str(result) + str(fl.compare(x, x))
    text = str(fl.evaluate_binary([0.0, 0.0, 0.5], [1, 1, 0], kind="probs"))
    assert "± nan" not in text
    assert "2 samples were sure and wrong" in text


@pytest.mark.parametrize("size", [100, 9000])
def test_updates_from_several_threads(size):
    evaluation = fl.RegressionEvaluation()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: evaluation.update(np.full(size, i), np.zeros(size)), range(200)))
    assert (evaluation.result().count, evaluation.result().bias) == (200 * size, 99.5)


def test_new_groups_in_each_batch_cost_linear_work(monkeypatch):
    cells, total = [], run.total
    monkeypatch.setattr("fastloss.evaluation.accumulator.SMALL_BATCH", 0)
    monkeypatch.setattr(
        run,
        "total",
        lambda states: cells.append(sum(len(x.group_names.ids) for x in states)) or total(states),
    )
    evaluation = fl.RegressionEvaluation()
    for first in range(0, 4000, 10):
        evaluation.update(np.ones(10), np.zeros(10), groups=np.arange(first, first + 10))
    assert len(evaluation.result().by_group) == 4000
    assert sum(cells) < 5 * 4000


def test_too_many_groups_over_batches_leave_the_accumulator_as_it_was():
    evaluation, zeros = fl.RegressionEvaluation(), np.zeros(60_000)
    evaluation.update(zeros, zeros, groups=np.arange(60_000))
    evaluation.update(zeros, zeros, groups=np.arange(60_000))
    with pytest.raises(ValueError, match="more than 100,000 distinct"):
        evaluation.update(zeros, zeros, groups=np.arange(60_000) + 50_000)
    assert evaluation.result().count == 120_000


def test_small_batches_of_changing_shape_and_weight(rng, monkeypatch):
    def report():
        evaluation, own = fl.BinaryEvaluation(), np.random.default_rng(1)
        for shape, weight, dtype in [
            ((3, 4), None, "f8"),
            ((2, 4), 2, "f8"),
            ((2, 5), None, "f8"),
            ((2, 5), 0, "f8"),
            ((2, 5), None, "f4"),
            ((4,), None, "f8"),
        ]:
            x = 3 * own.standard_normal(shape).astype(dtype)
            x[1] = nan if len(shape) == 1 else x[1]
            evaluation.update(x, own.random(shape) < 0.5, sample_weight=weight)
        return evaluation.result()

    found = report()
    monkeypatch.setattr("fastloss.evaluation.accumulator.SMALL_BATCH", 0)
    assert_same_report(found, report())
    assert (found.count, found.first_undefined) == (44, (12,))


def test_the_spelling_of_negatives_holds_across_batches_and_merges():
    first, second = fl.BinaryEvaluation(), fl.BinaryEvaluation()
    first.update([-2, 3], [0, 1]), second.update([-2, 3], [-1, 1])
    for call in (lambda: first.update([-2, 3], [-1, 1]), lambda: first.merge(second)):
        with pytest.raises(ValueError, match="both -1 and 0"):
            call()
    assert first.result().count == 2


@pytest.fixture
def few_scores(monkeypatch):
    monkeypatch.setattr(ranking, "MAX_SCORES", 1 << 14)
    monkeypatch.setattr(ranking, "KEPT_SCORES", 1 << 12)
    monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 1 << 11)


def test_grouped_scores_are_bounded_as_a_whole(few_scores, rng):
    y, groups = rng.random(200_000) < 0.4, rng.integers(0, 20, 200_000)
    scores, evaluation = rng.standard_normal(len(y)) + y, fl.BinaryEvaluation()
    evaluation.update(scores, y, groups=groups)
    assert len(pickle.dumps(evaluation)) < 2 * 16 * ranking.MAX_SCORES + 50_000
    for group, result in evaluation.result().by_group.items():
        own = groups == group
        assert result.auc == pytest.approx(
            metrics.roc_auc_score(y[own], scores[own]), abs=20 / 4096
        )


def test_thinned_scores_count_towards_the_limit(few_scores, rng):
    held, to_one_cell = ranking.Ranking(1, []), Move([np.zeros(1, np.intp)] * 2, 1)
    for scores in rng.random((100, 500)):
        piece = ranking.Piece.of(scores, rng.random(500) < 0.5, None, None, 1)
        held = held.combine([held, ranking.Ranking(1, [piece])], to_one_cell)
        assert ranking.entries([*held.pieces, *held.thinned]) <= ranking.MAX_SCORES
    assert held.thinned


def test_thinning_keeps_ties_and_counts(few_scores, rng):
    y = rng.random(100_000) < 0.3
    flags = (rng.random(len(y)) < 0.2 + 0.5 * y) * 1.0
    result = fl.evaluate_binary(flags, y, kind="scores")
    assert_close(result.average_precision, metrics.average_precision_score(y, flags), 1e-12)
    scores = rng.standard_normal(len(y))
    bins = fl.evaluate_binary(
        scores, y, sample_weight=np.exp(scores), binning="quantile", bins=4
    ).reliability
    assert_close(bins.count, np.histogram(fl.sigmoid(scores), bins.edges)[0], 0.002, 25)
    shares = (
        np.histogram(fl.sigmoid(scores), bins.edges, weights=np.exp(scores))[0]
        / np.exp(scores).sum()
    )
    assert_close(shares, np.full(4, 0.25), 0.005)


def test_reliability_intervals_follow_the_weights(rng):
    y = rng.random(2_000_000) < 0.006
    kept = y | (rng.random(len(y)) < 0.02)
    y, weights = y[kept], np.where(y[kept], 1, 50)
    for binning in ("uniform", "quantile"):
        bins = fl.evaluate_binary(
            np.full(len(y), 0.006), y, kind="probs", sample_weight=weights, bins=1, binning=binning
        ).reliability
        error = 0.006 * np.sqrt(1 / y.sum() + 1 / (~y).sum())
        assert_close(bins.accuracy_high - bins.accuracy_low, [2 * 1.96 * error], 0.03)
        assert bins.accuracy_low < bins.accuracy < bins.accuracy_high
    assert np.isnan(
        fl.evaluate_binary(y - 0.5, y, cluster=np.arange(len(y)) // 9).reliability.accuracy_low
    ).all()


def peak_beyond_the_result(call):
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - result.nbytes


def test_the_memory_promise(rng):
    a = rng.standard_normal((1500, 8), f32)
    a[0, 0] = 1e-12
    assert peak_beyond_the_result(lambda: fl.cdist(a, a)) < 4e6
    assert_close(
        fl.cdist(a[:300], a)[::50], fl.reference.distance(np.float64(a[:300:50, None]), a), 1e-6
    )
    x, index = np.zeros((1_000_000, 4), f32), np.zeros(1_000_000, int)
    assert peak_beyond_the_result(lambda: fl.log_probs(x, index)) < 4e6 + 0.02 * x.nbytes


@pytest.mark.parametrize("size", [1, 50])
def test_subnormal_results(size, isa):
    assert_close(np.log(-fl.log_sigmoid(np.full(size, 90, f32))), np.full(size, -90), 1e-5)
    assert_close(np.log(-fl.log_sigmoid(np.full(size, 720.0))), np.full(size, -720), 1e-10)


@pytest.mark.parametrize("width", [3, 100])
def test_a_mask_of_the_lowest_float_under_a_temperature(width, isa, dtype):
    def rows(low):
        p, q = np.full((2, 1, width), low, dtype)
        p[0, :3], q[0, :2] = [1, 2, -1e4], [1, 2.5]
        return p, q

    for call in [
        lambda p, q: fl.value_and_grad(fl.kl_divergence_with_logits)(p, q, temperature=0.5)[1],
        lambda p, q: fl.value_and_grad(fl.kl_divergence_with_logits, 1)(q, p, temperature=0.5)[1],
        lambda p, q: fl.kl_divergence_with_logits(p, q, temperature=0.5),
        lambda p, q: fl.js_divergence_with_logits(p, q, temperature=0.5),
        lambda p, q: fl.compare(p, q, temperature=0.5).kl,
        lambda p, q: fl.entropy_with_logits(q, temperature=0.5),
        lambda p, q: fl.evaluate(q, [0], temperature=0.5).entropy,
        lambda p, q: fl.cross_entropy(q, fl.softmax(p), temperature=0.5),
    ]:
        assert_close(call(*rows(np.finfo(dtype).min)), call(*rows(-2e4)), 1e-5)
