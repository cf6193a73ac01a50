"""The API reference is made from the docstrings, so each public name needs one that is right."""

import doctest
import importlib
import inspect
import re
import runpy

import numpy as np
import pytest

from helpers import ROOT

MODULES = ["otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments"]
MODULES += [f"otonakodomo_env.{name}" for name in ("engine", "render", "nn", "sb3", "text")]
MODULES += ["otonakodomo_agents.sb3"]


def public(module):
    module = importlib.import_module(module)
    return {name: getattr(module, name) for name in module.__all__}


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_an_example_that_runs(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = {"np": np} | public("otonakodomo_env") | public("otonakodomo_agents") | public(module)
    runner = doctest.DocTestRunner(optionflags=doctest.IGNORE_EXCEPTION_DETAIL | doctest.ELLIPSIS)
    for name, thing in public(module).items():
        if callable(thing) and "otonakodomo" in thing.__module__:
            assert "Example" in inspect.getdoc(thing), name
            for test in doctest.DocTestFinder().find(thing, name, module=False, globs=known):
                assert not runner.run(test).failed, name


GUIDES = ["index", "agents", "environment", "flat", "search", "states", "training", "evaluation"]
GUIDES += ["audit", "language-models"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in GUIDES)])
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    briefly = "\n".join(blocks).replace("learn(300_000)", "learn(0)")
    exec(briefly.replace("games=200", "games=2"), {"__name__": "__main__"})


def test_the_pages_include_every_measured_table_as_it_is():
    script = runpy.run_path(str(ROOT / "docs" / "figures" / "include.py"))
    texts = {page.name: page.read_text("utf-8") for page in script["PAGES"]}
    assert [name for name, text in texts.items() if script["included"](text) != text] == []
    names = {found[2] for text in texts.values() for found in script["INCLUDE"].finditer(text)}
    assert names == set(script["TABLES"])


def test_the_guide_has_every_name_of_the_engine():
    guide = (ROOT / "docs" / "compiled.md").read_text("utf-8")
    assert [name for name in public("otonakodomo_env.engine") if f"`{name}" not in guide] == []
