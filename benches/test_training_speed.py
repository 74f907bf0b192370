"""fastloss.torch and cdist against torch."""

import functools

import pytest
import torch
import torch.nn.functional as F
from torch_peer import has_bfloat16

import fastloss as fl
import fastloss.torch as flt
from fastloss.cli._bench.measure import peak_bytes


def backward(loss, leaves, *arguments):
    def step():
        for leaf in leaves:
            leaf.grad = None
        value = loss(*arguments)
        value.backward()
        return value.item()

    return step


def torch_kl(p, q):
    return F.kl_div(q.log_softmax(-1), p.log_softmax(-1), reduction="batchmean", log_target=True)


@pytest.mark.parametrize("loss", ["cross-entropy", "KL"])
def test_forward_and_backward_2048x32000(loss, side_by_side):
    x = torch.randn(2048, 32000, requires_grad=True)
    ours, theirs, arguments = {
        "cross-entropy": (flt.cross_entropy, F.cross_entropy, (x, torch.randint(32000, (2048,)))),
        "KL": (flt.kl_divergence_with_logits, torch_kl, (torch.randn(x.shape), x)),
    }[loss]
    compiled = backward(torch.compile(lambda *given: theirs(*given)), [x], *arguments)
    expected = compiled()
    # Several calls a round, since the first may pay for pages that the other side gave back.
    found = side_by_side(backward(ours, [x], *arguments), 3, budget=0.8, torch_compile=compiled)
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", ["256x100", "1024x1000"])
def test_training_step(shape, side_by_side):
    rows, classes = map(int, shape.split("x"))
    layer, x, y = (
        torch.nn.Linear(128, classes),
        torch.randn(rows, 128),
        torch.randint(classes, (rows,)),
    )
    ours, theirs = (
        backward(lambda loss=loss: loss(layer(x), y), list(layer.parameters()))
        for loss in (flt.cross_entropy, F.cross_entropy)
    )
    assert side_by_side(ours, 15, eager_torch=theirs) == pytest.approx(theirs(), rel=1e-5)


def test_linear_cross_entropy_step_4096x512x32000(side_by_side):
    x, weight = (torch.randn(rows, 512).div(8).requires_grad_() for rows in (4096, 32000))
    y, chunked = torch.randint(32000, (4096,)), torch.nn.LinearCrossEntropyOptions()
    ours, plain, theirs = (
        backward(loss, [x, weight], x, weight, y)
        for loss in (
            flt.linear_cross_entropy,
            lambda x, weight, y: F.cross_entropy(x @ weight.T, y),
            lambda *given: F.linear_cross_entropy(*given, options=chunked),
        )
    )
    notes = {"MB": round(peak_bytes(ours) / 1e6), "plain MB": round(peak_bytes(plain) / 1e6)}
    found = side_by_side(ours, 2, notes, pause=0.2, torch_chunked=theirs, plain_logits=plain)
    assert found == pytest.approx(plain(), rel=1e-5)


def bfloat16_head(shape, most_without_instructions):
    """Our loss and torch's two, each of the features, the weight and the labels."""
    tokens, width, classes = map(int, shape.split("x"))
    if not has_bfloat16() and tokens * width * classes > most_without_instructions:
        pytest.skip("torch would take minutes on a CPU without bfloat16 instructions")
    x, weight = (torch.randn(rows, width).div(width**0.25).bfloat16() for rows in (tokens, classes))
    chunked = torch.nn.LinearCrossEntropyOptions()
    losses = (
        flt.linear_cross_entropy,
        lambda x, weight, y: F.cross_entropy((x @ weight.T).float(), y),
        lambda *given: F.linear_cross_entropy(*given, options=chunked),
    )
    return losses, (x, weight, torch.randint(classes, (tokens,)))


@pytest.mark.parametrize(
    "shape",
    [
        "1x2048x128256",
        "64x2048x128256",
        "256x576x49152",
        "256x1152x262144",
        "256x4096x32000",
        "512x2048x128256",
        "2048x768x50256",
    ],
)
def test_bfloat16_head(shape, side_by_side):
    losses, arrays = bfloat16_head(shape, 2e10)
    ours, plain, chunked = (functools.partial(loss, *arrays) for loss in losses)
    found = side_by_side(ours, 3, plain_torch=plain, torch_chunked=chunked)
    assert float(found) == pytest.approx(float(plain()), rel=1e-2)


@pytest.mark.parametrize(
    "shape", ["64x576x49152", "256x2048x128256", "512x2048x32000", "2048x576x49152"]
)
def test_bfloat16_head_step(shape, side_by_side):
    losses, (x, weight, y) = bfloat16_head(shape, 2e9)
    leaves = [x.requires_grad_(), weight.requires_grad_()]
    ours, plain, chunked = (backward(loss, leaves, x, weight, y) for loss in losses)
    notes = {}
    for name, step in (("MB", ours), ("plain MB", plain)):
        x.grad = weight.grad = None
        notes[f"{name} beyond the gradients"] = round((peak_bytes(step) - weight.nbytes) / 1e6)
    found = side_by_side(ours, 3, notes, plain_torch=plain, torch_chunked=chunked)
    assert found == pytest.approx(plain(), rel=1e-2)


@pytest.mark.parametrize("columns", [3, 384, 4096])
@pytest.mark.parametrize("order", [2, 1], ids=["L2", "L1"])
def test_cdist_500x10000(order, columns, side_by_side):
    a, b = torch.randn(500, columns), torch.randn(10000, columns)
    rounds = 1 if order == 1 and columns > 1000 else 3
    found = side_by_side(
        lambda: fl.cdist(a, b, order), rounds, torch=lambda: torch.cdist(a, b, order)
    )
    assert found[:3] == pytest.approx(
        torch.cdist(a[:3].double(), b.double(), order).numpy(), rel=1e-5
    )
