"""Fits a temperature to an overconfident classifier of digits, and plots before and after.

Run: python examples/calibration.py [PICTURE]
"""

import sys

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import fastloss as fl

pixels, labels = load_digits(return_X_y=True)
training, fitting, testing = slice(0, 150), slice(150, None, 2), slice(151, None, 2)
model = LogisticRegression(alpha=1e-4, max_iter=5000).fit(pixels[training], labels[training])
logits = model.decision_function(pixels)

fitted = fl.fit_temperature(logits[fitting], labels[fitting])

figure = Figure((9, 4.5), dpi=130, layout="constrained")
for axes, (name, temperature) in zip(
    figure.subplots(1, 2), {"before": 1, "after": fitted}.items(), strict=True
):
    result = fl.evaluate(logits[testing], labels[testing], temperature=temperature, bins=8)
    title = f"{name}: T = {temperature:.2f}, loss {result.loss:.3f}, ECE {result.ece:.3f}"
    print(title)
    bins = result.reliability
    axes.plot([0, 1], [0, 1], "--", color="gray")
    axes.scatter(bins.confidence, bins.accuracy, s=10 + bins.count, alpha=0.7, clip_on=False)
    axes.set(
        title=title,
        xlabel="confidence (area shows samples)",
        ylabel="accuracy",
        xlim=(0, 1),
        ylim=(0, 1),
    )
figure.savefig(sys.argv[1] if sys.argv[1:] else "calibration.png")
