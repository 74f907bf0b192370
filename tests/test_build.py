"""The package's layers, its declared bounds, and what setup.py builds for other platforms."""

import ast
import graphlib
import runpy
import tomllib
from pathlib import Path

import pytest

import fastloss as fl
from fastloss._base.extras import OLDEST

ROOT = Path(__file__).parent.parent
LAYERS = [
    "_version",
    "_base",
    "reference",
    "_binding",
    "_sources",
    "_losses",
    "display",
    "evaluation",
    "compat",
    "dask",
    "torch",
    "cli",
]


def imports():
    """Each module, and the modules or names of the package that it imports."""
    for path in (ROOT / "fastloss").rglob("*.py"):
        parts = path.relative_to(ROOT / "fastloss").with_suffix("").parts
        found = {
            (*parts[: -node.level], *(node.module.split(".") if node.module else [name.name]))
            for node in ast.parse(path.read_text("utf-8")).body
            if isinstance(node, ast.ImportFrom) and node.level
            for name in node.names
        }
        yield parts[:-1] if parts[-1] == "__init__" else parts, found


def test_each_layer_uses_only_those_below():
    graph = {module: used for module, used in imports() if module and module[0] in LAYERS}
    assert len(graph) > 50
    for module, used in graph.items():
        for other in used:
            is_public = module[0] == "cli" and other[0] in fl.__all__
            assert is_public or LAYERS.index(other[0]) <= LAYERS.index(module[0]), (module, other)
            assert module[0] != "cli" or other[0] != "evaluation", (module, other)
    graphlib.TopologicalSorter(graph).prepare()  # raises for a circle


def test_the_checked_bounds_are_the_declared_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {each for extra in project["optional-dependencies"].values() for each in extra}
    names = {"sklearn": "scikit-learn", "dask": "dask[array]"}
    assert {f"{names.get(name, name)}>={version}" for name, version in OLDEST.items()} <= declared


@pytest.mark.parametrize(
    ("command", "macros", "expected"),
    [
        ("cc", {"__x86_64__", "__FreeBSD__"}, "avx512 avx2 portable"),
        ("cc -arch arm64 -arch x86_64", {"__aarch64__"}, "avx512 avx2 neon portable"),
        ("cc -arch x86_64", {"__aarch64__"}, "avx512 avx2 portable"),
        ("cc", {"__aarch64__"}, "neon portable"),
        ("cc", {"__riscv"}, "portable"),
    ],
)
def test_the_compiler_decides_the_instruction_sets(command, macros, expected):
    pytest.importorskip("Cython"), pytest.importorskip("setuptools")
    sets = runpy.run_path(str(ROOT / "setup.py"))["instruction_sets"](command.split(), macros)
    assert list(sets) == expected.split()
    if command.count("-arch") > 1:
        assert sets["avx2"][:2] == ["-Xarch_x86_64", "-mavx2"]
