"""Computes losses on a large batch, and times them against the NumPy reference."""

import functools

import numpy as np

import fastloss as fl
from fastloss.cli._bench.measure import seconds_per_call

rng = np.random.default_rng(0)
logits = 3 * rng.standard_normal((20_000, 1000), np.float32)
nearby = logits + 0.1 * rng.standard_normal(logits.shape, np.float32)
labels = rng.integers(0, 1000, 20_000)

print(f"20,000 × 1,000 float32 logits; {fl.info()['isa']}, {fl.get_num_threads()} threads\n")
print(f"{'':34}{'value':>11}{'ms':>8}{'NumPy ms':>10}{'speed-up':>10}")
for name, arrays in {
    "cross_entropy": (logits, labels),
    "entropy_with_logits": (logits,),
    "kl_divergence_with_logits": (logits, nearby),
    "binary_cross_entropy_with_logits": (logits, nearby > 0),
    "multiclass_hinge_loss": (logits, labels),
    "mse_loss": (logits, nearby),
    "norm": (logits,),
}.items():
    ours, twin = (
        functools.partial(getattr(module, name), *arrays) for module in (fl, fl.reference)
    )
    value, fast, slow = ours(), seconds_per_call(ours), seconds_per_call(twin)
    print(f"{name:34}{value:11.6g}{fast * 1e3:8.2f}{slow * 1e3:10.1f}{slow / fast:9.0f}×")
