import statistics
import time

import pytest

from fastloss.measure import seconds_per_call

RATIOS = []


@pytest.fixture
def side_by_side(benchmark, request):
    """Benchmarks a call, and times others against it in alternation, since machines drift."""

    def run(ours, rounds=7, notes=None, pause=0, **others):
        def timed(call):
            time.sleep(pause)  # lets another library's idle threads stop spinning
            return seconds_per_call(call, 0.02)

        times = [[timed(call) for call in (ours, *others.values())] for _ in range(rounds)]
        own, *theirs = map(statistics.median, zip(*times, strict=True))
        ratios = {
            name: round(seconds / own, 2) for name, seconds in zip(others, theirs, strict=True)
        }
        benchmark.extra_info |= {"ms": own * 1e3, "ratios": ratios, **(notes or {})}
        RATIOS.append((request.node.name, own, ratios | (notes or {})))
        return benchmark.pedantic(ours, rounds=rounds, iterations=max(int(1e-3 / own), 1))

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("fastloss's time, and the others' as multiples of it")
    for name, seconds, ratios in RATIOS:
        others = ", ".join(f"{other} {ratio}" for other, ratio in ratios.items())
        terminalreporter.line(f"{name:72} {seconds * 1e3:9.4g} ms   {others}")
