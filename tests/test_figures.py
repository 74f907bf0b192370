"""One harness for every row of figures.py: with ties, weights, masks, groups, clusters, any
batching, merging, and Dask."""

import functools
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from test_evaluation import assert_same_json

import fastloss as fl
from fastloss.evaluation.figures import Figure

pytest.importorskip("sklearn")
from figures import TWINS

CLASSES = 5
REPORTS = {
    "classes": functools.partial(fl.Evaluation, (1, 3), confusion=True, auc=True),
    "labels": functools.partial(fl.LabelEvaluation, confusion=True),
    "binary": functools.partial(fl.BinaryEvaluation, threshold=0.3),
    "regression": fl.RegressionEvaluation,
    "comparison": fl.Comparison,
}
SHAPES = {"flat": (420,), "sequences": (70, 6)}
OPTIONS = {
    "plain": [],
    "masked groups": ["mask", "groups"],
    "weighted": ["sample_weight", "mask"],
    "weighted clusters in groups": ["sample_weight", "groups", "cluster"],
}


def make_data(report, shape, options):
    rng = np.random.default_rng(len(shape))
    target = rng.choice(CLASSES, shape, p=[0.4, 0.3, 0.15, 0.15, 0])
    pred = rng.standard_normal((*shape, CLASSES)) + 1.5 * np.eye(CLASSES)[target]
    other = pred + 0.5 * rng.standard_normal(pred.shape)
    if report == "classes":
        pred[::9, ..., 1] = pred[::9].max(-1)  # a shared top
        pred[1::10] = pred[1]  # tied scores
    elif report == "labels":
        pred, other = pred.argmax(-1), other.argmax(-1)
    elif report == "binary":
        pred, other, target = (pred[..., 0] - 1).round(1), other[..., 0] - 1, target == 0
    elif report == "regression":
        target = target + 10.0 * np.arange(shape[-1]) * (len(shape) - 1) - 1
        pred, other = target + pred[..., 4] + 0.2, target + other[..., 4]
    given = {
        "mask": rng.random(shape) < 0.85,
        "sample_weight": rng.exponential(size=shape) * (rng.random(shape) < 0.9),
        "groups": rng.choice(["fr", "de"], shape),
        "cluster": rng.integers(0, 45, shape[:1]) * 1000,
    }
    return {"pred": pred, "other": other, "target": target} | {
        name: given[name] for name in options
    }


def update(accumulator, data):
    options = {name: x for name, x in data.items() if name not in ("pred", "other", "target")}
    if isinstance(accumulator, fl.Comparison):
        accumulator.update(data["other"], data["pred"], data["target"], **options)
    else:
        accumulator.update(data["pred"], data["target"], baseline=data["other"], **options)
    return accumulator


def rows_of(data, start, end):
    return {name: array[start:end] for name, array in data.items()}


def at_once(make, data, monkeypatch):
    return update(make(), data)


def in_small_parts(make, data, monkeypatch):
    monkeypatch.setattr("fastloss.evaluation.accumulator.SMALL_BATCH", 0)
    size = 4 if data["target"].ndim > 1 else 30  # which cuts each sequence
    monkeypatch.setattr(
        "fastloss._sources.samples.MAX_SAMPLES", size / (8 if "groups" in data else 1)
    )
    return update(make(), data)


def in_batches(make, data, monkeypatch):
    accumulator = make()
    for start, end in [(0, 1), (1, 1), (1, 30), (30, 33), (33, None)]:
        batch = {name: array.copy() for name, array in rows_of(data, start, end).items()}
        update(accumulator, batch)
        for array in batch.values():
            array[...] = np.zeros((), array.dtype)  # the caller reuses its buffers
    return accumulator


def merged(make, data, monkeypatch):
    first, second = update(make(), rows_of(data, 0, 25)), update(make(), rows_of(data, 25, 40))
    return update(first.merge(pickle.loads(pickle.dumps(second))), rows_of(data, 40, None))


