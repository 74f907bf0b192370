"""Values and layouts on either side of each shortcut that the core takes."""

import functools

import numpy as np
import pytest
from cases import (
    RELATIVE,
    assert_close,
    counts,
    distributions,
    each_case,
    has_gradient,
    is_per_sample,
    is_transform,
    logits,
    takes_several_axes,
)
from layouts import LAYOUTS, contiguous, fortran

import fastloss as fl


@each_case(lambda case: takes_several_axes(case) and case.makers[0] is logits)
@pytest.mark.parametrize("layout", [contiguous, fortran])
def test_first_logits_at_any_distance_from_the_rest(case, layout, isa, dtype, rng):
    """Long rows are summed in a unit guessed from their first few logits."""
    firsts = [-np.inf, -1e9, -800, -700, -200, -177, -90, -60, -1, 0, 60, 90, 177, 200, 800, 1e6]
    for width, first_few in [(101, 1), (101, 16), (700, 40), (9001, 128)]:
        for offset in (0, -20, -100, -180, -750, 80, 176, 260, 705, 1e5):
            x = 2 * rng.standard_normal((len(firsts), width))
            x[:, :first_few] = np.array(firsts)[:, None]
            x = layout((x + offset).astype(dtype))
            options = case.keywords(x.shape)
            whole = case.function(x, **options)
            case.check([x], options, dtype, whole)
            np.testing.assert_array_equal(case.function(x[5:7], **options), whole[5:7])


@pytest.mark.parametrize("width", [5, 101, 20001])
def test_a_sure_class_has_probability_one(width, isa, dtype, rng):
    x = np.full((200, width), -np.inf, dtype)
    sure = np.arange(200), rng.integers(0, width, 200)
    x[sure] = 20 * rng.standard_normal(200)
    for layout in (contiguous, fortran):
        np.testing.assert_array_equal(fl.softmax(layout(x)), np.isfinite(x))
        np.testing.assert_array_equal(fl.log_softmax(layout(x))[sure], 0)


