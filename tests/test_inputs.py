"""Spellings of input, outputs, and errors."""

import tracemalloc

import numpy as np
import pytest
from cases import assert_close, each_case, is_transform
from layouts import LAYOUTS, contiguous, fortran, padded

import fastloss as fl

INTEGERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i2", ">i8"]
X = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("stored", [*INTEGERS, "f2", "g", ">g"])
def test_every_storage_type(stored, isa, rng):
    for shape in [(50, 3), (5, 300)]:
        x = rng.integers(-100 if "i" in stored else 0, 100, shape).astype(stored)
        for layout in LAYOUTS:
            expected = fl.log_softmax(layout(x.astype("f4" if stored == "f2" else "f8")))
            np.testing.assert_array_equal(fl.log_softmax(layout(x)), expected, strict=True)


@pytest.mark.parametrize("stored", [*INTEGERS, "f2", "f4", "f8", "g"])
def test_labels_of_every_type(stored, isa, dtype, rng):
    x, labels = rng.standard_normal((5, 60, 4)).astype(dtype), rng.integers(0, 2, (5, 60))
    expected = fl.cross_entropy(x, labels, reduction="none")
    for layout in LAYOUTS:
        found = fl.cross_entropy(x, layout(labels.astype(stored)), reduction="none")
        np.testing.assert_array_equal(found, expected, strict=True)


def test_large_integers(isa):
    assert fl.mae_loss(np.array([2**40, -(2**33)] * 20), np.zeros(40, "u8")) == (2**40 + 2**33) / 2
    assert fl.norm(np.array([2**63 + 2**62], "u8")) == 2.0**63 + 2.0**62


def test_every_float16(isa):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)[:, None]
    with np.errstate(invalid="ignore"):  # signalling NaNs
        expected = x[:, 0].astype(np.float32)
    for values in (x, np.repeat(x, 2, 1)[:, :1]):
        np.testing.assert_array_equal(fl.logsumexp(values), expected)


def test_result_types():
    half, single, double = (np.ones((2, 2), t) for t in ("f2", "f4", "f8"))
    for a, b, expected in [
        (half, half, "f4"),
        (half, single, "f4"),
        (single, double, "f8"),
        (single, [[1, 0]] * 2, "f4"),
        (half.astype(int), half.astype(bool), "f8"),
    ]:
        assert fl.mse_loss(a, b, reduction="none").dtype == expected
        assert type(fl.mse_loss(a, b)) is np.float64
    assert (
        fl.cross_entropy(single, [0.0, 1.0], class_weight=[1.0, 2.0], reduction="none").dtype
        == "f4"
    )
    assert type(fl.sigmoid(0.0)) is np.float64
    assert type(fl.logsumexp(single[0])) is np.float32


def test_containers(tmp_path):
    np.save(tmp_path / "x.npy", X)
    read_only = np.load(tmp_path / "x.npy", mmap_mode="r")
    for x in (
        X.tolist(),
        tuple(map(tuple, X)),
        read_only,
        memoryview(X),
        np.ma.array(X),
        np.ma.array(X, mask=False),
    ):
        np.testing.assert_array_equal(fl.softmax(x), fl.softmax(X), strict=True)


@each_case()
def test_broadcast_input(case, dtype, rng):
    for shape in [(40, 5), (3, 200)]:
        arrays = [np.broadcast_to(x[:1], x.shape) for x in case.arrays(rng, shape, dtype)]
        case.check(arrays, case.keywords(shape), dtype)
        arrays[0] = np.broadcast_to(arrays[0][:, :1], shape)
        case.check(arrays, case.keywords(shape), dtype)


@each_case()
def test_torch_tensors(case, isa, torch, rng):
    for shape in [(3, 9, 5), (2, 3, 90)]:
        options = case.keywords(shape)
        tensors = [torch.from_numpy(x) for x in case.arrays(rng, shape, np.float32)]
        tensors = [t.bfloat16()[:, :-1] if t.is_floating_point() else t[:, :-1] for t in tensors]
        arrays = [t.float().numpy() if t.is_floating_point() else t.numpy() for t in tensors]
        case.check(arrays, options, np.float32, case.function(*tensors, **options))


