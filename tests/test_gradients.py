"""Gradients against finite differences in long double, and against torch's autograd."""

import tracemalloc

import numpy as np
import pytest
from cases import (
    RELATIVE,
    argnums,
    assert_close,
    counts,
    distributions,
    each_case,
    has_gradient,
    needs_wider_type,
    one_hot,
    shares,
    some_ignored,
    unit,
)
from layouts import LAYOUTS, contiguous, fortran

import fastloss as fl
from fastloss._losses.declaration import Accuracy


def is_smooth(case):
    """Zero probabilities are on the edge of the domain."""
    return has_gradient(case) and case.makers[0] is not distributions


def size_of_operands(case, arrays, gradient):
    """0 where a gradient must have relative accuracy; else the size of what it subtracts."""
    soft = case.makers[-1] in (distributions, one_hot, unit) or "label_smoothing" in case.options
    if not soft and case.declaration.gradient_accuracy is Accuracy.RELATIVE:
        return 0
    samples = len(gradient) if case.takes("axis") else gradient.size
    if case.makers[0] in (counts, shares):
        term = 1 / np.minimum.reduce([x.sum(-1, keepdims=True) for x in arrays])
    else:
        is_divergence = case.declaration.accuracy is Accuracy.OF_DIVERGENCE
        term = np.ptp(arrays[0], -1, keepdims=True) + 1 if is_divergence else 1
    return np.abs(gradient).max(-1, keepdims=True) + term / samples


@each_case(is_smooth)
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_finite_differences(case, reduction, rng):
    needs_wider_type()
    for shape in [(6, 5), (3, 37)]:
        arrays = case.arrays(rng, shape, np.float64)
        options = case.keywords(shape, reduction=reduction, sample_weight=rng.random(shape[0]))
        for argnum in argnums(case):
            value, gradient = fl.value_and_grad(case.function, argnum)(*arrays, **options)
            np.testing.assert_array_equal(value, case.function(*arrays, **options))
            slopes = np.empty(shape)
            for index in np.ndindex(shape):
                moved = [x.astype(np.longdouble) for x in arrays]
                step, ends = 1e-6 * min(abs(moved[argnum][index]), 1), []
                for direction in (1, -2):
                    moved[argnum][index] += direction * step
                    ends.append(case.exact(moved, options))
                slopes[index] = np.sum(ends[0] - ends[1]) / (2 * step)
            assert_close(gradient, slopes, 1e-6, 1e-8 * np.abs(slopes).max())


@each_case(is_smooth)
def test_every_traversal_and_precision_agrees(case, isa, dtype, rng):
    """The differences above vouch for float64; it in turn vouches for the rest."""
    for shape in [(70, 2), (70, 3), (40, 13), (20, 45), (35, 150), (2, 9000)]:
        arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape, reduction="mean")
        wide = [x.astype(np.float64) for x in arrays]
        if some_ignored in case.makers:
            arrays[1][0] = wide[1][0] = 0
        for argnum in argnums(case):
            function = fl.value_and_grad(case.function, argnum)
            expected = function(*wide, **options)[1]
            operands = size_of_operands(case, wide, expected)
            for layout in LAYOUTS:
                gradient = function(*map(layout, arrays), **options)[1]
                assert gradient.dtype == dtype
                assert_close(gradient, expected, RELATIVE[dtype], RELATIVE[dtype] * operands, 1e-30)


@each_case(has_gradient)
def test_gradient_into_out_and_over_the_input(case, isa, dtype, rng):
    for shape in [(70, 3), (9, 45), (35, 150), (2, 9000)]:
        for layout in (contiguous, fortran):
            arrays = [layout(x) for x in case.arrays(rng, shape, dtype)]
            options = case.keywords(shape, reduction="sum")
            for argnum in argnums(case):
                expected = fl.value_and_grad(case.function, argnum)(*arrays, **options)
                for out in (np.empty(shape, dtype), arrays[argnum]):
                    function = fl.value_and_grad(case.function, argnum, out=out)
                    value, gradient = function(*arrays, **options)
                    assert gradient is out
                    np.testing.assert_array_equal(value, expected[0])
                    np.testing.assert_array_equal(gradient, expected[1])
                np.abs(arrays[argnum], out=arrays[argnum])  # valid again, for the next argument


