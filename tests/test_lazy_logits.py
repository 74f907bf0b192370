"""The bfloat16 product, and every loss of rows on `LinearLogits`, against float64."""

import tracemalloc

import numpy as np
import pytest
from cases import CASES, assert_close, each_case

import fastloss as fl
from fastloss._binding.arrays import as_array
from fastloss._binding.product import product

bfloat16 = pytest.importorskip("ml_dtypes").bfloat16


def is_lazy(case):
    return case.declaration.takes_lazy_logits


@pytest.mark.parametrize("features_dtype", [bfloat16, np.float32])
@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 16, 17, 47, 64, 65, 130])
def test_the_product(rows, features_dtype, isa, rng):
    for classes, width in [(1, 1), (5, 2), (7, 15), (97, 33), (200, 64), (13, 577)]:
        features = rng.standard_normal((2 * rows, width)).astype(features_dtype)[::-2]
        stored = np.full(
            (2 * classes, width + 3), np.nan, bfloat16
        )  # what lies beside must not count
        stored[::2, 1:-2] = rng.standard_normal((classes, width))
        for weight in (stored[::2, 1:-2], stored[::2, 1:-2][::-1]):
            around = np.full((classes + 1, rows + 2), 7, np.float32)
            out = around[:-1, 1:-1]
            product(as_array(weight, "weight"), as_array(features, "features"), out)
            a, b = weight.astype(float), features.astype(float).T
            assert_close(out, a @ b, 0, 1e-6 * (np.abs(a) @ np.abs(b)))
            out[:] = 7
            assert (around == 7).all()


def test_the_product_has_the_same_bits_on_any_thread_count(rng, set_threads):
    logits = fl.LinearLogits(*(rng.standard_normal((n, 300)).astype(bfloat16) for n in (70, 3000)))
    found = []
    for threads in (1, 3):
        set_threads(threads)
        found.append(fl.logsumexp(logits).tobytes())
    assert found[0] == found[1]


@pytest.mark.parametrize("tokens", [3, 40, 300])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_bfloat16_logits_are_never_rounded(tokens, layout, isa, rng):
    features, bias = (rng.standard_normal(n).astype(bfloat16) for n in ((tokens, 33), 501))
    weight = np.asarray(rng.standard_normal((501, 33)).astype(bfloat16), order=layout)
    logits = 9 * np.tanh((features.astype(float) @ weight.astype(float).T + bias.astype(float)) / 9)
    found = fl.logsumexp(fl.LinearLogits(features, weight, bias, softcap=9))
    assert_close(found, fl.reference.logsumexp(logits), 1e-6)


def test_every_loss_of_logits_takes_them():
    of_logits = {case.name for case in CASES if case.takes("axis") and case.takes("reduction")}
    of_others = {"cross_entropy_with_probs", "nll_loss", "entropy", "kl_divergence"}
    assert {case.name for case in CASES if is_lazy(case)} >= of_logits - of_others


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@each_case(lambda case: is_lazy(case) and case.takes("reduction"))
def test_a_loss_of_lazy_logits_is_that_of_their_product(case, reduction, rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.rows.MAX_ROWS", 4)
    shape = 3, 5, 11
    held, options = case.arrays(rng, shape, np.float64), case.keywords(shape, reduction=reduction)
    options["sample_weight"], lazy = rng.integers(0, 3, shape[:-1]), list(held)
    for place in range(len(case.declaration.differentiable)):
        if case.domains[place] is None:
            features, weight = rng.random((3, 5, 4 + place)), rng.random((11, 4 + place))
            held[place], lazy[place] = features @ weight.T, fl.LinearLogits(features, weight)
    assert_close(case.function(*lazy, **options), case.exact(held, options), 1e-11)


def test_memory_with_a_teacher_does_not_grow_with_the_tokens(rng, monkeypatch):
    monkeypatch.setattr("fastloss._sources.rows.BLOCK_BYTES", 4 << 20)
    student, teacher = (
        fl.LinearLogits(*(rng.random((n, width)).astype(bfloat16) for n in (2000, 8000)))
        for width in (16, 24)
    )
    tracemalloc.start()
    fl.kl_divergence_with_logits(teacher, student)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 << 20  # whole, the logits would take 128 MB


@pytest.mark.parametrize("softcap", [0, -30, np.inf, np.nan])
def test_a_softcap_is_positive_and_finite(softcap):
    with pytest.raises(ValueError, match="softcap"):
        fl.LinearLogits(np.ones((4, 3)), np.ones((5, 3)), softcap=softcap)


def test_the_feature_axis_cannot_be_sliced():
    logits = fl.LinearLogits(np.ones((4, 3)), np.ones((5, 3)))
    for index in (np.s_[:, ::-1, ...], np.s_[:, :2], np.s_[..., 0], np.s_[0, 0]):
        with pytest.raises(IndexError, match="leading axes"):
            logits[index]
    assert logits[1:, ...].shape == logits[1:, :].shape == (3, 5)
    assert logits[None, 1:].shape == logits[None, ..., 1:, :].shape == (1, 3, 5)


def test_bfloat16_does_not_leak_as_its_bits(torch, tmp_path):
    logits = fl.LinearLogits(torch.ones(1, 2).bfloat16(), torch.ones(3, 2).bfloat16())
    with fl.LogitsWriter(tmp_path) as writer:
        writer.add(logits)
        writer.add(torch.ones(1, 3).bfloat16())
    (saved, _), (plain, _) = fl.open_logits(tmp_path)
    for array in (logits.weight, logits.features, saved.weight, plain):
        assert array.astype(np.float32)[0, 0] == 1


def test_a_recorded_layer_is_refused_by_losses_and_taken_by_evaluation(torch):
    features, weight = torch.ones(2, 3, requires_grad=True), torch.ones(4, 3)
    recorded = fl.LinearLogits(features, weight)
    with torch.no_grad():
        legal = fl.LinearLogits(features, weight)
        with pytest.raises(TypeError, match=r"fastloss\.torch"):
            fl.cross_entropy(recorded[:], [0, 1])
    for call in (fl.logsumexp, fl.entropy_with_logits, lambda x: fl.log_probs(x, [0, 1])):
        with pytest.raises(TypeError, match=r"fastloss\.torch"):
            call(recorded)
    assert fl.cross_entropy(legal, [0, 1]) == pytest.approx(np.log(4))
    assert fl.evaluate(recorded, [0, 1]).loss == pytest.approx(np.log(4))


def test_a_weight_whose_memory_moves(torch):
    features, weight, labels = torch.randn(9, 64), torch.randn(3000, 64), torch.arange(9)
    logits = fl.LinearLogits(features, weight)
    before = fl.cross_entropy(logits, labels)
    weight.share_memory_()
    torch.full((3000, 64), 5.0)  # may take the memory that was freed
    assert fl.cross_entropy(logits, labels) == before
