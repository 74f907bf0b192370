"""The standard workloads against the NumPy reference, and how they scale. race.py has the peers."""

import dataclasses

import pytest

import fastloss as fl
from fastloss.cli._bench.measure import relative_error, sample_of
from fastloss.cli._bench.workloads import STANDARD, Workload


def bound(work):
    return work.bind(fl, *work.make_inputs())


@pytest.mark.parametrize("work", STANDARD, ids=str)
def test_against_numpy(work, side_by_side):
    inputs = work.make_inputs()
    result = side_by_side(work.bind(fl, *inputs), 3, numpy=work.bind(fl.reference, *inputs))
    assert relative_error(sample_of(result), work.exact(*inputs)) < 1e-5


COMPUTE_BOUND = [
    Workload("kl_divergence_with_logits", (64, 50257)),
    Workload("cross_entropy", (256, 50257), "bfloat16"),
    Workload("cross_entropy", (400_000, 10)),
    Workload("binary_cross_entropy", (1 << 21,), target="soft"),
    Workload("norm", (1, 1 << 22), options={"ord": 2.5}),
]


@pytest.mark.parametrize("work", COMPUTE_BOUND, ids=str)
def test_two_threads(work, side_by_side):
    call, default = bound(work), fl.get_num_threads()

    def on(threads):
        fl.set_num_threads(threads)
        return call()

    assert side_by_side(lambda: on(2), 15, one_thread=lambda: on(1)) == on(1)
    fl.set_num_threads(default)


@pytest.mark.parametrize(
    "work",
    [Workload("cross_entropy", (50_000, 1000)), Workload("mse_loss", (25_000_000,))],
    ids=str,
)
def test_ten_times_the_data(work, side_by_side):
    larger = bound(dataclasses.replace(work, shape=(10 * work.shape[0], *work.shape[1:])))
    assert side_by_side(bound(work), ten_times=larger) == pytest.approx(larger(), rel=0.02)