def test_tensors_of_every_dtype_and_class(torch):
    for name in [
        "bool",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "half",
        "bfloat16",
        "float",
        "double",
    ]:
        tensor = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, name)).permute(2, 0, 1)[1:]
        for spelling in (tensor, tensor[0, 1, 2], tensor[:0], torch.nn.Parameter(tensor, False)):
            assert fl.norm(spelling, 1) == spelling.double().sum()


def test_unusual_tensors(torch):
    negated = torch.tensor([1 + 2j, 3 + 5j]).conj().imag
    assert negated.is_neg()
    np.testing.assert_array_equal(fl.softmax(negated), fl.softmax(np.float32([-2, -5])))
    out = torch.empty(2)
    assert fl.softmax(torch.zeros(2), out=out) is out
    assert out.tolist() == [0.5, 0.5]
    for tensor, message in [
        (torch.zeros(2, device="meta"), "x is on device 'meta'"),
        (torch.eye(2).to_sparse(), "dense"),
        (torch.tensor([1j]), "real"),
        (torch.zeros(2).to(torch.float8_e4m3fn), "float8"),
    ]:
        with pytest.raises(TypeError, match=message):
            fl.softmax(tensor)
    with pytest.raises(ValueError, match=r"p\[1\] is -2"):
        fl.entropy(torch.tensor([1, -2], dtype=torch.bfloat16))


def test_bfloat16_of_ml_dtypes():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    np.testing.assert_array_equal(
        fl.softmax(X.astype(bfloat16)), fl.softmax(X.astype("f4")), strict=True
    )


@each_case(is_transform)
def test_out(case, isa, dtype, rng):
    for shape in [(70, 2), (70, 3), (40, 21), (9, 300), (40, 150), (2, 9001)]:
        for layout in (contiguous, padded, fortran):
            x, options = layout(*case.arrays(rng, shape, dtype)), case.keywords(shape)
            expected = case.function(x, **options)
            for out in (*(each(np.zeros_like(x)) for each in LAYOUTS[:-1]), x):
                assert case.function(x, out=out, **options) is out
                np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("width", [3, 101, 1001, 70001])
