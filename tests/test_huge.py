"""Real arrays with more elements than 32 bits count. Each takes under 9 GB."""

import numpy as np
import pytest
from cases import assert_close

import fastloss as fl

pytestmark = pytest.mark.slow


def test_more_than_2_to_the_32_elements():
    rows, width = (1 << 22) + 5, 1 << 10
    x = np.ones((rows, width), np.float16)
    x[-1, -1] = 9
    labels = np.full(rows, width - 1, np.int16)
    last = np.log1p((width - 1) * np.exp(-8.0))
    losses = fl.cross_entropy(x, labels, reduction="none")
    assert_close(losses[[0, -2, -1]], [np.log(width), np.log(width), last], 1e-5)
    assert_close(fl.lp_penalty(x), x.size + 80, 1e-6)
    assert fl.norm(x, np.inf) == 9
    assert fl.mae_loss(x, np.broadcast_to(np.float16(1), x.shape), reduction="sum") == 8
    assert fl.norm(x, np.inf, axis=0)[-2:].tolist() == [1, 9]
    x[-1, -2] = -1
    with pytest.raises(ValueError, match=rf"p\[{rows - 1}, {width - 2}\] is -1"):
        fl.entropy(x)


def test_one_row_of_more_than_2_to_the_31():
    width = (1 << 31) + 3
    x = np.ones(width, np.float32)
    x[-2] = 22
    total = np.log(width - 1 + np.exp(21.0))
    assert_close(fl.logsumexp(x), total + 1, 1e-6)
    assert_close(fl.cross_entropy(x, width - 2), total - 21, 1e-5)
    assert fl.norm(x, 0) == width
    scores = fl.score(x, width - 1)
    assert (scores.prediction, scores.rank) == (width - 2, width - 1)
    fl.log_softmax(x, out=x)
    assert_close(x[[0, -2, -1]], [-total, 21 - total, -total], 1e-5)
