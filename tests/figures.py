"""A row for each figure of each report, with its twin from scikit-learn, SciPy or plain NumPy.

A twin gets the samples that count, flattened; `d.draw` numbers their draws, and `d.column` their
columns. `test_figures.py` runs every row, and fails if a figure has none.
"""

import numpy as np
from scipy import special, stats
from sklearn import metrics


def mean(values, d):
    return np.average(values, weights=d.weight)


def stderr(values, d):
    """Of the weighted mean, by the sandwich formula."""
    draws = np.unique(d.draw, return_inverse=True)[1]
    residuals = np.bincount(draws, d.weight * (values - mean(values, d)))
    return np.sqrt((residuals**2).sum() * len(residuals) / (len(residuals) - 1)) / d.weight.sum()


def by_sklearn(function, prediction, **options):
    return lambda d: function(d.target, prediction(d), sample_weight=d.weight, **options)


def binned(stated, true, d, bins=15):
    """The count, mean probability and share that came true of each bin."""
    places = np.clip(np.ceil(stated * bins - 1e-9) - 1, 0, bins - 1).astype(int)
    weight, *sums = (np.bincount(places, d.weight * x, bins) for x in (1, stated, true))
    with np.errstate(invalid="ignore"):
        return np.bincount(places, minlength=bins), weight, *(x / weight for x in sums)


def ece(stated, true, d):
    _, weight, confidence, accuracy = binned(stated, true, d)
    return np.nansum(weight * np.abs(confidence - accuracy)) / weight.sum()


def reliability(stated, true, d):
    count, _, confidence, accuracy = binned(stated, true, d)
    return {"count": count, "confidence": confidence, "accuracy": accuracy}


def of_losses(loss):
    return {
        "loss_difference": lambda d: mean(loss(d.pred, d) - loss(d.other, d), d),
        "loss_difference_stderr": lambda d: stderr(loss(d.pred, d) - loss(d.other, d), d),
    }


EVERY_REPORT = {
    "count": lambda d: len(d.target),
    "undefined": lambda d: 0,
    "first_undefined": lambda d: None,
}


def of_predicted_classes(prediction):
    def per_class(d):
        options = {"labels": range(d.classes), "sample_weight": d.weight, "zero_division": 0}
        found = metrics.precision_recall_fscore_support(d.target, prediction(d), **options)
        iou = metrics.jaccard_score(d.target, prediction(d), average=None, **options)
        return dict(zip(["precision", "recall", "f1", "support"], found, strict=True), iou=iou)

    return {
        "accuracy": by_sklearn(metrics.accuracy_score, prediction),
        "balanced_accuracy": by_sklearn(metrics.balanced_accuracy_score, prediction),
        "macro_f1": by_sklearn(metrics.f1_score, prediction, average="macro"),
        "mean_iou": by_sklearn(metrics.jaccard_score, prediction, average="macro"),
        "mcc": by_sklearn(metrics.matthews_corrcoef, prediction),
        "kappa": by_sklearn(metrics.cohen_kappa_score, prediction),
        "per_class": per_class,
        "confusion": lambda d: metrics.confusion_matrix(
            d.target, prediction(d), labels=range(d.classes), sample_weight=d.weight
        ),
    }


def probs(logits):
    return special.softmax(logits, 1)


def at_target(rows, d):
    return rows[np.arange(len(rows)), d.target]


def cross_entropy(logits, d):
    return -at_target(special.log_softmax(logits, 1), d)


def top_k(k):
    return lambda d: mean(
        (np.argsort(-d.pred, 1, kind="stable")[:, :k] == d.target[:, None]).any(1), d
    )


def each_against_the_rest(function):
    def twin(d):
        scores = probs(d.pred)
        return np.mean(
            [function(d.target == c, scores[:, c], sample_weight=d.weight) for c in set(d.target)]
        )

    return twin


CLASSES = {
    **of_losses(cross_entropy),
    **of_predicted_classes(lambda d: d.pred.argmax(1)),
    "loss": lambda d: mean(cross_entropy(d.pred, d), d),
    "loss_stderr": lambda d: stderr(cross_entropy(d.pred, d), d),
    "total_loss": lambda d: cross_entropy(d.pred, d) @ d.weight,
    "perplexity": lambda d: 1 / stats.gmean(at_target(probs(d.pred), d), weights=d.weight),
    "ties": lambda d: ((d.pred == d.pred.max(1, keepdims=True)).sum(1) > 1).sum(),
    "entropy": lambda d: mean(stats.entropy(probs(d.pred), axis=1), d),
    "brier": lambda d: mean(((probs(d.pred) - np.eye(d.classes)[d.target]) ** 2).sum(1), d),
    "ece": lambda d: ece(probs(d.pred).max(1), d.pred.argmax(1) == d.target, d),
    "reliability": lambda d: reliability(probs(d.pred).max(1), d.pred.argmax(1) == d.target, d),
    "auc": each_against_the_rest(metrics.roc_auc_score),
    "average_precision": each_against_the_rest(metrics.average_precision_score),
    "top_k_accuracy": lambda d: {1: top_k(1)(d), 3: top_k(3)(d)},
}

LABELS = of_predicted_classes(lambda d: d.pred)