def test_out_larger_than_the_cache(width, isa, dtype, rng):
    x = rng.random(((25 << 20) // dtype().itemsize // width + 1, width), dtype)
    memory = np.zeros(x.size + 2, dtype)
    out = memory[1:-1].reshape(x.shape)
    for function in (fl.log_softmax, fl.logit):
        assert np.array_equal(function(x, out=out), function(x))
    mask = np.arange(len(x)) % 3
    expected = fl.value_and_grad(fl.entropy)(x, sample_weight=mask)[1]
    assert np.array_equal(
        fl.value_and_grad(fl.entropy, out=out)(x, sample_weight=mask)[1], expected
    )
    assert memory[0] == memory[-1] == 0


def test_inputs_are_not_copied(rng):
    x = rng.standard_normal((8, 65, 4001)).astype(">f2")[:, :-1]
    labels = rng.integers(0, 4001, x.shape[:2])
    tracemalloc.start()
    fl.cross_entropy(x, labels), fl.kl_divergence_with_logits(x, x[::-1]), fl.distance(x, x[0, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 50


def test_ignore_index_of_any_size():
    expected = fl.cross_entropy(X[:1].astype("f4"), [1])
    for ignored in (255, 0, -1, 2**31 - 1, -(2**63)):
        assert_close(
            fl.cross_entropy(X.astype("f4"), [1, ignored, ignored], ignore_index=ignored),
            expected,
            1e-6,
        )


ONES = np.ones((3, 4))
MISTAKES = [
    (
        lambda: fl.cross_entropy(X, [0, 4, 9]),
        ValueError,
        r"target\[1\] is 4; expected a class index in \[0, 4\)",
    ),
    (lambda: fl.nll_loss(X, [-100, 0, -1]), ValueError, r"target\[2\] is -1"),
    (lambda: fl.cross_entropy(X, [0, 1.5, 2]), ValueError, r"target\[1\] is 1.5"),
    (
        lambda: fl.cross_entropy(X.astype("f4"), [0, 1 + 1e-12, 2]),
        ValueError,
        r"target\[1\] is 1.0+1",
    ),
    (lambda: fl.cross_entropy(X, [0, np.nan, 2]), ValueError, r"target\[1\] is nan"),
    (
        lambda: fl.cross_entropy(X.astype("f4"), [0, 2**32, 2]),
        ValueError,
        r"target\[1\] is 4294967296",
    ),
    (
        lambda: fl.cross_entropy(X.astype("f4"), [0, 2**31 - 2, 2], ignore_index=2**31 - 1),
        ValueError,
        r"target\[1\]",
    ),
    (lambda: fl.cross_entropy(X, np.uint8([0, 156, 2])), ValueError, r"target\[1\] is 156"),
    (lambda: fl.cross_entropy(X[:, :0], [0, 0, 0]), ValueError, r"in \[0, 0\)"),
    (
        lambda: fl.cross_entropy(X, [9, 0, 7], sample_weight=[0, 1, 1]),
        ValueError,
        r"target\[2\] is 7",
    ),
    (lambda: fl.cross_entropy(X, [[0], [1], [2]]), ValueError, r"\(3, 4\).*\(3, 1\).*\(3,\)"),
    (lambda: fl.cross_entropy(X, 5 - X), ValueError, r"target\[1, 2\] is -1.0"),
    (
        lambda: fl.cross_entropy(X, [0, 1, 2], class_weight=[1, 1, 1]),
        ValueError,
        r"class_weight has shape \(3,\)",
    ),
    (
        lambda: fl.cross_entropy(X, [0, 1, 2], class_weight=[1, 1, 1, -2]),
        ValueError,
        r"class_weight\[3\] is -2",
    ),
    (
        lambda: fl.cross_entropy(X, [0, 1, 2], label_smoothing=1.5),
        ValueError,
        r"label_smoothing is 1.5.*\[0, 1\]",
    ),
    (lambda: fl.cross_entropy(X, [0, 1, 2], ignore_index=0.5), TypeError, "ignore_index"),
    (lambda: fl.cross_entropy(X, [0, 1, 2], reduction="avg"), ValueError, "reduction is 'avg'"),
    (lambda: fl.cross_entropy(X, [0, 1, 2], axis=2), ValueError, "axis 2"),
    (lambda: fl.cross_entropy(X, [0, 1, 2], axis=None), TypeError, "axis"),
    (lambda: fl.cross_entropy(X, None), TypeError, "target has dtype object"),
    (lambda: fl.cross_entropy_with_probs(X - 1, [1, 1, 2]), ValueError, r"probs\[0, 0\] is -1.0"),
    (lambda: fl.cross_entropy_with_probs(X, [1, 1, 2], eps=-1), ValueError, "eps is -1"),
    (lambda: fl.kl_divergence(ONES, 10 - X), ValueError, r"q\[2, 3\] is -1.0"),
    (lambda: fl.entropy(np.asfortranarray(1 - X)), ValueError, r"p\[0, 2\] is -1.0"),
    (lambda: fl.softmax(X, temperature=0), ValueError, "temperature is 0.*above 0"),
    (lambda: fl.softmax(X, temperature=np.nan), ValueError, "temperature is nan"),
    (lambda: fl.softmax(X, temperature="1"), TypeError, "temperature"),
    (lambda: fl.softmax(X, (0, -2)), ValueError, "twice"),
    (lambda: fl.softmax(X * 1j), TypeError, "x has dtype complex128"),
    (lambda: fl.softmax(["a"]), TypeError, "x has dtype <U1 and holds text"),
    (
        lambda: fl.cross_entropy(np.ones((2, 3, 4, 5)), np.ones((2, 4, 5))),
        ValueError,
        "pass axis=1",
    ),
    (lambda: fl.softmax([[1], [1, 2]]), ValueError, "x is not an array"),
    (lambda: fl.softmax(np.ma.masked_equal(X, 6)), ValueError, r"x is masked at \(1, 2\)"),
    (lambda: fl.softmax(X, out=np.empty((4, 3))), ValueError, "out has shape"),
    (lambda: fl.softmax(X, out=X.astype("f4")), TypeError, "out has dtype float32"),
    (lambda: fl.softmax(X, out=X.tolist()), TypeError, "out is a list"),
    (lambda: fl.softmax(X, out=np.broadcast_to(0.0, X.shape)), ValueError, "read-only"),
    (
        lambda: fl.softmax(X, out=np.lib.stride_tricks.as_strided(X.copy(), strides=(8, 8))),
        ValueError,
        "share memory",
    ),
    (lambda: fl.softmax(X[:2], out=X[1:]), ValueError, "out overlaps"),
    (lambda: fl.logit([0.5, 1.5]), ValueError, r"p\[1\] is 1.5"),
    (lambda: fl.binary_cross_entropy([-0.5], [1]), ValueError, r"probs\[0\] is -0.5"),
    (
        lambda: fl.binary_cross_entropy(ONES, ONES, pos_weight=[1, 1, -1, 1]),
        ValueError,
        r"pos_weight\[2\] is -1",
    ),
    (
        lambda: fl.binary_cross_entropy(ONES, ONES, pos_weight=[1, 1, 1]),
        ValueError,
        "pos_weight has shape",
    ),
    (lambda: fl.hinge_loss([1, 2], [1, 2]), ValueError, r"target\[1\] is 2"),
    (lambda: fl.multiclass_hinge_loss(X, ONES / 4), ValueError, r"target\[0, 0\] is 0.25"),
    (lambda: fl.multiclass_hinge_loss(X, ONES), ValueError, r"sum of target\[0\] is 4.0"),
    (lambda: fl.multiclass_hinge_loss(X, [0, 1, 2], variant="all"), ValueError, "variant"),
    (lambda: fl.mse_loss(X, X, sample_weight=[1, -1, 1]), ValueError, r"sample_weight\[1\] is -1"),
    (
        lambda: fl.mse_loss(X, X, sample_weight=[1, np.nan, 1]),
        ValueError,
        r"sample_weight\[1\] is nan",
    ),
    (
        lambda: fl.mse_loss(X, X, sample_weight=[1] * 4),
        ValueError,
        r"sample_weight has shape \(4,\)",
    ),
    (lambda: fl.huber_loss(X, X, delta=0), ValueError, "delta"),
    (lambda: fl.gaussian_nll_loss(X, X, 0.0), ValueError, "var is 0.0"),
    (lambda: fl.gaussian_nll_loss(X, X, X), ValueError, r"var\[0, 0\] is 0.0"),
    (lambda: fl.norm(X, "fro"), TypeError, "ord"),
    (lambda: fl.distance(X, X.T), ValueError, r"\(3, 4\).*\(4, 3\)"),
    (lambda: fl.lp_penalty(X, -1), ValueError, "p is -1"),
    (lambda: fl.set_num_threads(10**6), ValueError, "n is 1000000"),
    (lambda: fl.set_num_threads(0), ValueError, "n is 0"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISTAKES)
def test_mistake(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_too_many_axes():
    with pytest.raises(ValueError, match="33 axes; the limit is 32"):
        fl.softmax(np.ones((1,) * 33))
    assert fl.softmax(np.ones((1,) * 31 + (2,)), None).ravel().tolist() == [0.5, 0.5]


@pytest.mark.parametrize("shape", [(30000, 3), (700, 300), (2, 200000)])
def test_a_rejected_call_leaves_its_input_unchanged(shape, isa, dtype, rng):
    for layout in (contiguous, fortran):
        x = layout(rng.random(shape, dtype))
        x[-1, -1] = -1
        before, where = x.copy(), rf"\[{shape[0] - 1}, {shape[1] - 1}\] is -1"
        with pytest.raises(ValueError, match=where):
            fl.logit(x, out=x)
        for reduction in ("mean", "none"):
            with pytest.raises(ValueError, match=where):
                fl.value_and_grad(fl.entropy, out=x)(x, reduction=reduction)
            with pytest.raises(ValueError, match="sample_weight"):
                fl.value_and_grad(fl.entropy_with_logits, out=x)(
                    x, sample_weight=before[:, -1], reduction=reduction
                )
        np.testing.assert_array_equal(x, before)
