"""Each row of the table in docs/choosing-a-loss.md: their call and ours give the same."""

import re
from pathlib import Path

import numpy as np
import pytest

import fastloss as fl

PAGE = (Path(__file__).parent.parent / "docs/choosing-a-loss.md").read_text("utf-8")
ROWS = re.findall(r"(?m)^\| `([^`]+)` \| `([^`]+)` \|", PAGE.partition("## From other")[2])


def test_every_row_is_read():
    assert len(ROWS) == PAGE.partition("## From other")[2].count("\n| `") > 20


@pytest.mark.parametrize(("theirs", "ours"), ROWS, ids=[row[0] for row in ROWS])
def test_row(theirs, ours, rng):
    x, z = rng.standard_normal((2, 6, 4))
    arrays = {
        "x": x,
        "z": z,
        "p": fl.softmax(x),
        "q": fl.softmax(z),
        "y": np.arange(6) % 4,
        "t": (z > 0) * 1.0,
        "c": rng.random(4),
        "w": rng.random(6),
        "s": x[:, 0],
        "u": fl.sigmoid(x[:, 0]),
        "b": np.arange(6) % 2,
        "images": rng.standard_normal((2, 4, 3, 3)),
        "pixels": rng.integers(0, 4, (2, 3, 3)),
    }
    library = {
        "F": "torch.nn.functional",
        "torch": "torch",
        "special": "scipy.special",
        "stats": "scipy.stats",
        "metrics": "sklearn.metrics",
    }
    prefix = theirs.partition(".")[0]
    names = {prefix: pytest.importorskip(library[prefix]), "np": np} | arrays
    if prefix in ("F", "torch"):
        names |= {name: pytest.importorskip("torch").tensor(each) for name, each in arrays.items()}
    np.testing.assert_allclose(
        eval(ours, vars(fl) | arrays | {"np": np}), eval(theirs, names), 1e-9
    )
