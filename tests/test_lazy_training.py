"""`fastloss.torch` on `LinearLogits`, against autograd through the whole product."""

import tracemalloc

import numpy as np
import pytest
from cases import each_case

import fastloss as fl
from fastloss._losses.declaration import DECLARATIONS

torch = pytest.importorskip("torch")
flt = pytest.importorskip("fastloss.torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
F = torch.nn.functional


def layer(rng, shape, width, dtype=torch.float64):
    shapes = (*shape[:-1], width), (shape[-1], width), shape[-1:]
    return [torch.tensor(rng.standard_normal(x) / 2).to(dtype).requires_grad_() for x in shapes]


def whole(features, weight, bias, softcap=None):
    logits = F.linear(features, weight, bias)
    return logits if softcap is None else softcap * torch.tanh(logits / softcap)


def assert_same_gradients(found, expected, leaves, rng):
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-12)
    upstream = torch.tensor(rng.standard_normal(expected.shape))
    ours, theirs = (torch.autograd.grad(x, leaves, upstream) for x in (found, expected))
    torch.testing.assert_close(ours, theirs, rtol=1e-9, atol=1e-12)


def test_every_differentiable_loss_is_exported():
    declared = {name for name, each in DECLARATIONS.items() if each.differentiable}
    assert set(flt.__all__) == declared | {"log_probs", "linear_cross_entropy"}


@pytest.mark.parametrize(("reduction", "softcap"), [("none", None), ("sum", 2.0), ("mean", None)])
@each_case(lambda case: case.declaration.takes_lazy_logits and case.takes("reduction"))
def test_gradients_reach_the_layer_through_a_slice(case, reduction, softcap, rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.rows.MAX_ROWS", 4)
    shape, function, leaves = (3, 5, 11), getattr(flt, case.name), []
    held = [torch.tensor(x) for x in case.arrays(rng, shape, np.float64)]
    options, lazy = case.keywords(shape, reduction=reduction), list(held)
    options["sample_weight"] = torch.tensor(rng.integers(0, 3, shape[:-1]))
    for place in range(len(case.declaration.differentiable)):
        if case.domains[place] is None:
            leaves += (own := layer(rng, (3, 6, 11), 4 + place))
            held[place] = whole(*own, softcap)[:, 1:]
            lazy[place] = fl.LinearLogits(*own, softcap=softcap)[:, 1:]
    assert_same_gradients(function(*lazy, **options), function(*held, **options), leaves, rng)


def test_a_plain_teacher_and_a_lazy_student(rng):
    own, teacher = (
        layer(rng, (7, 11), 4),
        torch.randn(7, 11, dtype=torch.float64, requires_grad=True),
    )
    found = flt.kl_divergence_with_logits(teacher, fl.LinearLogits(*own), reduction="sum")
    expected = F.kl_div(whole(*own).log_softmax(-1), teacher.softmax(-1), reduction="sum")
    assert_same_gradients(found, expected, [*own, teacher], rng)


@pytest.mark.parametrize("softcap", [None, 1.5])
@pytest.mark.parametrize("picks", [(), (3,)])
def test_log_probs(picks, softcap, rng):
    own, index = layer(rng, (2, 5, 11), 4), torch.tensor(rng.integers(0, 11, (2, 5, *picks)))
    found = flt.log_probs(fl.LinearLogits(*own, softcap=softcap), index, temperature=0.5)
    expected = (whole(*own, softcap) * 2).log_softmax(-1).gather(-1, index.reshape(2, 5, -1))
    assert_same_gradients(found, expected.reshape(index.shape), own, rng)


@pytest.mark.parametrize("blocks", [1, 4, 16, 32])
def test_bfloat16_gradients_against_torchs(blocks, isa, rng, monkeypatch):
    """Up to 16 blocks each round the weight's gradient, as accumulating batches would."""
    monkeypatch.setattr("fastloss._sources.rows.MAX_ROWS", 256 // blocks)
    own, labels = (
        layer(rng, (256, 500), 64, torch.bfloat16),
        torch.tensor(rng.integers(0, 500, 256)),
    )
    wide = [x.detach().double().requires_grad_() for x in own]
    exact = torch.autograd.grad(F.cross_entropy(whole(*wide), labels), wide)
    plain = torch.autograd.grad(F.cross_entropy(whole(*own).float(), labels), own)
    ours = torch.autograd.grad(flt.cross_entropy(fl.LinearLogits(*own), labels), own)
    for found, theirs, truth in zip(ours, plain, exact, strict=True):
        assert found.dtype == torch.bfloat16
        if 1 < blocks <= 16 and found is ours[1]:
            assert (found - truth).norm() <= 2**-9 * blocks**0.5 * truth.norm()
        else:
            assert (found - truth).norm() <= (theirs - truth).norm()


@pytest.mark.parametrize("how", ["compiled", "checkpointed", "autocast"])
def test_a_distillation_step(how, rng):
    own, teacher = (
        layer(rng, (2, 6, 11), 4, torch.float32),
        layer(rng, (2, 6, 11), 7, torch.float32),
    )
    teacher, labels = [x.detach() for x in teacher], torch.tensor(rng.integers(0, 11, (2, 5)))

    def step(*own, logits_of=fl.LinearLogits):
        student, taught = logits_of(*own)[:, :-1], logits_of(*teacher)[:, :-1]
        soft = flt.kl_divergence_with_logits(taught, student, temperature=2.0)
        return soft + flt.cross_entropy(student, labels) + flt.log_probs(student, labels).mean() / 3

    expected = torch.autograd.grad(step(*own, logits_of=whole), own)
    if how == "compiled":
        loss = torch.compile(step, fullgraph=True, backend="aot_eager")(*own)
    elif how == "checkpointed":
        loss = checkpoint(step, *own, use_reentrant=False)
    else:
        with torch.autocast("cpu"):
            loss = step(*own)
    torch.testing.assert_close(torch.autograd.grad(loss, own), expected)


def test_forward_mode_raises_rather_than_gives_zeros():
    eye, label = torch.eye(2), torch.tensor([0])
    for loss in (
        lambda x: flt.linear_cross_entropy(x, eye, label),
        lambda x: flt.cross_entropy(x, label),
    ):
        with pytest.raises(RuntimeError):
            torch.func.jvp(loss, (torch.ones(1, 2),), (eye[:1],))


def test_checkpointing_keeps_no_gradient():
    features, weight = torch.randn(256, 8, requires_grad=True), torch.randn(4000, 8)

    def loss_of(features):
        return flt.cross_entropy(features @ weight.T, torch.arange(256))

    checkpoint(loss_of, features, use_reentrant=False)  # for what it imports
    tracemalloc.start()
    loss = sum(checkpoint(loss_of, features, use_reentrant=False) for _ in range(4))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 1 << 20  # each block's gradient takes 4 MB
    torch.testing.assert_close(
        torch.autograd.grad(loss, features), torch.autograd.grad(4 * loss_of(features), features)
    )


def test_a_new_temperature_at_each_compiled_step():
    logits, labels = torch.randn(4, 5, requires_grad=True), torch.arange(4)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def step(temperature):
        return flt.cross_entropy(logits, labels, temperature=temperature)

    for temperature in np.linspace(1, 3, 12).tolist():
        torch.testing.assert_close(step(temperature), F.cross_entropy(logits / temperature, labels))
