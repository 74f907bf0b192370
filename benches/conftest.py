import statistics
import time

import numpy as np
import pytest
import race

from fastloss.cli._bench.measure import seconds_per_call

RATIOS = []


@pytest.fixture
def record(benchmark, request):
    """Notes our time, and others' as multiples of it, for the summary and for report.py."""

    def note(seconds, ratios, notes=None, call=lambda: None, rounds=1):
        benchmark.extra_info |= {"ms": seconds * 1e3, "ratios": ratios, **(notes or {})}
        RATIOS.append((request.node.name, seconds, ratios | (notes or {})))
        return benchmark.pedantic(call, rounds=rounds, iterations=max(int(1e-3 / seconds), 1))

    return note


@pytest.fixture
def side_by_side(record):
    """Benchmarks a call, and times others against it in alternation, since machines drift."""

    def run(ours, rounds=7, notes=None, pause=0, budget=0.02, **others):
        def timed(call):
            time.sleep(pause)  # lets another library's idle threads stop spinning
            if isinstance(call, race.Contender):
                return call.ask(budget=budget)["seconds"]
            return seconds_per_call(call, budget)

        times = [[timed(call) for call in (ours, *others.values())] for _ in range(rounds)]
        own, *theirs = map(statistics.median, zip(*times, strict=True))
        ratios = {
            name: round(seconds / own, 2) for name, seconds in zip(others, theirs, strict=True)
        }
        return record(own, ratios, notes, ours, rounds)

    return run


@pytest.fixture
def rapidstats_auc(tmp_path):
    """That rival as an argument for `side_by_side`, if its environment is there."""
    if not race.can_run("rapidstats"):
        yield lambda *arrays: {}
        return
    rival = race.Contender("rapidstats", {})

    def bind(*arrays):
        np.savez(tmp_path / "inputs.npz", *arrays)
        rival.ask(work={}, inputs=str(tmp_path / "inputs.npz"), exact=None)
        return {"rapidstats_auc": rival}

    yield bind
    rival.process.kill()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("fastloss's time, and the others' as multiples of it")
    for name, seconds, ratios in RATIOS:
        others = ", ".join(f"{other} {ratio}" for other, ratio in ratios.items())
        terminalreporter.line(f"{name:72} {seconds * 1e3:9.4g} ms   {others}")
