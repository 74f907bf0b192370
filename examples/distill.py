"""Distils distilgpt2 into a small network, without ever holding the logits of either.

Run: python examples/distill.py [TEXT_FILE]
"""

import language_model
import torch
from torch import nn

import fastloss as fl
import fastloss.torch as flt

TEMPERATURE, WIDTH, STEPS = 2.0, 64, 20

teacher, inputs, next_tokens = language_model.load()
hidden = teacher.transformer(**inputs).last_hidden_state[:4, :-1]
tokens, labels = inputs["input_ids"][:4, :-1], next_tokens[:4]
taught = fl.LinearLogits(hidden, teacher.lm_head.weight)

torch.manual_seed(0)
torch.set_grad_enabled(True)
vocabulary = taught.shape[-1]
body = nn.Sequential(nn.Embedding(vocabulary, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Tanh())
head = nn.Linear(WIDTH, vocabulary)
optimizer = torch.optim.Adam([*body.parameters(), *head.parameters()], 0.02)

print(f"{'step':>4}{'KL':>10}{'loss':>10}")
history = []
for step in range(STEPS):
    student = fl.LinearLogits(body(tokens), head.weight, head.bias)
    kl = flt.kl_divergence_with_logits(
        taught, student, temperature=TEMPERATURE, sample_weight=labels >= 0
    )
    loss = flt.cross_entropy(student, labels)
    optimizer.zero_grad()
    (TEMPERATURE**2 * kl + loss).backward()
    optimizer.step()
    history.append(loss.item())
    if step % 5 == 0 or step == STEPS - 1:
        print(f"{step:4}{kl.item():10.4f}{loss.item():10.4f}")
assert history[-1] < history[0] / 2
