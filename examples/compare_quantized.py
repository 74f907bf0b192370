"""What rounding its weights to float16 does to distilgpt2, checked against a float64 computation.

Run: python examples/compare_quantized.py [TEXT_FILE]
"""

import math

import language_model

import fastloss as fl

model, inputs, labels = language_model.load()
reference = model(**inputs).logits[:, :-1]
candidate = model.half().float()(**inputs).logits[:, :-1]

result = fl.compare(reference, candidate, labels)
print(result)

counted = labels >= 0
log_p, log_q = (logits[counted].double().log_softmax(-1) for logits in (reference, candidate))
kl = (log_p.exp() * (log_p - log_q)).sum(-1)
at_p, at_q = (each.gather(1, labels[counted][:, None]) for each in (log_p, log_q))
print(f"\n{'':24}{'in float64':>14}{'error':>9}")
for name, found, exact, tolerance in [
    ("kl", result.kl, kl.mean(), 1e-4),
    ("kl_max", result.kl_max, kl.max(), 1e-4),
    ("kl_quantile(0.5)", result.kl_quantile(0.5), kl.quantile(0.5), 1e-2),
    (
        "top1_agreement",
        result.top1_agreement,
        (log_p.argmax(1) == log_q.argmax(1)).double().mean(),
        1e-12,
    ),
    ("reference_loss", result.reference_loss, -at_p.mean(), 1e-6),
    ("loss_difference", result.loss_difference, (at_p - at_q).mean(), 1e-4),
    (
        "probability_change_rms",
        result.probability_change_rms,
        (at_q.exp() - at_p.exp()).square().mean().sqrt(),
        1e-4,
    ),
]:
    print(f"{name:24}{exact:14.6g}{abs(found / exact - 1):9.0e}")
    assert math.isclose(found, exact, rel_tol=tolerance)
