"""When to leave the team asleep, on a made-up clock."""

import ctypes
import subprocess
from pathlib import Path

import pytest

CODE = """
#include "backoff.h"
static team_account account;
void start(void) { account = (team_account){.credit = FIRST_CREDIT}; }
/* Returns how long the call took. */
double call(double now, double alone, double with_team) {
    if (!should_use_team(&account, now, alone)) return alone;
    settle(&account, now, now + with_team, alone);
    return with_team;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backoff")
    (folder / "code.c").write_text(CODE)
    headers = f"-I{Path(__file__).parent.parent / 'src/runtime'}"
    subprocess.run(
        ["cc", "-shared", "-fPIC", headers, "code.c", "-o", "code.so"], cwd=folder, check=True
    )
    library = ctypes.CDLL(str(folder / "code.so"))
    library.call.argtypes, library.call.restype = [ctypes.c_double] * 3, ctypes.c_double
    return library


@pytest.fixture
def run(library):
    """The mean time of some calls, each of which takes `with_team(i)` if it uses the team."""
    library.start()
    now = 0.0

    def run(calls, alone, with_team):
        nonlocal now
        start = now
        for i in range(calls):
            now += library.call(now, alone, with_team(i))
        return (now - start) / calls

    return run


@pytest.mark.parametrize("alone", [2e-5, 5e-4, 4e-3])
@pytest.mark.parametrize("stalled", [1, 10])
def test_a_team_that_waits_for_cores_costs_little(alone, stalled, run):
    """Whether every call waits for a time slice, or one in ten."""
    mean = run(int(10 / alone), alone, lambda i: alone / 2 + 8e-3 * (i % stalled == 0))
    assert mean < 1.05 * alone


def test_an_idle_machine_keeps_its_team_through_hiccups(run):
    mean = run(10_000, 1e-4, lambda i: 5e-5 + 3e-3 * (i % 2000 == 1999) + 2e-4 * (i == 0))
    assert mean == pytest.approx(5e-5 + (5 * 3e-3 + 2e-4) / 10_000)


def test_one_long_wait_is_soon_forgotten(run):
    run(1, 1e-4, lambda i: 3600)  # the machine slept
    assert run(1000, 1e-4, lambda i: 5e-5) == pytest.approx(6e-5, rel=0.01)


def test_the_team_returns_when_the_cores_do(run):
    run(100_000, 1e-4, lambda i: 8e-3)
    run(6000, 1e-4, lambda i: 5e-5)
    assert run(100, 1e-4, lambda i: 5e-5) == pytest.approx(5e-5)


def test_a_long_job_takes_the_team_regardless(run):
    run(1, 1e-4, lambda i: 8e-3)
    assert run(1, 1e-4, lambda i: 5e-5) == pytest.approx(1e-4)
    assert run(1, 2.0, lambda i: 1.0) == pytest.approx(1)
