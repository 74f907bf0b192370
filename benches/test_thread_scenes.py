"""Default threads against one thread, where other work holds the cores.

Stalls are rare and long, so these compare mean times. Each side runs in fresh processes.
"""

import contextlib
import statistics
import subprocess
import sys

import pytest

SCRIPT = """
import sys, time, numpy as np, fastloss as fl
if sys.argv[1] == "one":
    fl.set_num_threads(1)
rng = np.random.default_rng(0)
def normal(*shape):
    return rng.standard_normal(shape, np.float32)
{setup}
step(); print(flush=True); input()
start, steps = time.perf_counter(), 0
while time.perf_counter() < start + 2:
    step()
    steps += 1
print((time.perf_counter() - start) / steps)
"""
TRAINING = """
X, W, y = normal({0}, {1}), normal({1}, {2}) / 9, rng.integers(0, {2}, {0})
loss = fl.value_and_grad(fl.cross_entropy)
def step():
    return X.T @ loss(X @ W, y)[1]
"""
CALL = """
x, y = normal({1}, {2}), rng.integers(0, {2}, {1})
def step():
    return fl.{0}(x, y)
"""
# The set-up, how many workers run it, and how many other processes spin meanwhile.
SCENES = {
    "beside BLAS 256x128x100": (TRAINING.format(256, 128, 100), 1, 0),
    "beside BLAS 2048x256x1000": (TRAINING.format(2048, 256, 1000), 1, 0),
    "two workers 1024x1000": (CALL.format("cross_entropy", 1024, 1000), 2, 0),
    "one other process 1024x1000": (CALL.format("cross_entropy", 1024, 1000), 1, 1),
    "busy machine, evaluate 3Mx2": (CALL.format("evaluate", 3_000_000, 2), 1, 2),
    "idle 400000x10": (CALL.format("cross_entropy", 400_000, 10), 1, 0),
    "idle 1024x1000": (CALL.format("cross_entropy", 1024, 1000), 1, 0),
}


@contextlib.contextmanager
def processes(count, code, *arguments):
    command, pipe = [sys.executable, "-c", code, *arguments], subprocess.PIPE
    started = [subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) for _ in range(count)]
    try:
        yield started
    finally:
        for process in started:
            process.kill()
            process.communicate()


def seconds_per_step(threads, setup, workers, others):
    with (
        processes(others, "while True: pass"),
        processes(workers, SCRIPT.format(setup=setup), threads) as pool,
    ):
        for worker in pool:
            worker.stdout.readline()
        for worker in pool:
            print(file=worker.stdin, flush=True)
        return statistics.mean(float(worker.stdout.readline()) for worker in pool)


@pytest.mark.parametrize("scene", SCENES)
def test_threads(scene, record):
    rounds = [[seconds_per_step(x, *SCENES[scene]) for x in ("default", "one")] for _ in range(2)]
    default, one = map(statistics.mean, zip(*rounds, strict=True))
    assert default > 0
    record(default, {"one_thread": round(one / default, 2)})
