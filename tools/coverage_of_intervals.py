"""How often 95% intervals cover the truth, in seeded simulations, for docs/intervals.md."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import fastloss as fl

TRUTH_DRAWS = 4_000_000

type Scene = Callable[[np.random.Generator, int], Any]


def binary(
    rng: np.random.Generator,
    draws: int,
    rate: float = 0.3,
    rows: int = 1,
    weighted: bool = False,
    rounded: bool = False,
    order: str = "",
    batch: int = 0,
) -> Any:
    cluster = np.arange(draws).repeat(rows)
    shared = rng.standard_normal((2, draws))[:, cluster] * (0.7 if rows > 1 else 0)
    y = rng.random(len(cluster)) < fl.sigmoid(fl.logit(rate) + shared[0])
    z = 1.2 * (rng.standard_normal(len(y)) + 1.2 * y + shared[1] - 0.6) + fl.logit(rate)
    old = z + 0.6 * rng.standard_normal(len(y))
    arrays = {"pred": z.round() + 0.1 if rounded else z, "target": y, "baseline": old}
    if weighted:
        arrays["sample_weight"] = rng.exponential(size=len(y))
    if rows > 1:
        arrays["cluster"] = cluster
    if order:
        places = np.lexsort((z, y))
        if order == "periodic":  # each row is from another quarter of the sorted ones
            places = places.reshape(4, -1).T.ravel()
        arrays = {name: x[places] for name, x in arrays.items()}
    evaluation, size = (
        fl.BinaryEvaluation(threshold=rate, intervals=draws < 1e5),
        batch if batch and draws < 1e5 else len(y),
    )
    for first in range(0, len(y), size):
        evaluation.update(
            **{name: x[first : first + size] for name, x in arrays.items()}, kind="logits"
        )
    return evaluation.result()


def classes(rng: np.random.Generator, draws: int, length: int = 1) -> Any:
    y = rng.choice(4, (draws, length), p=[0.4, 0.3, 0.15, 0.15])
    skill = 1.5 + rng.standard_normal((draws, 1, 1)) * (0.5 if length > 1 else 0)
    z = rng.standard_normal((draws, length, 4)) + skill * np.eye(4)[y]
    old = z + 0.7 * rng.standard_normal(z.shape)
    return fl.evaluate(z, y, baseline=old, shift=0, top_k=2, auc=True, intervals=draws < 1e5)


def regression(rng: np.random.Generator, draws: int, weighted: bool = False) -> Any:
    y, error, more = rng.standard_normal((3, draws))
    weights = rng.exponential(size=draws) if weighted else None
    return fl.evaluate_regression(
        2 * y + error,
        2 * y,
        baseline=2 * y + error + more / 2,
        sample_weight=weights,
        intervals=draws < 1e5,
    )


def comparison(rng: np.random.Generator, draws: int) -> Any:
    y = rng.integers(0, 6, draws)
    z = rng.standard_normal((draws, 6)) + 1.5 * np.eye(6)[y]
    return fl.compare(z, z + 0.6 * rng.standard_normal(z.shape), y, intervals=draws < 1e5)


SCENES: dict[str, tuple[Scene, int, int]] = {  # with the draws, and the rows of each
    "binary": (binary, 200, 1),
    "binary, weighted": (lambda rng, n: binary(rng, n, weighted=True), 200, 1),
    "binary, clusters of 8": (lambda rng, n: binary(rng, n, rows=8), 200, 8),
    "binary, more clusters of 4": (lambda rng, n: binary(rng, n, rows=4), 2000, 4),
    "binary, 1% positive": (lambda rng, n: binary(rng, n, rate=0.01), 5000, 1),
    "binary, more at 1% positive": (lambda rng, n: binary(rng, n, rate=0.01), 15_000, 1),
    "binary, tied scores": (lambda rng, n: binary(rng, n, rounded=True), 200, 1),
    "binary, sorted rows": (lambda rng, n: binary(rng, n, order="sorted"), 3000, 1),
    "binary, periodic rows": (lambda rng, n: binary(rng, n, order="periodic"), 4096, 1),
    "binary, batches of 5": (lambda rng, n: binary(rng, n, batch=5), 200, 1),
    "classes": (classes, 200, 1),
    "classes, sequences of 10": (lambda rng, n: classes(rng, n, 10), 200, 10),
    "regression": (regression, 200, 1),
    "regression, weighted": (lambda rng, n: regression(rng, n, True), 200, 1),
    "comparison": (comparison, 200, 1),
}


def coverage(
    name: str, trials: int, truth_draws: int = TRUTH_DRAWS
) -> dict[str, tuple[float, float]]:
    """By figure: the share of the intervals that cover, and the share of trials that gave none."""
    (scene, draws, rows), rng = SCENES[name], np.random.default_rng(0)
    truth = scene(rng, max(truth_draws // rows, 100_000))
    covers: dict[str, list[float]] = {}
    for trial in range(trials):
        result = scene(rng, draws)
        if not trial:
            listed = result.to_dict()
            wanted = {
                x: (result.interval.__name__, x, truth.metrics()[x]) for x in listed["intervals"]
            }
            for x in listed.get("differences", ()):
                wanted[f"{x} − baseline"] = (
                    "difference",
                    x,
                    truth.metrics()[x] - truth.baseline.metrics()[x],
                )
        for label, (method, figure, value) in wanted.items():
            _, low, high, _ = getattr(result, method)(figure)
            covers.setdefault(label, []).append(np.nan if np.isnan(low) else low <= value <= high)
    covers.pop("mean_target − baseline", None)  # always 0
    given = {label: np.array(each)[~np.isnan(each)] for label, each in covers.items()}
    return {
        label: (each.mean() if len(each) else np.nan, 1 - len(each) / trials)
        for label, each in given.items()
    }


def main(trials: int) -> None:
    print("| Scene | Draws | Figures | Lowest | Median | Highest | Most often without one |")
    print("|---|--:|--:|---|--:|---|---|")
    for name, (_, draws, _) in SCENES.items():
        found = coverage(name, trials)
        shares = sorted((share, label) for label, (share, none) in found.items() if none < 1)
        missing = max((none, label) for label, (_, none) in found.items())
        low, high, none = ("{:.1%} `{}`".format(*x) for x in (shares[0], shares[-1], missing))
        median = np.median([share for share, _ in shares])
        cells = [name, f"{draws:,}", str(len(found)), low, f"{median:.1%}", high]
        print(f"| {' | '.join(cells)} | {none if missing[0] else ''} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 4000)
