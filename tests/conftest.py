import os

import numpy as np
import pytest

import fastloss as fl
from fastloss import _core

FORCED = os.environ.get("FASTLOSS_ISA")


@pytest.fixture(params=[FORCED] if FORCED else fl.info()["available_isas"])
def isa(request):
    before = _core.current_isa()
    assert _core.select_isa(request.param)
    yield request.param
    _core.select_isa(before)


@pytest.fixture(params=[np.float32, np.float64], ids=["f32", "f64"])
def dtype(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def set_threads():
    yield fl.set_num_threads
    _core.set_num_threads(0)
