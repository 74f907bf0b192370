"""Distils a classifier of digits into a small one, with fastloss.torch and with plain torch."""

import copy
from collections.abc import Callable

import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import Tensor, nn

import fastloss.torch as flt

TEMPERATURE = 3.0
torch.manual_seed(0)
pixels, labels = map(torch.tensor, load_digits(return_X_y=True))
pixels = pixels.float() / 16


def network(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(64, width), nn.Tanh(), nn.Linear(width, 10))


def train(model: nn.Module, loss_of: Callable[[Tensor], Tensor]) -> list[float]:
    optimizer, curve = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9), []
    for _ in range(300):
        optimizer.zero_grad()
        loss = loss_of(model(pixels))
        loss.backward()
        optimizer.step()
        curve.append(loss.item())
    return curve


teacher = network(256)
train(teacher, lambda logits: flt.cross_entropy(logits, labels))
taught = teacher(pixels).detach()


def with_fastloss(logits: Tensor) -> Tensor:
    kl = flt.kl_divergence_with_logits(taught, logits, temperature=TEMPERATURE)
    return TEMPERATURE**2 * kl + flt.cross_entropy(logits, labels)


def with_torch(logits: Tensor) -> Tensor:
    log_p, log_q = ((each / TEMPERATURE).log_softmax(-1) for each in (taught, logits))
    kl = F.kl_div(log_q, log_p, reduction="batchmean", log_target=True)
    return TEMPERATURE**2 * kl + F.cross_entropy(logits, labels)


student = network(16)
ours, theirs = (train(copy.deepcopy(student), loss) for loss in (with_fastloss, with_torch))
print(f"{'step':>4}{'fastloss':>12}{'torch':>12}")
for step in (0, 10, 30, 100, 299):
    print(f"{step:4}{ours[step]:12.6f}{theirs[step]:12.6f}")
torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=0)