@pytest.mark.parametrize("width", [101, 40001])
def test_tied_tops_all_count(width, isa, dtype, rng):
    """Wherever the ties fall: in one lane, in neighbouring ones, or in different spans."""
    x = np.full((6, width), -30, dtype)
    x[:, 3] = 5
    x[range(6), [4, 19, 35, 67, width // 2, width - 1]] = 5
    exact = fl.reference.log_softmax(x.astype(np.longdouble))
    for layout in (contiguous, fortran):
        assert_close(fl.log_softmax(layout(x)), exact, RELATIVE[dtype])


@each_case(lambda case: case.makers in [(counts,), (distributions,)])
def test_entropy_at_any_sum_and_peak(case, isa, dtype, rng):
    for width in (6, 300):
        for total in (1e-25, 1e-6, 0.5, 0.89, 1, 1.12, 3, 1e4, 1e25):
            x = rng.random((12, width)) * 10.0 ** -np.arange(12)[:, None]
            x[:, 2] = 1
            x = (x / x.sum(1, keepdims=True) * total).astype(dtype)
            case.check([x], case.keywords(x.shape), dtype)


@each_case(lambda case: not case.takes("axis"))
def test_elements_in_runs_of_any_length(case, isa, dtype, rng):
    """A slice adds up in the order of its copy, whether its runs are packed or read in place."""
    for width in (*range(1, 35), 70, 1100, 2500):
        shape = (9000 // width + 1, width)
        arrays = case.arrays(rng, shape, dtype)
        sliced = [np.concatenate([x, np.full_like(x[:, :1], np.nan)], 1)[:, :-1] for x in arrays]
        for weights in (None, rng.random(shape[0]).astype(dtype)):
            options = case.keywords(shape, reduction="mean", sample_weight=weights)
            result = case.function(*sliced, **options)
            np.testing.assert_array_equal(result, case.function(*arrays, **options))
        case.check(arrays, options, dtype, result)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "shape",
    [(2, 9000, 2), (2, 7001, 5), (3, 5000, 16), (9, 130, 17), (40, 3, 300), (2, 2, 20011)],
)
def test_a_weight_per_run(shape, layout, isa, dtype, rng):
    """Runs end anywhere in a vector, and those of weight 0 hold NaN."""
    weights = rng.integers(0, 3, shape[:2])
    for stored, weight_type in [(dtype, np.float64), (np.float16, np.uint8)]:
        pred, target = rng.integers(-9, 9, (2, *shape)).astype(stored)
        exact = weights[..., None] * np.abs(pred - target).astype(np.float64)
        pred[weights == 0] = np.nan
        arrays = layout(pred), layout(target)
        options = {"sample_weight": layout(weights.astype(weight_type))}
        np.testing.assert_array_equal(fl.mae_loss(*arrays, **options, reduction="none"), exact)
        assert fl.mae_loss(*arrays, **options, reduction="sum") == exact.sum()


@pytest.mark.parametrize("period", [2, 7, 64, 511, 512, 513, 1023, 1024, 1025])
def test_weights_that_repeat_along_the_first_axis(period, isa, dtype, rng):
    shape = (40000 // period, period)
    pred, target = rng.integers(-9, 9, (2, *shape)).astype(dtype)
    weights = rng.integers(0, 5, (1, period))
    exact = weights * np.abs(pred - target)
    losses = fl.mae_loss(pred, target, sample_weight=weights, reduction="none")
    np.testing.assert_array_equal(losses, exact)
    assert fl.mae_loss(pred, target, sample_weight=weights, reduction="sum") == exact.sum()


BINARY = [fl.hinge_loss, fl.binary_cross_entropy, fl.binary_cross_entropy_with_logits]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("loss", BINARY)
def test_an_int64_target_equals_its_floats(loss, layout, isa, dtype, rng):
    for shape in [(700, 9), (130, 39), (3, 3000)]:
        x, target = layout(rng.random(shape).astype(dtype)), rng.integers(0, 2, shape)
        for reduction in ("none", "sum"):
            call = functools.partial(fl.value_and_grad(loss), x, reduction=reduction)
            found, expected = call(layout(target)), call(layout(target.astype(dtype)))
            for pair in zip(found, expected, strict=True):
                np.testing.assert_array_equal(*pair)


@pytest.mark.parametrize("bad", [2, -2, 2**32, 2**32 + 1, -(2**63)])
@pytest.mark.parametrize("loss", BINARY)
def test_a_bad_int64_target_in_any_lane(loss, bad, isa, dtype):
    for place in (0, 7, 8, 63, 2047):
        target = np.ones(2048, np.int64)
        target[place] = bad
        with pytest.raises(ValueError, match=rf"target\[{place}\]"):
            loss(np.full(2048, 0.5, dtype), target)


@pytest.mark.parametrize("large", [2**31, -(2**31) - 1, 2**40, -(2**62)])
def test_an_int64_beyond_32_bits_in_any_lane(large, isa):
    for place in (0, 7, 15, 16, 99):
        x = np.arange(100)
        x[place] = large
        for dtype in (np.float32, np.float64):
            found = fl.mae_loss(np.zeros(100, dtype), x, reduction="none")
            np.testing.assert_array_equal(found, np.abs(x).astype(found.dtype))


@each_case(lambda case: case.takes("axis") and (is_transform(case) or has_gradient(case)))
def test_columns_that_are_overwritten(case, isa, dtype, rng):
    """Narrow rows with far classes are worked on in place, unless their columns crowd the cache."""
    for shape in [(1600, 3), (1605, 20), (1024, 30)]:
        x, *others = map(fortran, case.arrays(rng, shape, dtype))
        options = case.keywords(shape)
        if is_transform(case):
            expected = case.function(x, **options)
            case.check([x], options, dtype, expected)
            case.function(x, **options, out=x)
        else:
            expected = fl.value_and_grad(case.function)(x, *others, **options)[1]
            fl.value_and_grad(case.function, out=x)(x, *others, **options)
        np.testing.assert_array_equal(x, expected)


@each_case(lambda case: is_per_sample(case) and case.takes("axis"))
def test_few_samples_between_the_classes(case, isa, dtype, rng):
    for samples in (4, 5, 13, 17, 130):
        shape = (samples, 700)
        for stored in (dtype, np.float16)[: 1 + (dtype == np.float32)]:
            arrays, options = case.arrays(rng, shape, stored), case.keywords(shape)
            case.check(arrays, options, dtype, case.function(*map(fortran, arrays), **options))


@pytest.mark.parametrize("bad", [-1, -1e-30, np.nan, np.inf])
def test_a_bad_weight_in_any_lane(bad, isa, dtype):
    x = np.ones(2500, dtype)
    for place in (0, 17, 63, 2047, 2499):
        weights = x.copy()
        weights[place] = bad
        with pytest.raises(ValueError, match=rf"sample_weight\[{place}\]"):
            fl.mse_loss(x, x, sample_weight=weights)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_for_any_run(bad, isa, dtype):
    x = np.ones((2048, 20), dtype)
    for place in (0, 17, 819, 820, 2047):
        weights = np.ones(len(x))
        weights[place] = bad
        with pytest.raises(ValueError, match=rf"sample_weight\[{place}\]"):
            fl.mse_loss(x, x, sample_weight=weights)


def test_gradient_of_a_mean_with_broadcast_weights(dtype, rng):
    pred, target = rng.standard_normal((2, 5, 7, 9)).astype(dtype)
    for shape in [(), (5,), (1, 7), (5, 1, 9)]:
        weights = rng.random(shape).astype(dtype)
        spread = np.broadcast_to(weights.reshape(shape + (1,) * (3 - len(shape))), pred.shape)
        exact = 2 * (pred - target) * spread / spread.sum(dtype=np.longdouble)
        gradient = fl.value_and_grad(fl.mse_loss)(pred, target, sample_weight=weights)[1]
        assert_close(gradient, exact, RELATIVE[dtype])


@pytest.mark.parametrize("width", [3, 20, 101, 700])
def test_a_hinge_that_is_met_costs_exactly_nothing(width, isa, dtype, rng):
    """The target's own term is added and taken off again, unless a score is not finite."""
    scores, labels = rng.standard_normal((40, width)).astype(dtype), rng.integers(0, width, 40)
    scores[range(40), labels] = rng.choice([10, 1e7, 1e30, np.inf], 40)
    for margin in (0.0, 0.1, 1.0):
        for layout in (contiguous, fortran):
            losses = fl.multiclass_hinge_loss(
                layout(scores), labels, margin=margin, reduction="none"
            )
            np.testing.assert_array_equal(losses, 0)


@pytest.mark.parametrize("width", [2, 4, 5, 8, 9, 16, 17, 32, 33])
def test_the_weight_of_every_class(width, isa, dtype, rng):
    labels = np.append(np.arange(width).repeat(3), -100)
    weights = rng.integers(0, 99, 2 * width)[::2]
    losses = fl.nll_loss(
        -np.ones((len(labels), width), dtype), labels, class_weight=weights, reduction="none"
    )
    np.testing.assert_array_equal(losses, [*weights.repeat(3), 0])


@pytest.mark.parametrize("shape", [(52, 75), (1024, 75), (1100, 75)])
def test_columns_of_a_larger_output(shape, isa, dtype, rng):
    """A last vector that is not full is written in place, as are columns that crowd the cache."""
    x = fortran(rng.standard_normal(shape).astype(dtype))
    whole = np.full((2048, shape[1]), 7, dtype, order="F")
    fl.log_softmax(x, out=whole[: len(x)])
    assert_close(
        whole[: len(x)], fl.reference.log_softmax(x.astype(np.longdouble)), RELATIVE[dtype]
    )
    np.testing.assert_array_equal(whole[len(x) :], 7)


@each_case(lambda case: is_per_sample(case) and case.takes("axis"))
def test_narrow_columns_of_halves(case, isa, rng):
    for shape in [(1500, 4), (1500, 9), (700, 33)]:
        arrays, options = case.arrays(rng, shape, np.float16), case.keywords(shape)
        widened = [x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays]
        np.testing.assert_array_equal(
            case.function(*map(fortran, arrays), **options),
            case.function(*map(fortran, widened), **options),
        )


@each_case(lambda case: len(case.makers) > 1 and not case.takes("axis"))
@pytest.mark.parametrize("shape", [(150, 5), (70, 19), (67, 299), (2, 9, 257), (67, 2100)])
def test_a_transposed_target(case, shape, isa, dtype, rng):
    arrays = case.arrays(rng, shape, dtype)
    options = case.keywords(shape, sample_weight=rng.random(shape[0]))
    given = [arrays[0], np.swapaxes(np.swapaxes(arrays[1], -1, -2).copy(), -1, -2), *arrays[2:]]
    case.check(given, options, dtype)
    both = [fl.value_and_grad(case.function)(*each, **options)[1] for each in (given, arrays)]
    assert_close(*both, 1e-6)


@pytest.mark.parametrize("stored", ["?", "i1", "i8", "f2", ">f4"])
@pytest.mark.parametrize("shape", [(1001, 4), (301, 37), (21, 2053)])
def test_transposed_labels_of_any_dtype(stored, shape, isa, dtype, rng):
    logits, labels = rng.standard_normal(shape).astype(dtype), rng.integers(0, 2, shape)
    found, expected = (
        fl.binary_cross_entropy_with_logits(logits, layout(labels.astype(stored)), reduction="none")
        for layout in (fortran, np.array)
    )
    np.testing.assert_array_equal(found, expected)
