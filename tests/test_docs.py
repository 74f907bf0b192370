"""Every example in the docstrings, the README and the docs runs and prints what it shows."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import fastloss as fl

ROOT = Path(__file__).parent.parent
MODULES = [
    module.name
    for module in pkgutil.walk_packages(fl.__path__, "fastloss.")
    if "__main__" not in module.name and ".sklearn." not in module.name  # has the originals' help
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    try:
        assert doctest.testmod(importlib.import_module(name), raise_on_error=True).failed == 0
    except (ModuleNotFoundError, doctest.UnexpectedException) as error:
        if not isinstance(getattr(error, "exc_info", [None, error])[1], ModuleNotFoundError):
            raise
        pytest.skip("needs an optional library")


def test_every_public_function_has_an_example():
    functions = [getattr(fl, name) for name in fl.__all__ if name.islower()]
    assert all(">>>" in function.__doc__ for function in functions if callable(function))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    for module in re.findall(r"^>>> (?:import|from) ([\w.]+)", code, re.MULTILINE):
        pytest.importorskip(module)
    examples = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists()