@pytest.mark.parametrize("width", [3, 50])
def test_a_confident_target_keeps_its_gradient(width, isa, dtype):
    x = np.zeros((1, width), dtype)
    x[0, 1] = 40
    others = np.exp(np.longdouble(-40))
    expected = np.where(x == 40, -(width - 1) * others, others) / (1 + (width - 1) * others)
    assert_close(fl.value_and_grad(fl.cross_entropy)(x, [1])[1], expected, RELATIVE[dtype])
    binary = fl.value_and_grad(fl.binary_cross_entropy_with_logits)(x[0, 1:2], [1])[1]
    assert_close(binary, [-others / (1 + others)], RELATIVE[dtype])


def test_kl_gradient_of_close_rows(isa, rng):
    p = rng.standard_normal((4, 100)).astype(np.float32)
    q = p + np.float32(1e-4) * rng.standard_normal(p.shape, np.float32)
    soft_p, soft_q = (fl.reference.softmax(x.astype(np.longdouble)) for x in (p, q))
    gradient = fl.value_and_grad(fl.kl_divergence_with_logits, 1)(p, q, reduction="sum")[1]
    assert_close(gradient, soft_q - soft_p, 1e-5, 1e-5 * 1e-4 * soft_p)


def test_masked_classes_have_no_gradient(isa, dtype):
    x = np.array([[1, -np.inf, 0]], dtype)
    for loss, others, argnum in [
        (fl.cross_entropy, [[0]], 0),
        (fl.cross_entropy, [dtype([[0.5, 0, 0.5]])], 0),
        (fl.entropy_with_logits, [], 0),
        (fl.kl_divergence_with_logits, [x[:, ::-1]], 0),
        (fl.kl_divergence_with_logits, [x[:, ::-1]], 1),
        (fl.multiclass_hinge_loss, [[2]], 0),
    ]:
        gradient = fl.value_and_grad(loss, argnum)(x, *others)[1]
        assert gradient[0, 1] == 0
        assert gradient[0, 0] != 0
        assert np.isfinite(gradient).all()


def test_kinks_give_zero(isa):
    for loss, arguments in [
        (fl.mae_loss, ([1.0], [1.0])),
        (fl.rmse_loss, ([1.0], [1.0])),
        (fl.hinge_loss, ([1.0], [1])),
        (fl.multiclass_hinge_loss, ([1.0, 0.0], 0)),
        (fl.lp_penalty, ([0.0], 0.5)),
        *((fl.norm, ([0.0, 0.0], p)) for p in (0, 0.5, 1, 2, 3, -1, np.inf)),
    ]:
        assert not fl.value_and_grad(loss)(*arguments)[1].any()


@pytest.mark.parametrize(
    "shapes", [((5,), (70000, 5)), ((4, 1, 5), (3, 5)), ((4, 5), (5,)), ((), (6,))]
)
def test_distance_sums_over_broadcast_axes(shapes, rng):
    a, b = (rng.standard_normal(shape) for shape in shapes)
    slopes = (a - b) / np.linalg.norm(a - b, axis=-1, keepdims=True)
    slopes = slopes.sum(tuple(range(slopes.ndim - a.ndim)))
    slopes = slopes.sum(tuple(i for i, size in enumerate(a.shape) if size == 1), keepdims=True)
    assert_close(fl.value_and_grad(fl.distance)(a, b)[1], slopes, 1e-11)


