"""Each drop-in against its original, in float64, and against the memory limit."""

import functools
import time

import numpy as np
import pytest
import scipy.special
import scipy.stats
import sklearn.metrics
from limit import bind_limit

from fastloss.compat import numpy as our_numpy
from fastloss.compat import scipy as our_scipy
from fastloss.compat import sklearn as our_sklearn

ORIGINALS = {
    our_scipy: (scipy.special, scipy.stats),
    our_numpy: (np.linalg,),
    our_sklearn: (sklearn.metrics,),
}


def calls(size):
    rng = np.random.default_rng(0)
    x, y, p = rng.standard_normal(size), rng.standard_normal(size), rng.uniform(0.01, 0.99, size)
    classes = 3 if size < 100 else 10
    rows, labels = (
        rng.dirichlet(np.ones(classes), size // classes),
        rng.permutation(size // classes) % classes,
    )
    bits = rng.permutation(size) % 2
    return {
        "logsumexp": (our_scipy, [x], {}),
        "logsumexp with b": (our_scipy, [x], {"b": p}),
        "softmax": (our_scipy, [x], {}),
        "log_softmax of rows": (our_scipy, [rows], {"axis": 1}),
        "expit": (our_scipy, [x], {}),
        "log_expit": (our_scipy, [x], {}),
        "logit": (our_scipy, [p], {}),
        "rel_entr": (our_scipy, [p, 1 - p], {}),
        "entropy": (our_scipy, [p], {}),
        "entropy with qk": (our_scipy, [p, 1 - p], {}),
        "norm": (our_numpy, [x], {}),
        "norm of rows": (our_numpy, [rows], {"axis": 1}),
        "vector_norm": (our_numpy, [x], {}),
        "log_loss": (our_sklearn, [labels, rows], {}),
        "log_loss binary": (our_sklearn, [bits, p], {}),
        "log_loss of strings": (our_sklearn, [labels.astype("U5"), rows], {}),
        "hinge_loss": (our_sklearn, [labels, rows], {}),
        "hinge_loss binary": (our_sklearn, [2 * bits - 1, x], {}),
        "mean_absolute_error": (our_sklearn, [x, y], {}),
        "mean_squared_error": (our_sklearn, [x, y], {}),
        "root_mean_squared_error": (our_sklearn, [x, y], {}),
        "root_mean_squared_error of columns": (
            our_sklearn,
            [x.reshape(-1, 2), y.reshape(-1, 2)],
            {},
        ),
    }


@pytest.fixture(scope="module", params=[10, 1000, 30_000, 1_000_000, 10_000_000])
def all_calls(request):
    return calls(request.param)


@pytest.mark.parametrize("case", calls(10))
def test_drop_in(case, all_calls, side_by_side):
    (module, arrays, options), name = all_calls[case], case.split()[0]
    original = next(getattr(each, name) for each in ORIGINALS[module] if hasattr(each, name))
    ours, theirs = (
        functools.partial(f, *arrays, **options) for f in (getattr(module, name), original)
    )
    expected, others = theirs(), {"original": theirs}
    pause = 0.2 if case == "norm" else 0  # the original runs on BLAS's threads
    if arrays[-1].size >= 1_000_000:
        time.sleep(pause)
        writes = np.shape(expected) == arrays[0].shape
        read = [*arrays[writes:], *(x for x in options.values() if np.ndim(x))]
        others["limit"] = bind_limit(read, arrays[0] if writes else None, False)
    np.testing.assert_allclose(
        side_by_side(ours, 5, pause=pause, **others), expected, rtol=1e-10, atol=1e-15
    )
