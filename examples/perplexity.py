"""The perplexity of distilgpt2 on English text, from fastloss and from torch.

Run: python examples/perplexity.py [TEXT_FILE]
"""

import math

import language_model
import torch.nn.functional as F

import fastloss as fl
from fastloss.cli._bench.measure import peak_bytes, seconds_per_call

model, inputs, labels = language_model.load()
logits = model(**inputs).logits[:, :-1]  # not contiguous: torch must copy it, and fastloss does not

contenders = {
    "fastloss": lambda: fl.cross_entropy(logits, labels),
    "torch": lambda: F.cross_entropy(logits.flatten(0, 1), labels.flatten()),
}
exact = math.exp(F.cross_entropy(logits.flatten(0, 1).double(), labels.flatten()))

print(f"logits {tuple(logits.shape)}, {int((labels >= 0).sum())} tokens, {fl.info()['isa']}\n")
print(f"{'':10}{'perplexity':>12}{'ms':>8}{'extra MB':>10}{'error':>9}")
for name, loss in contenders.items():
    memory, perplexity, seconds = peak_bytes(loss), math.exp(loss()), seconds_per_call(loss, 1)
    error = abs(perplexity / exact - 1)
    print(f"{name:10}{perplexity:12.6f}{seconds * 1e3:8.1f}{memory / 1e6:10.1f}{error:9.0e}")
assert math.isclose(math.exp(contenders["fastloss"]()), exact, rel_tol=1e-6)
