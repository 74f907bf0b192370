"""Calls a drop-in and its original on seeded input of every kind, and compares all that they do."""

import re
import warnings

import numpy as np
import pandas as pd

ROUNDS = 1000
DTYPES = ["f8"] * 6 + ["f4"] * 5 + ["f2", "i8", "i4", "u1", "?", ">f8", "c16", "g"]
SHAPES = [(), (0,), (1,), (7,), (300,), (0, 3), (5, 1), (6, 4), (3, 130), (4, 3, 5)]
AXES = [None, None, 0, 0, -1, -1, 1, (0, 1), (-1, 0), (0,), (), 3, (0, 0), 1.5]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def maybe(rng, **choices):
    return {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.6}


def contain(rng, x):
    """The values in one of the containers that callers use."""
    kind = pick(rng, ["array"] * 8 + ["list", "list", "pandas", "pandas", "fortran", "masked"])
    if kind == "pandas" and x.ndim in (1, 2) and x.dtype.isnative:
        return (pd.Series if x.ndim == 1 else pd.DataFrame)(x, index=np.arange(len(x)) + 5)
    if kind == "masked" and x.dtype.kind == "f":
        return np.ma.masked_greater(x, 1)
    return x.tolist() if kind == "list" else np.array(x, order="F") if kind == "fortran" else x


def spoil(rng, x, share=0.25):
    if x.dtype.kind == "f" and x.size and rng.random() < share:
        x.flat[rng.integers(x.size, size=2)] = pick(rng, [0, 1, -1, np.inf, -np.inf, np.nan])
    return x


def numbers(rng, shape=None, low=-4, high=4, dtypes=DTYPES):
    shape = pick(rng, SHAPES) if shape is None else shape
    dtype = np.dtype(pick(rng, dtypes))
    x = rng.uniform(low, high, shape) if dtype.kind in "fc" else rng.integers(0, 4, shape)
    return contain(rng, spoil(rng, np.asarray(x).astype(dtype)))


def outcome(function, args, kwargs):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            return type(error), None
    return result, {warning.category for warning in caught}


def rounded(text):
    """A report prints a sum of weights to its last digit, which depends on the order of adding."""
    return re.sub(r" +(\d+\.\d{10,})$", lambda x: f" {float(x[1]):.9f}", text, flags=re.MULTILINE)


def assert_same(ours, theirs, precision):
    assert type(ours) is type(theirs)
    if isinstance(theirs, str):
        assert rounded(ours) == rounded(theirs)
        return
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if theirs is None:
        return
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, precision)
        return
    if isinstance(theirs, pd.Series | pd.DataFrame):
        assert ours.index.equals(theirs.index)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    # The originals' own rounding errors, some of them absolute, set this tolerance.
    np.testing.assert_allclose(ours, theirs, rtol=100 * precision, atol=20 * precision)


def compare_call(ours, theirs, args, kwargs):
    """Says whether the call had a result."""
    expected, expected_warnings = outcome(theirs, args, kwargs)
    found, found_warnings = outcome(ours, args, kwargs)
    if isinstance(expected, type) or isinstance(found, type):
        assert found is expected
        return False
    assert found_warnings == expected_warnings
    dtypes = [
        np.asarray(x).dtype for x in (*args, *kwargs.values(), expected) if hasattr(x, "shape")
    ]
    assert_same(
        found,
        expected,
        max(float(np.finfo(d).eps) for d in [np.dtype(float), *dtypes] if d.kind == "f"),
    )
    return True


def differential(ours, theirs, draw, rounds=ROUNDS):
    rng, results = np.random.default_rng(0), 0
    for _ in range(rounds):
        args, kwargs = draw(rng)
        try:
            results += compare_call(ours, theirs, args, kwargs)
        except AssertionError as error:
            with np.errstate(all="ignore"), np.printoptions(threshold=12):
                error.add_note(f"called with {args} {kwargs}")
            raise
    assert results > rounds / 8
