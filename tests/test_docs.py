"""The examples in the docstrings and the manual run, and its tables and links are right."""

import doctest
import importlib.util
import inspect
import re
import runpy
import shlex
import subprocess
import sys

import numpy as np
import pytest

from helpers import ROOT
from otonakodomo_experiments.cli import parse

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


TEXTS = {
    page.name: page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
OPTIONAL = re.compile(r"^import (jax|pyspiel)$", re.MULTILINE)  # what the test extra lacks
SHORTER = {
    r"learn\([\d_]+": "learn(0",
    r"games=\d00\b": "games=2, time_limit=None",
    r"margin=\d+": "games=48",
    r"steps=1_000_000": "steps=512, num_envs=16, batch_size=256, intervals=1, eval_games=2",
}


def python_blocks(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if python_blocks(text)])
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    """From top to bottom, as a reader would paste it, but with little learning and few games."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(block for block in python_blocks(TEXTS[page]) if not OPTIONAL.search(block))
    for long, short in SHORTER.items():
        code = re.sub(long, short, code)
    exec(code, {"__name__": "__main__"})


@pytest.mark.slow
@pytest.mark.parametrize("library", ["jax", "pyspiel"])
def test_the_code_for_an_optional_library_runs(library):
    """In a process of its own, since JAX starts threads that would upset the tests which fork."""
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    blocks = python_blocks("\n".join(TEXTS.values()))
    (code,) = (block for block in blocks if library in OPTIONAL.findall(block))
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_command_line_is_understood():
    blocks = re.findall(r"```sh\n(.*?)```", "\n".join(TEXTS.values()), re.DOTALL)
    shell = "".join(blocks).replace("\\\n", " ")
    lines = re.findall(r"^otonakodomo (\w.*)", shell, re.MULTILINE)
    assert len(lines) > 20
    for line in lines:
        words = shlex.split(line, comments=True)
        assert parse(words)[0] == words[0], line


def test_the_readme_has_the_self_play_example_whole():
    example = (ROOT / "docs" / "examples" / "pettingzoo_selfplay.py").read_text("utf-8")
    steps = re.search(r"STEPS = .* else ([\d_]+)", example)[1]
    body = example[example.index("class SelfPlay") :]
    assert body.replace("SEED", "0").replace("STEPS", steps) in TEXTS["README.md"]


def test_the_readme_quotes_the_measured_speed_of_the_flat_encoding():
    quoted = re.search(r"\*\*(\S+) steps a second\*\*", TEXTS["README.md"])[1]
    assert re.search(rf"^\| `BatchEnv`.* flat .*\| {quoted} \|$", TEXTS["methods.md"], re.MULTILINE)


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_the_links_into_the_manual_lead_somewhere(name):
    """The site's strict build checks those within the manual, and does not see these files."""
    links = re.findall(r"\]\((docs/[\w.-]+)#?([\w-]*)\)", (ROOT / name).read_text("utf-8"))
    assert links
    for page, anchor in links:
        headings = re.findall(r"^#+ (.*)", (ROOT / page).read_text("utf-8"), re.MULTILINE)
        anchors = [heading.lower().replace(" ", "-") for heading in headings]
        assert not anchor or anchor in anchors, (page, anchor)


def test_the_pages_include_every_measured_table_as_it_is():
    script = runpy.run_path(str(ROOT / "docs" / "figures" / "include.py"))
    texts = {page.name: page.read_text("utf-8") for page in script["PAGES"]}
    assert [name for name, text in texts.items() if script["included"](text) != text] == []
    names = {found[2] for text in texts.values() for found in script["INCLUDE"].finditer(text)}
    assert names == set(script["TABLES"])


def test_the_reference_sorts_every_name_of_the_engine():
    guide = (ROOT / "docs" / "api" / "engine.md").read_text("utf-8")
    guide += TEXTS["search.md"]
    assert [name for name in public("otonakodomo_env.engine") if f"`{name}" not in guide] == []
