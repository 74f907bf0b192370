"""Every formula on every route, and the rules that make a formula safe on all of them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from cases import RELATIVE, argnums, assert_close, each_case
from layouts import contiguous, fortran
from test_gradients import is_smooth, size_of_operands

import fastloss as fl
from fastloss._binding import core

ROUTES = ["narrow", "along", "across"]
HERE = Path(__file__).parent


@pytest.fixture
def force_route():
    yield core.force_route
    core.force_route(None)


@pytest.mark.parametrize(
    ("route", "call"),
    [
        ("flat", lambda: fl.mse_loss(np.ones((9, 99)), np.ones((9, 99)))),
        ("narrow", lambda: fl.softmax(np.ones((99, 10)))),
        ("narrow", lambda: fl.softmax(np.ones((72, 99)), axis=0)),
        ("along", lambda: fl.softmax(np.ones((99, 57)))),
        ("along", lambda: fl.softmax(np.ones((99, 3)), axis=0)),
        ("across", lambda: fl.softmax(np.ones((73, 99)), axis=0)),
    ],
)
def test_the_route_that_is_chosen(route, call, isa):
    call()
    assert core.last_route() == route


@each_case(lambda case: case.takes("axis"))
@pytest.mark.parametrize("route", ROUTES)
def test_a_forced_route(case, route, isa, dtype, rng, force_route):
    for shape in [(37, 16), (5, 71)]:
        arrays, options = case.arrays(rng, shape, dtype), case.keywords(shape)
        wide = [x.astype(np.float64) for x in arrays]
        functions = [fl.value_and_grad(case.function, i) for i in argnums(case) if is_smooth(case)]
        force_route(None)
        gradients = [function(*wide, **options)[1] for function in functions]
        force_route(route)
        for layout in (contiguous, fortran):
            given = list(map(layout, arrays))
            case.check(given, options, dtype)
            for function, expected in zip(functions, gradients, strict=True):
                operands = size_of_operands(case, wide, expected * 1) * len(expected)
                found = function(*given, **options)[1]
                assert_close(found, expected, RELATIVE[dtype], RELATIVE[dtype] * operands, 1e-30)
            assert core.last_route() == route


def compile_formulas(*more):
    runtime = [
        HERE.parent / f"src/runtime/{name}.c" for name in ("threads", "team_posix", "process")
    ]
    flags = ["-w", "-DFL_ISA=portable", "-DFL_BITS=32", f"-I{HERE.parent / 'src'}", "-O1"]
    command = ["cc", *flags, HERE / "broken_formulas.c", *runtime, *more, "-lm"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_formula_that_breaks_a_rule_fails_on_every_route(tmp_path):
    assert compile_formulas("-o", tmp_path / "broken").returncode == 0
    lines = subprocess.check_output([tmp_path / "broken"], text=True).splitlines()
    expected = {
        "obeys": "ok",
        "reduces_after_its_map": "no pass may follow the map",
        "maps_twice": "no pass may follow the map",
        "never_maps": "an output needs a map",
        "maps_some_rows": "a map must cover the whole batch",
        "recalls_nothing": "no terms were kept to recall",
        "reads_a_missing_y": "a pass reads y, and the job has none",
        "picks_after_its_map": "no pick may follow the map",
        "makes_forty_passes": "too many totals",
        "loops_for_ever": "too many totals",
    }
    assert lines == [
        f"{name} {route}: {rule}" for name, rule in expected.items() for route in ROUTES
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("MISSING_FOLD", "a fold per total"),
        ("SCALAR_GIVEN", "only vectors can be given"),
        ("MAP_THAT_KEEPS", "only a reduction keeps"),
        ("NINTH_RESULT", "no such result"),
        ("LOOKS_INTO_THE_ENGINE", "progress"),
    ],
)
def test_a_mistake_that_does_not_compile(mistake, message):
    done = compile_formulas("-fsyntax-only", f"-D{mistake}")
    assert done.returncode
    assert message in done.stderr
