"""From a Parquet file of simulated clicks to a report of two models by country.

Run: python examples/click_model.py [ROWS]
"""

import sys
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn import metrics

import fastloss as fl


def simulate(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    country = rng.choice(5, rows, p=[0.5, 0.25, 0.15, 0.08, 0.02])
    truth = rng.standard_normal(rows, np.float32) - 3 + np.float32(country / 4)
    return pd.DataFrame(
        {
            "country": pd.Categorical.from_codes(country, ["US", "IN", "BR", "DE", "NO"]),
            "clicked": rng.random(rows) < fl.sigmoid(truth),
            "new": fl.sigmoid(truth + 0.3 * rng.standard_normal(rows, np.float32)),
            "old": fl.sigmoid(truth + 0.5 * rng.standard_normal(rows, np.float32)),
        }
    )


def with_fastloss(file: str) -> fl.BinaryEvaluationResult:
    table = pd.read_parquet(file)
    return fl.evaluate_binary(
        table.new, table.clicked, kind="probs", baseline=table.old, groups=table.country
    )


def with_scikit_learn(file: str) -> dict[str, list[float]]:
    table = pd.read_parquet(file)
    return {
        name: [
            (loss := metrics.log_loss(part.clicked, part.new)),
            loss - metrics.log_loss(part.clicked, part.old),
            metrics.roc_auc_score(part.clicked, part.new),
            metrics.average_precision_score(part.clicked, part.new),
        ]
        for name, part in [("all", table), *table.groupby("country", observed=True)]
    }


with tempfile.TemporaryDirectory() as folder:
    file = f"{folder}/clicks.parquet"
    simulate(int(sys.argv[1]) if sys.argv[1:] else 3_000_000).to_parquet(file)
    pd.read_parquet(file)  # so that neither side pays for the first read
    start = time.perf_counter()
    report, middle = with_fastloss(file), time.perf_counter()
    theirs, end = with_scikit_learn(file), time.perf_counter()

print(f"{report}\n\nfastloss {middle - start:.2f} s, scikit-learn {end - middle:.2f} s")
for name, each in {"all": report, **report.by_group}.items():
    ours = [each.loss, each.loss_difference, each.auc, each.average_precision]
    np.testing.assert_allclose(ours, theirs[name], atol=1e-6)
