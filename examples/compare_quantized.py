"""Saves distilgpt2's hidden states once, and compares an 8-bit and a 4-bit copy against them.

Run: python examples/compare_quantized.py [TEXT_FILE]
"""

import copy
import json
import math
import subprocess
import sys
import tempfile

import language_model
import torch

import fastloss as fl

model, inputs, next_tokens = language_model.load()
labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)


def quantized(bits: int) -> torch.nn.Module:
    """The blocks' matrices, rounded in groups of 32 weights that share a scale."""
    copied = copy.deepcopy(model)
    for weight in copied.transformer.h.parameters():
        if weight.ndim == 2:
            groups = weight.view(-1, 32, weight.shape[1])
            step = groups.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 1)
            groups.copy_((groups / step).round() * step)
    return copied


with tempfile.TemporaryDirectory() as folder:
    log_probs = {}
    for name, each in {"fp32": model, "int8": quantized(8), "int4": quantized(4)}.items():
        hidden, head = each.transformer(**inputs).last_hidden_state, each.lm_head.weight
        with fl.LogitsWriter(f"{folder}/{name}") as writer:
            writer.add(fl.LinearLogits(hidden, head), labels)
        scored = hidden[:, :-1][next_tokens >= 0]
        log_probs[name] = (scored.double() @ head.double().T).log_softmax(-1)

    command = [sys.executable, "-m", "fastloss", "compare", *log_probs, "--shift", "1"]
    subprocess.run(command, cwd=folder, check=True)
    results = json.loads(subprocess.check_output([*command, "--json"], cwd=folder))

print()
reference = log_probs.pop("fp32")
for (name, log_q), result in zip(log_probs.items(), results, strict=True):
    exact = float((reference.exp() * (reference - log_q)).sum(-1).mean())
    print(f"{name}: KL in float64 {exact:.6g}; the error is {abs(result['kl'] / exact - 1):.0e}")
    assert math.isclose(result["kl"], exact, rel_tol=1e-3)
