"""What mypy tells a user. Each line that must fail says so, and an unused `ignore` is an error."""

import inspect
from pathlib import Path

import pytest

import fastloss as fl
from fastloss._base.types import LossOptions
from fastloss._losses.declaration import DECLARATIONS

SNIPPETS = """
from typing import Any, assert_type
import numpy as np
from numpy.typing import NDArray
import fastloss as fl

x, y = np.zeros((4, 3)), [0, 1, 2, 0]
assert_type(fl.cross_entropy(x, y), np.float64)
assert_type(fl.cross_entropy(logits=x, target=y, label_smoothing=0.1), np.float64)
assert_type(fl.mse_loss(x, x, reduction="sum"), np.float64)
assert_type(fl.focal_loss(x, y, reduction="none"), NDArray[Any])
assert_type(fl.softmax(x), NDArray[Any])
assert_type(fl.norm(x), np.float64)
assert_type(fl.value_and_grad(fl.cross_entropy)(x, y), tuple[np.float64, NDArray[Any]])
assert_type(fl.evaluate(fl.LinearLogits(x, x), y).accuracy, float)
assert_type(fl.evaluate_binary(y, y, kind="probs").auc, float)
mean: float = fl.kl_divergence(x, x)

fl.cross_entropy("a", y)  # type: ignore
fl.cross_entropy(x, {1: 2})  # type: ignore
fl.cross_entropy(x, y).no_such_method()  # type: ignore
fl.cross_entropy(x, y, reduction="avg")  # type: ignore
fl.cross_entropy(x, y, weight=y)  # type: ignore
fl.value_and_grad(fl.mse_loss)(x)  # type: ignore
fl.evaluate(x, y, kind="probabilities")  # type: ignore
fl.evaluate(x, y, group=y)  # type: ignore
fl.evaluate_regression(y, y, shift=1)  # type: ignore
fl.LabelEvaluation().update(y, y, clusters=y)  # type: ignore
fl.evaluate_binary(y, y).acu  # type: ignore
fl.cross_entropy(x, y, reduction="none", label_smothing=0.1)  # type: ignore

import fastloss.torch as flt
flt.cross_entropy(x, y, reduction="none", label_smoothing=0.1)
flt.cross_entropy(x, y, label_smothing=0.1)  # type: ignore
flt.linear_cross_entropy(x, x, y, soft_cap=30)  # type: ignore
flt.log_probs(x, y, temprature=2)  # type: ignore
flt.norm(x, order=2)  # type: ignore
"""


def test_user_code(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(fl.__file__).parent.parent))
    # The optional libraries would only add to the time.
    skipped = "torch.*,dask.*,matplotlib.*,duckdb.*,polars.*,pandas.*,pyarrow.*,_pytest.*,pytest.*"
    Path("mypy.ini").write_text(f"[mypy]\n[mypy-{skipped}]\nfollow_imports = skip\n")
    report, _, status = api.run(["--strict", "--follow-imports=silent", "-c", SNIPPETS])
    assert status == 0, report


def test_reduction_none_accepts_every_option_of_a_loss():
    for each in DECLARATIONS.values():
        if each.takes("reduction"):
            names = inspect.signature(each.function).parameters.keys() - {"reduction"}
            assert names <= LossOptions.__optional_keys__
