import os

import numpy as np
import pytest

import fastloss as fl
from fastloss._binding import core

FORCED = os.environ.get("FASTLOSS_ISA")


def pytest_collection_modifyitems(items):
    """A test runs on each instruction set in a row, so that they can share its truth."""
    places = {}

    def place(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        others = [id(value) for name, value in parameters.items() if name != "isa"]
        return places.setdefault((item.path, item.originalname, *others), len(places))

    items.sort(key=place)


@pytest.fixture(params=[FORCED] if FORCED else fl.info()["available_isas"])
def isa(request):
    before = core.current_isa()
    assert core.select_isa(request.param)
    yield request.param
    core.select_isa(before)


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
    core.insist_on_team(True)  # which may have more threads than there are cores
    yield fl.set_num_threads
    core.insist_on_team(False)
    core.set_num_threads(0)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("fastloss._sources.samples.MAX_SAMPLES", 7)
    monkeypatch.setattr("fastloss._sources.samples.MAX_ELEMENTS", 63)
