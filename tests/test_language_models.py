"""Linear logits, and the log-probabilities of a few classes."""

import inspect
import tracemalloc

import numpy as np
import pytest
from cases import RELATIVE, SMALLEST, assert_close, logits, some_ignored
from layouts import LAYOUTS, contiguous, fortran
from test_evaluation import assert_same_report
from test_stops import causal_model

import fastloss as fl
from fastloss import reference
from fastloss._sources.linear import LinearRows


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("fastloss._sources.rows.BLOCK_BYTES", 8000)
    monkeypatch.setattr("fastloss._sources.linear.CHUNK_BYTES", 2000)


def layer(rng, softcap=None):
    """Lazy logits, and the same ones formed whole."""
    features, weight, bias = (rng.standard_normal(shape) for shape in [(5, 30, 6), (101, 6), 101])
    whole = features @ weight.T + bias
    whole = whole if softcap is None else softcap * np.tanh(whole / softcap)
    return fl.LinearLogits(features, weight, bias, softcap=softcap), whole


@pytest.mark.parametrize("softcap", [None, 3.0])
def test_linear_logits_stand_for_their_product(softcap, rng, small_blocks):
    (lazy, whole), (other, other_whole) = layer(rng, softcap), layer(rng)
    target = np.where(
        rng.random((5, 30)) < 0.5, np.roll(whole.argmax(-1), 1, 1), some_ignored(rng, whole.shape)
    )
    options = {"shift": 1, "mask": np.arange(5) != 2}
    for call in [
        lambda x, y: fl.score(x, target, **options),
        lambda x, y: fl.evaluate(x, target, groups=target % 2, sample_weight=target % 3, **options),
        lambda x, y: fl.compare(x, y, target, **options),
        lambda x, y: fl.compare(whole[1:, ::2], y[1:, ::2, :]),
        lambda x, y: fl.evaluate(x[3, 7], 5),
    ]:
        assert_same_report(call(lazy, other), call(whole, other_whole))
    for call in [
        lambda x: fl.fit_temperature(x, target, **options),
        lambda x: fl.cross_entropy(x, target, reduction="none"),
        lambda x: fl.log_probs(x, target, temperature=2),
        lambda x: fl.log_probs(x[..., :-1, :], np.stack([target, target % 7], -1)[:, 1:]),
        lambda x: fl.log_probs(x[0, 0], 3),
        *(lambda x, i=i: fl.top_k(x, 4)[i] for i in range(3)),
        lambda x: fl.top_k(x[0, 0], 4).rest,
    ]:
        assert_close(call(lazy), call(whole), 1e-11)


def test_linear_logits_on_dask_and_their_mistakes(rng):
    lazy, whole = layer(rng)
    target = some_ignored(rng, whole.shape)
    for call, error, message in [
        (lambda: fl.softmax(lazy), TypeError, "never formed whole"),
        (lambda: lazy[..., :5], IndexError, "leading axes"),
        (lambda: lazy[0, 0, 0], IndexError, "leading axes"),
        (lambda: fl.evaluate(lazy, target, axis=1), ValueError, "classes last"),
        (
            lambda: fl.evaluate(lazy, np.where(target == target[4, 9], 101, target)),
            ValueError,
            r"target\[\d, \d+\] is 101",
        ),
    ]:
        with pytest.raises(error, match=message):
            call()
    x, ids = causal_model(rng)
    with pytest.raises(ValueError, match="shift=1"):
        fl.evaluate(fl.LinearLogits(x, np.eye(500)), ids)
    da = pytest.importorskip("dask.array")
    assert_same_report(
        fl.evaluate(lazy, da.from_array(target, (2, 11))), fl.evaluate(whole, target)
    )


def test_rows_that_do_not_count_are_not_formed(rng, monkeypatch):
    (lazy, _), formed, form = layer(rng), [], LinearRows.form
    monkeypatch.setattr(
        LinearRows, "form", lambda *given: formed.append(len(given[1][0])) or form(*given)
    )
    target = some_ignored(rng, lazy.shape)
    fl.evaluate(lazy, target), fl.cross_entropy(lazy, target), fl.log_probs(lazy, target)
    assert sum(formed) == 3 * (target >= 0).sum()


