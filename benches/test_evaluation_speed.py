"""The evaluation functions against what they build on."""

import time
import tracemalloc

import numpy as np
import pytest

import fastloss as fl
from fastloss.cli._bench.workloads import Workload

SHAPES = [(1024, 50257), (50000, 1000)]


def allocated_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6, 1)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_score(shape, side_by_side):
    torch = pytest.importorskip("torch")

    @torch.compile(dynamic=False)
    def statistics(x, target):
        log_p, own = x.log_softmax(-1), x.gather(1, target[:, None])
        p, log_prob = log_p.exp(), log_p.gather(1, target[:, None])[:, 0]
        brier = (p * p).sum(-1) - 2 * log_prob.exp() + 1
        return log_prob, x.argmax(-1), (x > own).sum(-1), p.amax(-1), -(p * log_p).sum(-1), brier

    (x, target), _ = Workload("cross_entropy", shape).make_inputs()
    tensors = torch.from_numpy(x), torch.from_numpy(target)
    expected = statistics(*tensors)
    scores = side_by_side(
        lambda: fl.score(x, target),
        15,
        cross_entropy=lambda: fl.cross_entropy(x, target),
        evaluate=lambda: fl.evaluate(x, target),
        torch_compile=lambda: statistics(*tensors),
    )
    np.testing.assert_allclose(scores.brier, expected[-1], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("shape", [(512, 50257), (25000, 1000)], ids=str)
def test_compare(shape, side_by_side):
    (p, noise), _ = Workload("kl_divergence_with_logits", shape).make_inputs()
    q, target = p + 0.01 * noise, p.argmax(-1)
    result = side_by_side(
        lambda: fl.compare(p, q, target), 15, kl=lambda: fl.kl_divergence_with_logits(p, q)
    )
    assert result.kl == pytest.approx(fl.kl_divergence_with_logits(p, q), rel=1e-6)


def test_linear_cross_entropy(side_by_side):
    rng = np.random.default_rng(0)
    features, weight = (rng.standard_normal((rows, 768), np.float32) / 4 for rows in (2048, 50257))
    target, logits = rng.integers(0, 50257, 2048), features @ weight.T

    def fused():
        return fl.linear_cross_entropy(features, weight, target)

    notes = {"allocated_mb": allocated_megabytes(fused)}
    loss = side_by_side(
        fused, notes=notes, matmul_into_out=lambda: np.matmul(features, weight.T, out=logits)
    )
    time.sleep(0.5)  # BLAS's threads spin for a while
    assert loss == pytest.approx(fl.cross_entropy(logits, target), rel=1e-6)


def test_streaming_10_gb(side_by_side, tmp_path):
    (block, labels), _ = Workload("cross_entropy", (500, 50000)).make_inputs()
    path = tmp_path / "logits.npy"
    try:
        np.lib.format.open_memmap(path, "w+", np.float32, (100, *block.shape))[:] = block

        def evaluate(sequences):
            return fl.evaluate(
                np.load(path, mmap_mode="r")[:sequences], np.tile(labels, (sequences, 1))
            )

        notes = {"allocated_mb": allocated_megabytes(lambda: evaluate(100))}
        result = side_by_side(lambda: evaluate(100), 3, notes, first_1_gb=lambda: evaluate(10))
    finally:
        path.unlink()
    assert result.loss == pytest.approx(fl.cross_entropy(block, labels), rel=1e-6)
