"""Arrays against protected pages: a read or write past either end kills the process."""

import ctypes
import mmap

import numpy as np
import pytest
from cases import each_case, has_gradient, is_transform

import fastloss as fl

PAGE = mmap.PAGESIZE


def protect(array):
    libc = ctypes.CDLL(None)
    assert libc.mprotect(ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes), 0) == 0


def pages(count):
    return np.frombuffer(mmap.mmap(-1, count * PAGE), np.uint8)


@pytest.fixture(scope="module")
def fenced():
    """Four stretches of memory, each between two protected pages."""
    stretches = [pages((1 << 18) // PAGE + 2) for _ in range(4)]
    for memory in stretches:
        protect(memory[:PAGE])
        protect(memory[-PAGE:])
    return [memory[PAGE:-PAGE] for memory in stretches]


def place(x, memory, at_end, order):
    room = memory[len(memory) - x.nbytes :] if at_end else memory[: x.nbytes]
    placed = room.view(x.dtype).reshape(x.shape, order=order)
    placed[...] = x
    return placed


@each_case()
@pytest.mark.parametrize("stored", [np.float16, np.float32, np.float64])
def test_no_access_past_either_end(case, stored, isa, rng, fenced):
    dtype = np.promote_types(stored, np.float32)
    for shape in [
        (1, case.narrowest),
        (16, 2),
        (32, 3),
        (17, 3),
        (16, 5),
        (32, 10),
        (33, 17),
        (3, 73),
        (17, 131),
        (5, 300),
        (2, 4113),
    ]:
        arrays, options = case.arrays(rng, shape, stored), case.keywords(shape)
        for at_end, order in [(True, "C"), (False, "C"), (True, "F")]:
            *placed, out = (
                place(x, memory, at_end, order)
                for x, memory in zip([*arrays, np.zeros(shape, dtype)], fenced, strict=False)
            )
            if has_gradient(case):
                result = fl.value_and_grad(case.function, out=out)(*placed, **options)[0]
            else:
                result = case.function(
                    *placed, **options, **{"out": out} if is_transform(case) else {}
                )
        case.check(arrays, options, dtype.type, result)


@pytest.mark.parametrize("stored", [np.uint8, np.float16, np.float32, np.float64])
def test_short_runs_are_not_overrun_at_the_end(stored, isa, fenced):
    for width in range(1, 40):
        x = place(np.ones((300, width + 1), stored), fenced[0], True, "C")[:, 1:]
        assert fl.lp_penalty(x, 1) == x.size


def test_an_int64_target_is_not_overrun(isa, dtype, fenced):
    for width in (*range(3, 20), 64):
        for gap in (0, 1):
            target = place(np.ones((256, width + gap), np.int64), fenced[0], True, "C")[:, gap:]
            assert fl.hinge_loss(np.zeros(target.shape, dtype), target) == 1


@pytest.mark.parametrize("stored", [np.float16, np.float32, np.float64])
def test_pages_between_runs_are_not_read(stored, isa):
    whole = pages(128).view(stored).reshape(64, 2, -1)
    whole[...] = 1
    for gap in whole[:, 1]:
        protect(gap)
    for part in (slice(None), slice(100), slice(-100, None), slice(-17, None)):
        x = whole[:, 0, part]
        assert fl.lp_penalty(x, 1) == x.size
        assert fl.norm(x, 1, axis=1).sum() == x.size


@pytest.mark.parametrize("stored", [np.float16, np.float32, np.float64])
def test_skipped_rows_are_not_read(stored, isa):
    x = pages(6).view(stored).reshape(6, -1)
    protect(x[1:3])
    protect(x[5])
    labels = np.array([0, -100, -100, 1, 2, -100])
    for loss in (fl.cross_entropy(x, labels), fl.evaluate(x, labels).loss):
        assert loss == pytest.approx(np.log(x.shape[1]), rel=1e-6)
    value, gradient = fl.value_and_grad(fl.kl_divergence_with_logits)(
        x, x, sample_weight=labels >= 0
    )
    assert value == 0
    assert not gradient.any()