def on_dask(make, data, monkeypatch):
    da = pytest.importorskip("dask.array")
    size = (len(data["target"]) // 2 + 1, 4, 3)
    chunked = {name: da.from_array(array, size[: array.ndim]) for name, array in data.items()}
    return update(make(), chunked)


WAYS = [in_small_parts, in_batches, merged, on_dask]


def counted(data, group=None):
    shape = data["target"].shape
    weight = data.get("sample_weight", np.ones(shape))
    kept = (weight > 0) & data.get("mask", True) & (group is None or data["groups"] == group)
    position = np.argwhere(kept)
    return SimpleNamespace(
        **{name: data[name][kept] for name in ("pred", "other", "target")},
        weight=weight[kept],
        is_weighted="sample_weight" in data,
        position=position,
        draw=data["cluster"][position[:, 0]] if "cluster" in data else position[:, 0],
        column=position[:, -1] * (len(shape) - 1),
        classes=CLASSES,
    )


def assert_figure(found, expected, name):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_figure(
                found[key] if isinstance(found, dict) else getattr(found, key), value, name
            )
    elif expected is None:
        assert found is None, name
    else:
        np.testing.assert_allclose(
            found, expected, 0.005 if "quantiles" in name else 1e-10, err_msg=name
        )


@pytest.mark.parametrize("report", REPORTS)
def test_every_figure_has_a_twin(report):
    with pytest.warns(RuntimeWarning, match="no samples"):
        result = REPORTS[report]().result()
    kind = type(result)
    figures = {name for name in dir(kind) if isinstance(getattr(kind, name), Figure)}
    assert figures == TWINS[report].keys()
    assert all(getattr(kind, name).__doc__ for name in figures)
    assert figures <= result.to_dict().keys()
    assert all(
        np.isnan(x) or name in ("count", "undefined", "ties", "total_loss")
        for name, x in result.metrics().items()
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("report", REPORTS)
def test_figures_are_their_twins(report, shape, options):
    data = make_data(report, SHAPES[shape], OPTIONS[options])
    whole = update(REPORTS[report](), data).result()
    assert list(whole.by_group or ()) == (["de", "fr"] if "groups" in data else [])
    for group, result in [(None, whole), *(whole.by_group or {}).items()]:
        samples = counted(data, group)
        for name, twin in TWINS[report].items():
            assert_figure(getattr(result, name), twin(samples), name)
            if result.baseline and "difference" not in name and group != "de":
                swapped = SimpleNamespace(**vars(samples) | {"pred": samples.other})
                assert_figure(getattr(result.baseline, name), twin(swapped), name)


@pytest.mark.parametrize("options", ["plain", "masked groups", "weighted clusters in groups"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("report", REPORTS)
def test_any_way_in_gives_the_same_figures_and_intervals(report, shape, options, monkeypatch):
    data = make_data(report, SHAPES[shape], OPTIONS[options])
    make = functools.partial(REPORTS[report], intervals=True)
    expected = at_once(make, data, monkeypatch).result()
    assert expected.metrics() == update(REPORTS[report](), data).result().metrics()
    for way in WAYS:
        with monkeypatch.context() as patch:
            found = way(make, data, patch).result()
        assert_same_json(found.to_dict(), expected.to_dict(), 1e-8, way.__name__)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("report", REPORTS)
def test_standard_errors_are_the_twins_jackknife(report):
    data = make_data(report, SHAPES["sequences"], ["sample_weight", "groups"])
    data["cluster"] = np.arange(70) % 22
    result = update(REPORTS[report](intervals=True), data).result().by_group["fr"]
    fewer = [counted(data | {"mask": (data["cluster"] != i)[:, None]}, "fr") for i in range(22)]
    names = [name for name in result.to_dict()["intervals"] if name in TWINS[report]]
    found = {name: result.interval(name).stderr for name in names}
    assert sum(np.isnan(list(found.values()))) <= len(names) // 4
    for name in (name for name in names if not np.isnan(found[name])):
        expected = np.std([TWINS[report][name](each) for each in fewer]) * np.sqrt(21)
        is_ranked = name in ("auc", "average_precision")  # on a coarser ranking
        assert found[name] == pytest.approx(expected, rel=0.03 if is_ranked else 1e-7), name


@pytest.mark.parametrize("scale", [1e-170, 1e170, 1e290])
@pytest.mark.parametrize("report", REPORTS)
def test_the_scale_of_the_weights_does_not_matter(report, scale):
    data = make_data(report, SHAPES["sequences"], ["sample_weight"])
    expected = update(REPORTS[report](intervals=True), data).result()
    data["sample_weight"] *= scale
    found = merged(functools.partial(REPORTS[report], intervals=True), data, None).result()
    for name, value in expected.metrics().items():
        assert found.metrics()[name] == pytest.approx(
            value * (scale if name == "total_loss" else 1), rel=1e-10
        )
        assert found.interval(name).stderr == pytest.approx(
            expected.interval(name).stderr, rel=1e-3, nan_ok=True
        )


@pytest.mark.parametrize("report", REPORTS)
def test_frames_metrics_and_macro_follow_from_the_figures(report):
    pytest.importorskip("pandas")
    result = update(REPORTS[report](), make_data(report, SHAPES["flat"], ["groups"])).result()
    frame = result.to_frame()
    for name, group in result.by_group.items():
        assert frame.loc[name].to_dict() == group.metrics() == group.to_frame().iloc[0].to_dict()
    assert {name: result.macro(name) for name in frame} == pytest.approx(frame.mean().to_dict())
    assert result.metrics("val/")["val/count"] == 420
    assert pickle.loads(pickle.dumps(result)) == result
