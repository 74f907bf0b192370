"""Trains the SVM and the softmax classifier, scores = XW + b, on scikit-learn's digits."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.datasets import load_digits

import fastloss as fl

Array = NDArray[np.float64]
pixels, labels = load_digits(return_X_y=True)
X = pixels / 16


def train(loss: Callable[..., Any], p: int, strength: float = 0.0005) -> tuple[float, int, int]:
    """The minimum that L-BFGS finds, the rows it gets right, and the weights that are nearly 0."""
    data_term, penalty_term = fl.value_and_grad(loss), fl.value_and_grad(fl.lp_penalty)

    def objective(parameters: Array) -> tuple[float, Array]:
        W, b = parameters[:-10].reshape(64, 10), parameters[-10:]
        value, by_scores = data_term(X @ W + b, labels)
        penalty, by_weights = penalty_term(W, p, strength=strength)
        return value + penalty, np.append(X.T @ by_scores + by_weights, by_scores.sum(0))

    options = {"maxiter": 2000, "ftol": 0, "gtol": 1e-10}
    found = minimize(objective, np.zeros(650), jac=True, method="L-BFGS-B", options=options)
    W, b = found.x[:-10].reshape(64, 10), found.x[-10:]
    return found.fun, np.sum((X @ W + b).argmax(1) == labels), np.sum(abs(W) < 1e-3)


# L-BFGS assumes a smooth objective, so it only gets near the minimum of a hinge or an L1 penalty.
print(f"{'':14}{'objective':>18}{'right of 1797':>15}{'weights near 0':>16}")
for name, loss in {"softmax": fl.cross_entropy, "SVM": fl.multiclass_hinge_loss}.items():
    for p in (2, 1):
        minimum, right, zeros = train(loss, p)
        print(f"{f'{name}, L{p}':14}{minimum:18.14f}{right:15}{zeros:16}")
        if (name, p) == ("softmax", 2):  # convex and smooth, with a known optimum
            assert math.isclose(minimum, 0.26186454721717, rel_tol=1e-12)
            assert right == 1759

# A baseline that needs no training: each digit takes the label of the nearest other one.
print()
for order in (2, 1):
    distances = fl.cdist(X, X, order)
    np.fill_diagonal(distances, np.inf)
    print(f"{f'nearest, L{order}':32}{np.sum(labels[distances.argmin(1)] == labels):15}")
