"""Draws the loss curves and unit balls of docs/choosing-a-loss.md.

Run: python tools/draw_losses.py docs/losses.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import fastloss as fl

figure = Figure((12, 4), dpi=100, layout="constrained")
regression, classification, balls = figure.subplots(1, 3)
x = np.linspace(-3, 3, 601)

for loss in (fl.mse_loss, fl.mae_loss, fl.huber_loss):
    regression.plot(x, loss(x, 0 * x, reduction="none"), label=loss.__name__)
regression.set(title="Regression", xlabel="prediction − target", ylabel="loss", ylim=(0, 4))

positive = np.ones_like(x)
classification.plot(
    x,
    fl.binary_cross_entropy_with_logits(x, positive, reduction="none"),
    label="binary cross-entropy",
)
for squared in (False, True):
    classification.plot(
        x,
        fl.hinge_loss(x, positive, squared=squared, reduction="none"),
        label="squared " * squared + "hinge",
    )
classification.set(title="Classification", xlabel="score of a positive sample", ylim=(0, 4))

angles = np.linspace(0, 2 * np.pi, 2001)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
for p in (0.5, 1, 2, 4, np.inf):
    balls.plot(*(circle / fl.norm(circle, p, 1, keepdims=True)).T, label=f"p = {p:g}")
balls.set(title="Unit balls of the Lp norms", aspect="equal")

regression.legend(loc="upper center")
classification.legend()
balls.legend(loc="center left", bbox_to_anchor=(1, 0.5))
figure.savefig(sys.argv[1])
