import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from cases import assert_close, each_case
from test_evaluation import assert_same_report, batch

import fastloss as fl

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")
from fastloss.dask import apply  # noqa: E402


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(rng, x):
    return da.from_array(x, tuple(int(rng.integers(1 + size // 4, size + 1)) for size in x.shape))


@each_case()
def test_apply(case, rng):
    shape = (5, 6, 7)
    arrays = case.arrays(rng, shape, np.float64)
    for more in [
        {},
        {"reduction": "mean"},
        {"reduction": "mean", "sample_weight": np.arange(5)},
        {"reduction": "sum", "sample_weight": 0.5},
    ]:
        options = case.keywords(shape, **more)
        lazy = apply(
            case.function,
            chunked(rng, arrays[0]),
            *(chunked(rng, x) if more else x for x in arrays[1:]),
            **options,
        )
        expected = case.function(*arrays, **options)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_close(lazy.compute(), expected, 1e-13)


@pytest.mark.parametrize("axis", [None, 0, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_apply_along_other_axes(axis, keepdims, rng):
    x = rng.standard_normal((5, 6, 7), np.float32)
    for function, others in [(fl.norm, []), (fl.logsumexp, []), (fl.distance, [x[0, 0]])]:
        found = apply(function, chunked(rng, x), *others, axis=axis, keepdims=keepdims).compute()
        expected = function(x, *others, axis=axis, keepdims=keepdims)
        assert found.dtype == expected.dtype
        assert_close(found, expected, 1e-6)
    labels = rng.integers(0, 6, (5, 7))
    found = apply(fl.cross_entropy, chunked(rng, x), chunked(rng, labels), axis=1).compute()
    assert_close(found, fl.cross_entropy(x, labels, axis=1), 1e-6)


def test_apply_is_lazy_and_names_mistakes():
    x, labels = da.zeros((10, 4), chunks=3), np.arange(10) % 9 // 2
    lazy = apply(fl.cross_entropy, x, labels)
    with pytest.raises(ValueError, match=r"target\[8\] is 4"):
        lazy.compute()
    with pytest.raises(ValueError, match=r"target has shape \(9,\)"):
        apply(fl.cross_entropy, x, labels[1:])
    with pytest.raises(ValueError, match="reduction"):
        apply(fl.mse_loss, x, x, reduction="all")
    with pytest.raises(TypeError, match="expected one of"):
        apply(np.sum, x)
    with pytest.warns(RuntimeWarning, match="no samples"):
        assert np.isnan(apply(fl.cross_entropy, x[:0], labels[:0]).compute())


@pytest.mark.parametrize("shape", [(12, 20, 9), (50, 9), (3, 4, 5, 9), (9,)])
def test_reports_for_any_chunking(shape, rng):
    x, y, target = batch(rng, shape)
    target.flat[0], mask = 0, np.arange(shape[0]) % 5 != 1 if len(shape) > 1 else None
    for _ in range(3):
        assert_same_report(
            fl.evaluate(chunked(rng, x), chunked(rng, target)), fl.evaluate(x, target)
        )
        assert_same_report(
            fl.compare(chunked(rng, x), chunked(rng, y), target, mask=mask),
            fl.compare(x, y, target, mask=mask),
        )
    assert_same_report(fl.evaluate(x, chunked(rng, target), progress=True), fl.evaluate(x, target))


def test_bad_label_is_placed_in_the_whole_array(rng):
    x, _, target = batch(rng)
    target[10, 17] = 50
    with pytest.raises(ValueError, match=r"target\[10, 17\] is 50"):
        fl.evaluate(da.from_array(x, 4), target)


def test_cluster_with_a_worker_killed_mid_run(rng, tmp_path):
    distributed = pytest.importorskip("distributed")
    x, y, target = batch(rng, (24, 20, 9))
    marker = str(tmp_path / "killed")

    def die_once(block, block_id=None):
        time.sleep(0.01)
        if block_id == (5, 1, 0) and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return block

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client, dask.config.set(scheduler=client):
        lazy = da.from_array(x, (3, 7, 5))
        assert_same_report(
            fl.evaluate(lazy.map_blocks(die_once, meta=x[:0, :0, :0]), target),
            fl.evaluate(x, target),
        )
        assert Path(marker).exists()
        assert_reports_agree()
        assert_same_report(fl.compare(lazy, y, target), fl.compare(x, y, target))
        assert_close(
            apply(fl.cross_entropy, lazy, target).compute(), fl.cross_entropy(x, target), 1e-14
        )


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_totals_stay_in_range(size):
    lazy = da.from_array(np.full(4, size), 1)
    assert_close(apply(fl.rmse_loss, lazy, np.zeros(4)).compute(), size, 1e-14)
    assert_close(apply(fl.mae_loss, lazy, np.zeros(4), sample_weight=1e308).compute(), size, 1e-14)
    assert_close(apply(fl.mae_loss, lazy / size * 1e308, np.zeros(4)).compute(), 1e308, 1e-14)


def test_tensors_may_change_before_the_graph_runs(torch):
    for change in (lambda t: setattr(t, "data", t.data.double()), lambda t: t.resize_(10**6)):
        x, weights = torch.arange(8.0).reshape(4, 2), torch.tensor([1.0, 3.0])
        labels, expected = [0, 1, 1, 0], fl.cross_entropy(x, [0, 1, 1, 0], class_weight=weights)
        lazy = apply(fl.cross_entropy, x, da.from_array(np.array(labels), 2), class_weight=weights)
        change(x), change(weights)
        filler = [torch.full((size,), np.nan) for size in (2, 8) * 50]  # takes what was freed
        assert_close(lazy.compute(), expected, 1e-6)
        del filler


def test_a_memory_map_beside_dask_arrays_is_not_copied(tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (4000, 2000))
    labels = da.zeros(4000, dtype=int, chunks=1000)
    apply(fl.cross_entropy, x[:9], labels[:9]).compute(), fl.evaluate(x[:9], labels[:9])  # imports
    tracemalloc.start()
    losses = apply(fl.cross_entropy, x, labels).compute(), fl.evaluate(x, labels).loss
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_close(np.array(losses), [np.log(2000)] * 2, 1e-6)
    assert peak < x.nbytes / 8


def reports_with_everything(rng, wrap):
    x, _, target = batch(rng, (12, 20, 4))
    pred, bits, names = np.round(x[..., 0], 1), x[..., 0] + x[..., 1] > 0, np.array(list("abcd"))
    shared = {
        "sample_weight": wrap(rng.random((12, 20))),
        "groups": wrap(names[rng.integers(0, 3, (12, 20))]),
        "mask": wrap((target >= 0).astype(int)),
    }
    return [
        fl.evaluate(
            wrap(x), wrap(names[target % 4]), classes=names, shift=1, confusion=True, **shared
        ),
        fl.evaluate(wrap(fl.softmax(x)), wrap(np.eye(4)[target % 4]), kind="probs"),
        fl.evaluate_binary(wrap(pred), wrap(bits), baseline=wrap(x[..., 2]), **shared),
        fl.evaluate_regression(wrap(pred), wrap(x[..., 1]), baseline=wrap(x[..., 2]), **shared),
    ]


def assert_reports_agree():
    chunking = np.random.default_rng(1)
    found = reports_with_everything(np.random.default_rng(0), lambda x: chunked(chunking, x))
    for pair in zip(
        found, reports_with_everything(np.random.default_rng(0), np.asarray), strict=True
    ):
        assert_same_report(*pair)


def test_every_report_with_groups_and_weights():
    assert_reports_agree()


def test_the_checks_see_all_the_chunks(rng):
    x, _, target = batch(rng)
    with pytest.raises(ValueError, match='kind="probs"'):
        fl.evaluate(chunked(rng, fl.softmax(x)), target)
    x[0, 0], target[0, 0] = np.eye(9)[0], 0
    assert fl.evaluate(da.from_array(x, ((1, 11), (1, 19), 9)), target).count == (target >= 0).sum()
