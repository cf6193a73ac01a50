"""The notebooks, the studies and the benchmark, at a small size."""

import json
import re
import tomllib
from importlib.resources import files

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

from helpers import ROOT
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.studies import STUDIES

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
MEASURED = tomllib.loads(
    files("otonakodomo_experiments").joinpath("measured.toml").read_text("utf-8")
)
#: The rows that the docs put into one table, and so name in full.
REWORDED = {f"wins of player {seat}": f"player {seat}" for seat in range(4)} | {
    "same winner as `greedy` on the same dice, beyond chance": "td",
    "upsets by one `greedy`": "greedy among td",
}


def rows_of(path):
    return [line for line in path.read_text("utf-8").splitlines() if line.startswith("| ")]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_outputs_and_runs(path, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_SCALE", "0.02")
    notebook = nbformat.read(path, 4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": path.parent}}).execute()


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_has_every_row_that_the_docs_publish(name, tmp_path):
    workers = "2" if name == "seats" else "1"
    assert (
        main(["study", name, "--scale", "0.002", "--workers", workers, "--out", str(tmp_path)]) == 0
    )
    labels = {line.split("|")[1].strip() for line in rows_of(tmp_path / f"{name}.md")}
    tables = [table for table in MEASURED.values() if table["command"].endswith(f"study {name}")]
    published = {REWORDED.get(row[0], row[0]) for table in tables for row in table["rows"][1:]}
    assert len(published) >= 3 and published <= labels
    with Image.open(tmp_path / f"{name}.png") as figure:
        assert len(figure.convert("L").getcolors()) > 10


@pytest.mark.parametrize("name", ["seats", "wins", "blocking", "rulings"])
def test_a_study_takes_another_agent(name, tmp_path):
    flags = ["--agent", "expert:budget=0", "--scale", "0.002", "--out", str(tmp_path)]
    assert main(["study", name, *flags]) == 0
    tables = (tmp_path / f"{name}.md").read_text("utf-8")
    assert "expert:budget=0" in tables and "td" not in tables


def test_the_benchmark_runs_beside_every_peer(capsys):
    parts = ["env", "batch", "states", "engine", "start", "search", "tournament", "training", "jax"]
    assert main(["bench", *parts, "--seconds", "0.01", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)["figures"]
    assert sum(" against " in name for name in figures) == 23 and min(figures.values()) > 0


def test_a_study_gives_the_published_values(tmp_path):
    """At a smaller size and on another seed, so within twice its own interval."""
    name = "wins"
    assert main(["study", name, "--scale", "0.2", "--seed", "1", "--out", str(tmp_path)]) == 0
    published = (ROOT / "docs" / "methods.md").read_text("utf-8").splitlines()
    rate, compared = re.compile(r"(-?[\d.]+)% \((-?[\d.]+)–([\d.]+)\)"), 0
    for line in (tmp_path / f"{name}.md").read_text("utf-8").splitlines():
        same = (row for row in published if row.split("|")[:2] == line.split("|")[:2])
        if (found := rate.findall(line)) and (row := next(same, None)):
            for (now, low, high), (then, *_) in zip(found, rate.findall(row), strict=True):
                assert abs(float(now) - float(then)) <= float(high) - float(low), line
                compared += 1
    assert compared >= 15
