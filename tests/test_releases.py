"""Programs and files of each release, as that release itself wrote them. See released.py."""

import hashlib
import importlib.metadata
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import otonakodomo_agents as agents
import released
from otonakodomo_env.engine import OPTION, SCRATCH, STATE
from otonakodomo_experiments import Results, ScoreCard
from otonakodomo_experiments.cli import main

FOLDERS = [(version, name) for version in ("0.1", "0.2") for name in released.calls(version)]


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    return {v: released.unpack(v, tmp_path_factory.mktemp(v)) for v in ("0.1", "0.2")}


@pytest.fixture
def enter(archives, tmp_path, monkeypatch):
    def release(version):
        monkeypatch.chdir(shutil.copytree(archives[version], tmp_path / version))
        return json.loads(Path("expected.json").read_text())

    return release


def hashes(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def test_every_name_parameter_default_and_flag_is_still_there(enter):
    stored = enter("0.2")
    assert len(stored["interface"]) > 2000
    assert sorted(set(stored["interface"]) - set(released.interface(stored["paths"]))) == []
    for group, name, value in stored["entry_points"]:
        then = importlib.metadata.EntryPoint(name, value, group)
        assert importlib.metadata.entry_points(group=group)[name].load() is then.load()


def test_the_engines_records_keep_their_sizes():
    """Users keep arrays of them in their own agents, and pickle those."""
    assert [record.itemsize for record in (STATE, SCRATCH, OPTION)] == [272, 4004, 8]


def test_specs_keep_their_digests(enter):
    stored = enter("0.2")["digests"]
    assert {spec: agents.identify(spec).digest for spec in stored} == stored


@pytest.mark.parametrize(("version", "name"), FOLDERS)
def test_a_half_done_folder_ends_as_it_did_then(enter, version, name):
    expected, call = enter(version)["folders"][name], released.calls(version)[name]
    expected = {"-1631 (-2115 to -1146)": "below -1146"}.get(str(expected), expected)  # a bound
    assert released.outcome(call(f"half/{name}")) == expected
    before = hashes(f"whole/{name}")
    assert released.outcome(call(f"whole/{name}")) == expected
    assert set(before.values()) - set(hashes("whole").values()) <= {
        before.get(Path(f"whole/{name}/evaluation.json"))  # which notes the release that played
    }


def test_a_half_done_study_goes_on_from_its_jobs(enter):
    enter("0.2")
    first = next(Path("study/half").glob(".seats-*-0.json"))
    first.write_text(first.read_text().replace("Upsets", "Kept"))
    made, whole = released.study("study/half"), Path("study/whole/seats.md").read_text("utf-8")
    assert "| Kept | 2 players |" in made and made.split("\n\n")[:3] == whole.split("\n\n")[:3]
    assert sorted(path.name for path in Path("study/half").iterdir()) == ["seats.md", "seats.png"]


@pytest.mark.parametrize(
    ("name", "manifest", "field"),
    [("match", "progress.json", "steps"), ("card", "evaluation.json", "wins")],
)
def test_an_edited_manifest_of_0_2_is_refused(enter, name, manifest, field):
    enter("0.2")
    path = Path("half", name, manifest)
    path.write_text(re.sub(rf'("{field}": ?\[?)', r"\g<1>1", path.read_text(), count=1))
    with pytest.raises(ValueError, match=f"{manifest} is damaged: it has been changed"):
        released.calls("0.2")[name](path.parent)


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_results_open_and_their_games_replay(enter, version):
    enter(version)
    for path in Path("whole").rglob("results.json"):
        results = Results.load(path)
        assert f"{results.games} games" in results.to_html() and str(results)
    assert main(["replay", "whole/tournament", "--game", "3", "--no-review"]) == 0
    if version == "0.2":
        assert ScoreCard.load("whole/card").agents[0].games == 192


@pytest.mark.parametrize("name", released.RUNS)
def test_a_half_done_run_resumes(enter, name):
    enter("0.2")
    table, rows = Path("runs", name, "metrics.csv"), []
    first = table.read_text().splitlines()
    network = "their_networks:Small" if name == "network" else None
    agents.resume(table.parent, network=network, callback=rows.append, progress=False)
    assert len(rows) == 1 and table.read_text().splitlines()[:-1] == first


def test_pickles_load_and_agents_choose_as_they_did(enter):
    choices = enter("0.2")["choices"]
    loaded = {path.stem: pickle.loads(path.read_bytes()) for path in Path("pickles").iterdir()}
    loaded["sb3.zip"] = agents.make("sb3.zip", trust_pickle=True)
    assert {name: loaded[name].act_many(loaded["states"]).tolist() for name in choices} == choices
    assert loaded["results"] == Results.load("whole/match") and loaded["results"].to_html()
    assert loaded["card"] == ScoreCard.load("whole/card") and loaded["card"].to_html()
    assert loaded["settings"] == agents.Settings(players=3)
    assert loaded["game"].to_text() == loaded["states"].game(3).to_text()
    aec, batch, single, vector = loaded["environments"]
    aec.step(int(aec.last()[0]["action_mask"].argmax()))
    assert len(batch.step(batch.random_actions()).player) == 2
    assert not single.step(int(single.unwrapped.action_masks().argmax()))[2]
    assert not vector.step(np.argmax(vector.unwrapped.action_masks(), 1))[2].any()
