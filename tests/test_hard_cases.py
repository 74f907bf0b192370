"""Small inputs that other loss libraries get wrong, and textbook examples, with known answers."""

import numpy as np
import pytest
from cases import assert_close
from numpy import float32 as f32
from numpy import inf

import fastloss as fl

pytestmark = pytest.mark.usefixtures("isa")

KNOWN = {
    "confident": (lambda m: m.cross_entropy(f32([[20, 0, -1]]), [0]), 2.819409661e-9),
    "confident log-softmax": (
        lambda m: m.log_softmax(f32([20, 0, -1])),
        [-2.819409661e-9, -20, -21],
    ),
    "shared offset": (lambda m: m.cross_entropy(f32([[3e7, 3e7 + 2, 3e7 - 4]]), [1]), 0.1291089088),
    "masked under a soft target": (
        lambda m: m.cross_entropy(f32([[1.5, -inf, 0.25]]), f32([[0.75, 0, 0.25]])),
        0.5644290813,
    ),
    "one infinite logit": (lambda m: m.softmax(f32([2, inf, -1])), [0, 1, 0]),
    "half-precision mean": (
        lambda m: m.cross_entropy(np.zeros((50000, 4), "f2"), np.zeros(50000, "i4")),
        1.386294361,
    ),
    "masked on both sides": (
        lambda m: m.kl_divergence_with_logits(f32([1, 0, -inf]), f32([0, 1, -inf])),
        0.4621171573,
    ),
    "order of KL": (
        lambda m: m.kl_divergence([[0.7, 0.2, 0.1]], [[0.25, 0.25, 0.5]]),
        0.5151610677,
    ),
    "infinite binary logits": (
        lambda m: m.binary_cross_entropy_with_logits(
            f32([-inf, inf, -inf]), [0, 1, 1], reduction="none"
        ),
        [0, 0, inf],
    ),
    "no clipping": (lambda m: m.binary_cross_entropy(f32([1e-20]), [1]), 46.05170189),
    "norm overflow": (lambda m: m.norm(f32([3e25, 4e25])), 5e25),
    "drift": (lambda m: m.norm(np.full(2**20, 0.1, f32)), 102.4000015),
    "wrap-around": (lambda m: m.distance(np.uint8([10, 200]), np.uint8([30, 100])), 101.9803903),
    "hinge with 0 and 1": (lambda m: m.hinge_loss([-2.0, 2.0], [0, 1]), 0),
    "two hinges": (
        lambda m: [
            m.multiclass_hinge_loss([[1, 2.5, 0.5], [2, 1.5, 0]], [0, 0], variant=v)
            for v in ("sum", "max")
        ],
        [1.75, 1.5],
    ),
    "SVM": (lambda m: m.multiclass_hinge_loss([[13, -7, 11]], [0], margin=10), 8),
    "H(p, q)": (lambda m: m.cross_entropy([0.7, 0.8, 0.3, 0.4], [0.25] * 4), 1.407411912),
    "H(p)": (lambda m: m.entropy_with_logits([0.5] * 4), 1.386294361),
    "KL": (lambda m: m.kl_divergence_with_logits([0.5] * 4, [0.7, 0.8, 0.3, 0.4]), 0.02111755135),
    "NLL of log-softmax": (
        lambda m: m.nll_loss(m.log_softmax([[1.0, 2.0, 3.0]]), [2]),
        0.4076059644,
    ),
    "norms": (lambda m: [m.norm([3, 0, -4], p) for p in (0, 1, 2, inf)], [2, 7, 5, 4]),
    "Gaussian": (
        lambda m: (
            m.gaussian_nll_loss([1.0, 2.0], [0.0, 4.0]) - m.mse_loss([1.0, 2.0], [0.0, 4.0]) / 2
        ),
        0.9189385332,
    ),
}


@pytest.mark.parametrize("module", [fl, fl.reference], ids=["fastloss", "reference"])
@pytest.mark.parametrize("name", KNOWN)
def test_known_value(name, module):
    call, expected = KNOWN[name]
    assert_close(np.asarray(call(module)), expected, 1e-5)


def test_kl_of_close_rows():
    kl = fl.kl_divergence_with_logits(f32([0.5, 1.5, -1, 2]), f32([0.5, 1.5, -1, 2.0001]))
    assert_close(kl, 1.242301034e-9, 1e-4)


def test_known_gradients():
    assert fl.value_and_grad(fl.norm)(f32([0, 0]))[1].tolist() == [0, 0]
    penalty = fl.value_and_grad(fl.lp_penalty)
    assert [penalty([3.0, 0.0, -4.0], p)[1].tolist() for p in (1, 2)] == [[1, 0, -1], [6, 0, -8]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.cross_entropy(f32([[1, 2, 3]]), [-1]), r"target\[0\] is -1"),
        (lambda: fl.kl_divergence(np.log([0.5, 0.5]), [0.5, 0.5]), r"p\[0\] is -0.69"),
        (lambda: fl.binary_cross_entropy_with_logits([2.0], [3.0]), r"target\[0\] is 3.0"),
        (lambda: fl.mse_loss([[1.0], [2.0], [4.0]], [1.0, 2.0, 4.0]), r"\(3, 1\).*\(3,\)"),
    ],
)
def test_known_mistake(call, message):
    with pytest.raises(ValueError, match=message):
        call()