def test_a_bfloat16_head_on_disk_is_never_widened_whole(rng, tmp_path, monkeypatch):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    monkeypatch.setattr("fastloss._sources.linear.CHUNK_BYTES", 1 << 18)
    weight = np.memmap(tmp_path / "head", bfloat16, "w+", shape=(8000, 256))
    weight[:] = rng.integers(-2, 3, weight.shape) / 8
    features, target = rng.integers(-2, 3, (9, 256)).astype(bfloat16), rng.integers(0, 8000, 9)
    tracemalloc.start()
    found = fl.cross_entropy(fl.LinearLogits(features, weight), target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weight.nbytes / 2
    assert_close(
        found, reference.cross_entropy(np.float64(features) @ np.float64(weight).T, target), 1e-6
    )


def test_narrow_class_weights_are_not_rounded_further():
    options = {"class_weight": np.float16([0.3, 0.7, 1.1]), "label_smoothing": 0.1}
    found = fl.linear_cross_entropy([[1.0]], [[100.0], [101.0], [102.0]], [2], **options)
    assert_close(found, reference.cross_entropy([[100.0, 101.0, 102.0]], [2], **options), 1e-13)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("fancy", [False, True])
def test_linear_cross_entropy(reduction, soft, fancy, dtype, rng, small_blocks):
    # Small whole numbers, so that the matrix product is exact.
    features, weight, bias = (
        rng.integers(-3, 4, shape).astype(dtype) for shape in [(5, 30, 6), (101, 6), 101]
    )
    target = (
        rng.dirichlet(np.ones(101), (5, 30)).astype(dtype)
        if soft
        else some_ignored(rng, (5, 30, 101))
    )
    options = {"reduction": reduction}
    if fancy:
        options |= {
            "label_smoothing": 0.1,
            "temperature": 2.0,
            "class_weight": rng.random(101),
            "sample_weight": np.arange(5),
        }
    expected = fl.cross_entropy(features @ weight.T + bias, target, **options)
    found = fl.linear_cross_entropy(features, weight, target, bias=bias, **options)
    assert found.dtype == expected.dtype
    assert_close(found, expected, RELATIVE[dtype])


def test_linear_cross_entropy_edges():
    weight = np.float32([[20], [0], [-1]])
    assert_close(fl.linear_cross_entropy(np.float32([1]), weight, 0), 2.819409661e-9, 1e-5)
    assert fl.linear_cross_entropy([[1], [np.nan]], weight, [1, -100]) == pytest.approx(20)
    with pytest.warns(RuntimeWarning, match="no samples"):
        assert np.isnan(fl.linear_cross_entropy([[1]], weight, [-100]))
    with pytest.raises(ValueError, match=r"target\[1\] is 3"):
        fl.linear_cross_entropy([[1], [1]], weight, [0, 3])
    with pytest.raises(ValueError, match="features has shape"):
        fl.linear_cross_entropy([[1, 2]], weight, [0])


def test_the_twins_have_the_same_parameters():
    for name in ("log_probs", "top_k"):
        ours, twin = (inspect.signature(getattr(module, name)) for module in (fl, reference))
        assert ours.parameters == twin.parameters


def awkward_rows(rng, width, dtype):
    x = logits(rng, (14, width))
    x[0], x[1], x[2], x[3] = np.sort(x[0]), -np.sort(x[1]), 7, np.round(x[3])
    x[4, 1:], x[5, ::2], x[6, -1] = -np.inf, -np.inf, np.inf
    x[7, rng.integers(width, size=2)] += 600  # the rest is tiny
    x[8] = np.arange(width) % 64 == 3
    x[9, 0], x[10], x[11, :2] = np.nan, -np.inf, np.inf
    return x.astype(dtype)


def check_top_k(x, k, dtype, found, **options):
    index, log_prob, rest = reference.top_k(x.astype(np.longdouble), k, **options)
    np.testing.assert_array_equal(found.index, index, strict=True)
    assert found.log_prob.dtype == found.rest.dtype == dtype
    assert_close(found.log_prob, log_prob, RELATIVE[dtype], 0, SMALLEST[dtype])
    assert_close(found.rest, rest, RELATIVE[dtype], 0, SMALLEST[dtype])


@pytest.mark.parametrize("width", [2, 3, 17, 64, 129, 300, 1000, 5003])
def test_top_k(width, isa, dtype, rng):
    x = awkward_rows(rng, width, dtype)
    for k in {1, 2, min(20, width), min(700, width), width - 1}:
        for temperature in (1, 0.7):
            check_top_k(
                x, k, dtype, fl.top_k(x, k, temperature=temperature), temperature=temperature
            )


@pytest.mark.parametrize("stored", [np.float16, np.float32, np.float64, np.int16])
def test_top_k_in_every_layout(stored, isa, rng):
    x, dtype = (
        logits(rng, (3, 9, 301)).astype(stored),
        np.float32 if stored in (np.float16, np.float32) else np.float64,
    )
    for layout in LAYOUTS:
        for axis in (-1, 1):
            check_top_k(x, 5, dtype, fl.top_k(layout(x), 5, axis=axis), axis=axis)
    assert fl.top_k(x[:0], 5).index.shape == (0, 9, 5)
    with pytest.raises(ValueError, match="k is 302"):
        fl.top_k(x, 302)


def test_top_k_on_any_thread_count(rng, set_threads):
    x, found = rng.standard_normal((99, 3001), np.float32), set()
    for threads in (1, 2, 3):
        set_threads(threads)
        found.add(b"".join(each.tobytes() for each in fl.top_k(x, 20)))
    assert len(found) == 1


@pytest.mark.parametrize("width", [2, 17, 300, 9001])
@pytest.mark.parametrize("layout", [contiguous, fortran])
def test_log_probs(width, layout, isa, dtype, rng):
    x = awkward_rows(rng, width, dtype)
    several = np.stack([x.argmax(1), some_ignored(rng, x.shape), np.zeros(14, int)], 1)
    for index in (several, several[:, 1], several[:1]):
        expected = reference.log_probs(x.astype(np.longdouble), index, temperature=0.7)
        found = fl.log_probs(layout(x), index, temperature=0.7)
        assert found.dtype == dtype
        assert_close(found, expected, RELATIVE[dtype], 0, SMALLEST[dtype])
        np.testing.assert_array_equal(
            fl.log_probs(layout(x).T, index.T, axis=0, temperature=0.7), found.T
        )
    several[5, 2] = -1
    with pytest.raises(ValueError, match=r"index\[5, 2\] is -1"):
        fl.log_probs(x, several)
    with pytest.raises(ValueError, match=r"index has shape \(13,\)"):
        fl.log_probs(x, several[1:, 0])