def test_a_large_broadcast_operand_needs_little_memory(rng):
    a, b = rng.standard_normal((40000, 1, 32), np.float32), np.float32(rng.random((3, 32)))
    slopes = (a - b) / np.linalg.norm(a - b, axis=-1, keepdims=True)
    tracemalloc.start()
    value, gradient = fl.value_and_grad(fl.distance)(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < value.nbytes + gradient.nbytes + 4e6
    assert_close(gradient, slopes.sum(1, keepdims=True), 1e-5, 1e-5)
    np.testing.assert_array_equal(fl.value_and_grad(fl.distance, out=a)(a, b)[1], gradient)
    with pytest.raises(ValueError, match="overlaps"):
        fl.value_and_grad(fl.distance, out=b[0])(a[0, 0], b)


def test_arguments_by_keyword_and_mistakes():
    assert fl.value_and_grad(fl.mse_loss)(target=[0.0], pred=[3.0])[1].tolist() == [6]
    with pytest.raises(TypeError, match="expected one of"):
        fl.value_and_grad(fl.softmax)
    with pytest.raises(ValueError, match="by pred only"):
        fl.value_and_grad(fl.mse_loss, 1)


def torch_twins(torch):
    f = torch.nn.functional

    def share(x):
        return x / x.sum(-1, keepdim=True)

    def ce(x, t, class_weight=None, temperature=1.0, **options):
        return f.cross_entropy(x / temperature, t, class_weight, **options)

    def nll(x, t, class_weight=None):
        weight = 1 if class_weight is None else class_weight
        return f.nll_loss(x, t, class_weight) if t.ndim == 1 else -(x * t * weight).sum(-1).mean()

    def bce(function):
        def loss(x, t, pos_weight=1, label_smoothing=0, eps=0):
            t = t * (1 - label_smoothing) + label_smoothing / 2
            x = x.clamp(eps, 1 - eps) if eps else x
            one = torch.ones_like(t)
            return (
                pos_weight * t * function(x, one, reduction="none")
                + (1 - t) * function(x, 0 * one, reduction="none")
            ).mean()

        return loss

    def hinge(x, t, margin=1.0, squared=False, variant="sum"):
        t = t if t.ndim == 1 else t.argmax(-1)
        x, t, power = x[t >= 0], t[t >= 0], 1 + squared
        if variant == "sum":
            return f.multi_margin_loss(x, t, power, margin) * x.shape[1]
        best = x.scatter(1, t[:, None], -torch.inf).amax(1)
        return ((best - x.gather(1, t[:, None])[:, 0] + margin).relu() ** power).mean()

    def kl(log_p, log_q):
        return f.kl_div(log_q, log_p, log_target=True, reduction="batchmean")

    def soft(x, temperature=1.0):
        return (x / temperature).log_softmax(-1)

    return {
        "cross_entropy": ce,
        "nll_loss": nll,
        "cross_entropy_with_probs": lambda x, t, eps=0, **o: nll(
            share(x).clamp(min=eps).log(), t, **o
        ),
        "binary_cross_entropy_with_logits": bce(f.binary_cross_entropy_with_logits),
        "binary_cross_entropy": bce(f.binary_cross_entropy),
        "kl_divergence": lambda p, q: kl(share(p).log(), share(q).log()),
        "kl_divergence_with_logits": lambda p, q, **o: kl(soft(p, **o), soft(q, **o)),
        "entropy": lambda p: torch.special.entr(share(p)).sum(-1).mean(),
        "entropy_with_logits": lambda x, **o: -(soft(x, **o).exp() * soft(x, **o)).sum(-1).mean(),
        "multiclass_hinge_loss": hinge,
        "hinge_loss": lambda x, t, margin=1.0, squared=False: (
            (margin - (2 * t - 1) * x).relu() ** (1 + squared)
        ).mean(),
        "norm": lambda x, ord: torch.linalg.vector_norm(x, ord, -1) + 0 * x.sum(),
        "distance": lambda a, b, ord: torch.linalg.vector_norm(a - b, ord, -1),
        "mae_loss": f.l1_loss,
        "mse_loss": f.mse_loss,
        "rmse_loss": lambda x, t: f.mse_loss(x, t).sqrt(),
        "huber_loss": f.huber_loss,
        "gaussian_nll_loss": lambda x, t, var=1.0: f.gaussian_nll_loss(x, t, var, full=True),
        "lp_penalty": lambda x, p, strength: strength * (x.abs() ** p).sum(),
    }


@each_case(is_smooth)
def test_torch_autograd(case, isa, torch, rng):
    twin = torch_twins(torch).get(case.name) or pytest.skip("torch has no such loss")
    for shape in [(30, 7), (12, 90)]:
        arrays = case.arrays(rng, shape, np.float64)
        options = case.keywords(shape, reduction="mean")
        theirs = {
            k: torch.tensor(options[k]) if callable(v) else v for k, v in case.options.items()
        }
        for argnum in argnums(case):
            tensors = [torch.tensor(x, requires_grad=i == argnum) for i, x in enumerate(arrays)]
            expected = twin(*tensors, **theirs)
            expected.sum().backward()
            value, gradient = fl.value_and_grad(case.function, argnum)(*tensors, **options)
            slopes = tensors[argnum].grad.numpy()
            assert_close(value, expected.detach().numpy(), 1e-12)
            assert_close(gradient, slopes, 1e-12, 1e-13 * np.abs(slopes).max())