def log_loss(logits, d):
    return -special.log_expit(np.where(d.target, logits, -logits))


def is_above(d):
    return special.expit(d.pred) > 0.3


BINARY = {
    **of_losses(log_loss),
    "loss": by_sklearn(metrics.log_loss, lambda d: special.expit(d.pred)),
    "loss_stderr": lambda d: stderr(log_loss(d.pred, d), d),
    "normalized_loss": lambda d: (
        mean(log_loss(d.pred, d), d) / stats.bernoulli(mean(d.target, d)).entropy()
    ),
    "auc": by_sklearn(metrics.roc_auc_score, lambda d: d.pred),
    "average_precision": by_sklearn(metrics.average_precision_score, lambda d: d.pred),
    "brier": by_sklearn(metrics.brier_score_loss, lambda d: special.expit(d.pred)),
    "accuracy": by_sklearn(metrics.accuracy_score, is_above),
    "precision": by_sklearn(metrics.precision_score, is_above),
    "recall": by_sklearn(metrics.recall_score, is_above),
    "specificity": by_sklearn(metrics.recall_score, is_above, pos_label=0),
    "f1": by_sklearn(metrics.f1_score, is_above),
    "balanced_accuracy": by_sklearn(metrics.balanced_accuracy_score, is_above),
    "mcc": by_sklearn(metrics.matthews_corrcoef, is_above),
    "mean_prediction": lambda d: mean(special.expit(d.pred), d),
    "mean_target": lambda d: mean(d.target, d),
    "ece": lambda d: ece(special.expit(d.pred), d.target, d),
    "reliability": lambda d: reliability(special.expit(d.pred), d.target, d),
}


def r2(d):
    columns = [d.column == each for each in set(d.column)]
    return np.mean(
        [metrics.r2_score(d.target[c], d.pred[c], sample_weight=d.weight[c]) for c in columns]
    )


REGRESSION = {
    **of_losses(lambda pred, d: (pred - d.target) ** 2),
    "mae": by_sklearn(metrics.mean_absolute_error, lambda d: d.pred),
    "mse": by_sklearn(metrics.mean_squared_error, lambda d: d.pred),
    "mse_stderr": lambda d: stderr((d.pred - d.target) ** 2, d),
    "rmse": by_sklearn(metrics.root_mean_squared_error, lambda d: d.pred),
    "bias": lambda d: mean(d.pred - d.target, d),
    "max_error": lambda d: metrics.max_error(d.target, d.pred),
    "wape": lambda d: mean(abs(d.pred - d.target), d) / mean(abs(d.target), d),
    "r2": r2,
}


def kl(d):
    """`other` is the reference, and `pred` the candidate."""
    return stats.entropy(probs(d.other), probs(d.pred), axis=1)


def agrees(d):
    return d.pred.argmax(1) == d.other.argmax(1)


def change(d):
    return at_target(probs(d.pred) - probs(d.other), d)


def correlation(d):
    both = np.cov([at_target(probs(x), d) for x in (d.pred, d.other)], aweights=d.weight)
    return both[0, 1] / np.sqrt(both[0, 0] * both[1, 1])


def quantiles(values, shares, d):
    options = {"weights": d.weight, "method": "inverted_cdf"} if d.is_weighted else {}
    return {q: np.quantile(values, q, **options) for q in shares}


def accuracy(logits, d):
    return mean(logits.argmax(1) == d.target, d)


COMPARISON = {
    **of_losses(cross_entropy),
    "kl": lambda d: mean(kl(d), d),
    "kl_stderr": lambda d: stderr(kl(d), d),
    "kl_max": lambda d: kl(d).max(),
    "kl_quantiles": lambda d: quantiles(kl(d), (0.5, 0.9, 0.99), d),
    "worst": lambda d: d.position[np.argsort(-kl(d))[:10]],
    "worst_kl": lambda d: np.sort(kl(d))[::-1][:10],
    "top1_agreement": lambda d: mean(agrees(d), d),
    "top1_agreement_stderr": lambda d: stderr(agrees(d), d),
    "reference_loss": lambda d: mean(cross_entropy(d.other, d), d),
    "candidate_loss": CLASSES["loss"],
    "reference_perplexity": lambda d: np.exp(mean(cross_entropy(d.other, d), d)),
    "candidate_perplexity": CLASSES["perplexity"],
    "perplexity_ratio": lambda d: np.exp(CLASSES["loss_difference"](d)),
    "reference_accuracy": lambda d: accuracy(d.other, d),
    "candidate_accuracy": lambda d: accuracy(d.pred, d),
    "accuracy_difference": lambda d: accuracy(d.pred, d) - accuracy(d.other, d),
    "probability_change": lambda d: mean(change(d), d),
    "probability_change_rms": lambda d: np.sqrt(mean(change(d) ** 2, d)),
    "probability_change_quantiles": lambda d: quantiles(change(d), (0.01, 0.5, 0.99), d),
    "probability_correlation": correlation,
}

TWINS = {
    name: EVERY_REPORT | own
    for name, own in {
        "classes": CLASSES,
        "labels": LABELS,
        "binary": BINARY,
        "regression": REGRESSION,
        "comparison": COMPARISON,
    }.items()
}
