"""The stand-in for sklearn.metrics against the original."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from fastloss.compat import sklearn as stand_in


@functools.cache
def calls(rows):
    rng = np.random.default_rng(0)
    y, other = rng.integers(0, 20, (2, rows))
    pred, scores = np.where(rng.random(rows) < 0.7, y, other), rng.random(rows)
    clicked, probs = rng.random(rows) < scores, rng.dirichlet(np.ones(10), rows // 5)
    classes, names = np.arange(len(probs)) % 10, np.array([f"class {i}" for i in range(20)])
    macro = {"average": "macro"}
    return {
        "classification_report": ([y, pred], {}),
        "f1_score": ([y, pred], macro),
        "f1_score of pandas text": ([pd.Series(names[x[: rows // 5]]) for x in (y, pred)], macro),
        "f1_score of 10 labels": ([probs > 0.1, probs[::-1] > 0.1], macro),
        "confusion_matrix": ([y, pred], {}),
        "roc_curve": ([clicked, scores], {}),
        "precision_recall_curve": ([clicked, scores], {}),
        "roc_auc_score of 10 classes": ([classes, probs], {"multi_class": "ovr"}),
        "top_k_accuracy_score": ([classes, probs], {}),
        "r2_score": ([scores, scores**2], {}),
    }


@pytest.mark.parametrize("case", calls(100))
@pytest.mark.parametrize("rows", [100, 5_000_000])
def test_sklearn(rows, case, side_by_side):
    (arrays, options), name = calls(rows)[case], case.split()[0]
    ours, theirs = (
        functools.partial(getattr(module, name), *arrays, **options)
        for module in (stand_in, metrics)
    )
    assert side_by_side(ours, 9 if rows == 100 else 1, original=theirs) is not None
