"""Decides whether a new click model should replace the old one, and where to set its threshold.

Run: python examples/click_model.py [FILE]

It writes simulated clicks to FILE, which is clicks.parquet unless you name another.
"""

import sys

import numpy as np
import pandas as pd

import fastloss as fl

ROWS, USERS, MIN_PRECISION = 1_000_000, 50_000, 0.25


def simulate() -> pd.DataFrame:
    """The new model is better everywhere but in Norway. Each user has habits of their own."""
    rng = np.random.default_rng(0)
    user = rng.integers(0, USERS, ROWS)
    country = rng.choice(5, USERS, p=[0.45, 0.25, 0.15, 0.1, 0.05])[user]
    signal = 1.2 * rng.standard_normal(ROWS) - 4.2 + country / 8
    habit = 0.7 * rng.standard_normal(USERS)[user]
    noise = np.where(country == 4, 0.8, 0.4)
    return pd.DataFrame(
        {
            "user": user,
            "country": pd.Categorical.from_codes(country, ["US", "IN", "BR", "DE", "NO"]),
            "clicked": rng.random(ROWS) < fl.sigmoid(signal + habit),
            "new": fl.sigmoid(np.float32(signal + noise * rng.standard_normal(ROWS))),
            "old": fl.sigmoid(np.float32(signal + 0.6 * rng.standard_normal(ROWS))),
        }
    )


file = sys.argv[1] if sys.argv[1:] else "clicks.parquet"
with open(file, "xb") as new_file:  # which never overwrites real data
    simulate().to_parquet(new_file)

table = pd.read_parquet(file)
report = fl.evaluate_binary(
    table.new,
    table.clicked,
    kind="probs",
    baseline=table.old,
    groups=table.country,
    cluster=table.user,
    intervals=True,
)
print(report, end="\n\n")

gain = report.difference("auc")
print(f"The AUC changes by {gain.value:+.4f}, between {gain.low:+.4f} and {gain.high:+.4f}.")
worse = [name for name, group in report.by_group.items() if group.difference("auc").high < 0]
if gain.low > 0:
    print(
        "Ship the new model" + (f", but keep the old one in {', '.join(worse)}." if worse else ".")
    )
    threshold = report.best_threshold("recall", min_precision=MIN_PRECISION)
    print(f"For a precision of {MIN_PRECISION:.0%}, act on probabilities above {threshold:.3f}.")
else:
    print("Keep the old model: these clicks do not show that the new one is better.")
