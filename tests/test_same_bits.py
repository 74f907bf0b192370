"""Results depend neither on the threads nor on the other rows of a batch."""

import numpy as np
import pytest
from cases import (
    RELATIVE,
    counts,
    each_case,
    has_gradient,
    is_per_sample,
    log_probs,
    logits,
    normal,
    some_ignored,
)
from layouts import contiguous, fortran

import fastloss as fl


def results(case, arrays, options):
    if has_gradient(case):
        return fl.value_and_grad(case.function)(*arrays, **options)
    return (case.function(*arrays, **options),)


@each_case()
def test_any_thread_count(case, dtype, rng, set_threads):
    for shape, layout in [
        ((30011, 5), contiguous),
        ((151, 1001), contiguous),
        ((1, 150001), contiguous),
        ((40, 4001), fortran),
    ]:
        arrays = [layout(x) for x in case.arrays(rng, shape, dtype)]
        if some_ignored in case.makers:
            arrays[1][0] = 0
        found = set()
        for threads in (1, 2, 3):
            set_threads(threads)
            found.add(
                b"".join(
                    x.tobytes()
                    for x in results(case, arrays, case.keywords(shape, reduction="mean"))
                )
            )
        assert len(found) == 1


@each_case(lambda case: has_gradient(case) and case.makers[0] is not log_probs)
def test_with_or_without_the_gradient(case, dtype, rng):
    """nll_loss walks its rows only for a gradient, so it adds them in another order then."""
    for shape in [(3000, 7), (1500, 19), (600, 54), (400, 90), (150, 700), (40, 3000)]:
        for layout in (contiguous, fortran):
            arrays = [layout(x) for x in case.arrays(rng, shape, dtype)]
            options = case.keywords(shape, reduction="sum")
            np.testing.assert_array_equal(
                results(case, arrays, options)[0], case.function(*arrays, **options)
            )


@each_case(is_per_sample)
def test_any_batch(case, isa, dtype, rng):
    for shape in [(1100, 3), (70, 40), (70, 100), (300, 150), (7, 9000)]:
        for layout in (contiguous, fortran):
            arrays, options = (
                [layout(x) for x in case.arrays(rng, shape, dtype)],
                case.keywords(shape),
            )
            if case.takes("axis") and case.makers[0] in (logits, normal, counts):
                arrays[0][::5] *= 1e25  # neighbours that take the slow paths
            whole = results(case, arrays, options)
            for part in (slice(1, 2), slice(3, None), slice(shape[0] // 2)):
                for found, expected in zip(
                    results(case, [x[part] for x in arrays], options), whole, strict=True
                ):
                    np.testing.assert_array_equal(found, expected[part])


@pytest.mark.parametrize("layout", [contiguous, fortran])
@pytest.mark.parametrize("width", [5, 90])
@pytest.mark.parametrize("order", [2, 2.5])
def test_a_norm_after_rows_of_another_size(order, width, layout, isa, dtype, rng, set_threads):
    """Two of the sizes are borderline."""
    set_threads(1)
    limits = np.finfo(dtype)
    root = 1 / order
    smallest_safe = 2.0 ** (root * (-70 if dtype == np.float32 else -900))
    sizes = [limits.max**0.6, limits.max**root, 1, smallest_safe, limits.tiny, 0]
    parts = [
        (rng.standard_normal((2048, width)) * size / width**root).astype(dtype) for size in sizes
    ]
    for part in parts:
        expected = fl.norm(layout(part), order, axis=1)
        exact = fl.reference.norm(part.astype(np.longdouble), order, axis=1)
        np.testing.assert_allclose(
            expected, exact, rtol=RELATIVE[dtype], atol=limits.smallest_subnormal
        )
        for first in parts:
            found = fl.norm(layout(np.concatenate([first, part])), order, axis=1)
            np.testing.assert_array_equal(found[len(first) :], expected)


@pytest.mark.parametrize("width", [73, 150, 300])
def test_far_classes_in_and_out_of_cache(width, isa, dtype, rng):
    """Beyond 16 MB, the tiles are taller."""
    x = rng.standard_normal((width, (17 << 20) // 4 // width), dtype)
    for function in (fl.log_softmax, fl.norm):
        whole = function(x, axis=0)
        for part in (slice(100), slice(-600, None)):
            np.testing.assert_array_equal(function(x[:, part], axis=0), whole[..., part])


@pytest.mark.parametrize("function", [fl.logsumexp, fl.norm])
def test_rows_with_few_others_between_their_classes(function, isa, dtype, rng):
    """Up to three interleaved rows count as contiguous, and from four on as another layout."""
    x = rng.standard_normal((300, 40)).astype(dtype)
    contiguous_rows, far_apart = function(x.T.copy(), axis=1), function(x, axis=0)
    for k in (1, 2, 3, 4, 5, 17):
        expected = contiguous_rows if k < 4 else far_apart
        np.testing.assert_array_equal(function(x[:, :k].copy(), axis=0), expected[:k])
