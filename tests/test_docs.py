"""Every example in the docstrings, the README and the docs runs and prints what it shows."""

import doctest
import importlib
import inspect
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


def public_names():
    for name in fl.__all__:
        owner = getattr(fl, name)
        if callable(owner):
            yield name, owner
        for member in dir(owner) if isinstance(owner, type) else ():
            is_ours = "fastloss" in str(getattr(getattr(owner, member), "__module__", ""))
            if not member.startswith("_") and (
                is_ours or isinstance(getattr(owner, member), property)
            ):
                yield f"{name}.{member}", getattr(owner, member)


@pytest.mark.parametrize(
    ("name", "owner"), list(public_names()), ids=[name for name, _ in public_names()]
)
def test_every_parameter_is_described(name, owner):
    assert owner.__doc__
    if not callable(owner) or name.endswith("Result"):  # which only reports make
        return
    section = owner.__doc__.partition("Parameters\n---")[2].partition("Returns\n---")[0]
    described = ", ".join(re.findall(r"^(\w[\w, ]*)\n    \S", section, re.MULTILINE)).split(", ")
    assert set(inspect.signature(owner).parameters) - {"self"} <= set(described)
    if name.islower():
        assert "Examples\n---" in owner.__doc__
        assert "Returns\n---" in owner.__doc__ or name == "set_num_threads"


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
