"""The files of each release, as that release itself wrote them. See released.py."""

import hashlib
import json
import pickle
import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import otonakodomo_agents as agents
import released
from otonakodomo_env import Record, Rules
from otonakodomo_experiments import Audit, Results, ScoreCard, match
from otonakodomo_experiments.cli import main

OF_OBJECTS = ("object", "function", "network")
FOLDERS = [(version, name) for version in released.VERSIONS for name in released.calls(version)]
RUNS = [
    (v, name) for v in ("0.2", "0.3") for name in released.RUNS if (v, name) != ("0.2", "ppo-flat")
]


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    return {v: released.unpack(v, tmp_path_factory.mktemp(v)) for v in released.VERSIONS}


@pytest.fixture
def enter(archives, tmp_path, monkeypatch):
    """Go into a copy of a release's files, and return what that release got from them."""

    def release(version):
        monkeypatch.chdir(shutil.copytree(archives[version], tmp_path / version))
        return json.loads(Path("expected.json").read_text())

    return release


def hashes(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def unpickled(name):
    return pickle.loads(Path("pickles", f"{name}.pickle").read_bytes())


def resumable():
    """A card plays an object's games anew, and a user's module is made in another process."""
    slow = ("object_card", "module", "module_audit", "mixture")
    return [
        pytest.param(version, name, marks=[pytest.mark.slow] if name in slow else [])
        for version, name in FOLDERS
        if name not in (*OF_OBJECTS, "flat")
    ]


@pytest.mark.parametrize(("version", "name"), resumable())
def test_a_half_done_folder_ends_as_it_did_then(enter, version, name):
    expected = enter(version)["folders"][name]
    if expected == "-1631 (-2115 to -1146)":  # release 0.2 gave a bound as a rating
        expected = "below -1146"
    call = released.calls(version)[name]
    assert released.outcome(call(f"half/{name}")) == expected
    before = hashes(f"whole/{name}")
    assert released.outcome(call(f"whole/{name}")) == expected
    now = set(hashes("whole").values())
    lost = {path.name for path, digest in before.items() if digest not in now}
    if name == "object_card":  # these grow by the games that are played anew
        lost = {file for file in lost if not re.search("games.csv|moves.txt", file)}
    assert lost <= {"progress.json", "evaluation.json", "dataset.json"}


@pytest.mark.parametrize(("version", "name"), [f for f in FOLDERS if f[1] in OF_OBJECTS])
def test_a_match_of_an_object_is_refused_with_the_cause_and_left_alone(enter, version, name):
    enter(version)
    before = hashes("half")
    with pytest.raises(ValueError, match=r"an object stored before release 0\.4"):
        released.calls(version)[name](f"half/{name}")
    assert hashes("half") == before


def test_todays_ppo_flat_does_not_pass_for_that_of_0_3(enter):
    """The shipped weights have changed. A run of 0.3 is still known, and so is not named."""
    enter("0.3")
    before = hashes("half")
    with pytest.raises(ValueError, match="its ppo-flat") as refusal:
        released.calls("0.3")["flat"]("half/flat")
    assert "its runs/ppo-flat" not in str(refusal.value) and hashes("half") == before


def test_todays_ppo_does_not_pass_for_that_of_0_1(enter):
    enter("0.1")
    with pytest.raises(ValueError, match=r"its ppo is that of release 0\.1"):
        match(["ppo", "greedy"], **released.SHORT, out="half/distilled")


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


@pytest.mark.parametrize("version", released.VERSIONS)
def test_results_and_cards_open(enter, version):
    expected = enter(version)["folders"]
    for path in Path("whole").glob("*/results.json"):
        results = Results.load(path)
        assert released.outcome(results) == expected[path.parent.name]
        assert f"{results.games} games" in results.to_html() and str(results)
    if version != "0.1":
        card = ScoreCard.load("whole/card")
        assert released.outcome(card) == expected["card"] and card.to_html()


def test_audits_open(enter):
    expected = enter("0.3")["folders"]
    for name in ("audit", "module_audit"):
        result = Audit.load(f"whole/{name}")
        assert released.outcome(result) == expected[name] and result.to_html() and str(result)


@pytest.mark.parametrize(
    ("version", "name"),
    [("0.2", "tournament"), *(("0.3", name) for name in ("boards", "card", "exploit"))],
)
def test_stored_games_replay(enter, version, name):
    enter(version)
    assert main(["replay", f"whole/{name}", "--game", "3", "--no-review"]) == 0


def test_replay_says_that_0_1_stored_no_moves(enter, capsys):
    enter("0.1")
    assert main(["replay", "whole/tournament", "--game", "3"]) == 2
    assert "release 0.1 stored none" in capsys.readouterr().err


@pytest.mark.parametrize(("version", "name"), RUNS)
@pytest.mark.slow
def test_a_half_done_run_resumes(enter, version, name):
    enter(version)
    table = Path("runs", name, "metrics.csv")
    first = table.read_text().splitlines()[1]
    network = "their_networks:Small" if name == "network" else None
    rows = []
    agents.resume(table.parent, network=network, callback=rows.append, progress=False)
    _, kept, _ = table.read_text().splitlines()
    assert len(rows) == 1 and kept.startswith(first)


def test_a_run_of_distilled_is_not_resumed_and_is_left_alone(enter):
    enter("0.2")
    before = hashes("runs/distilled")
    with pytest.raises(ValueError, match="can no longer be trained"):
        agents.resume("runs/distilled", progress=False)
    assert hashes("runs/distilled") == before


#: By release: each stored model, and the name under which that release noted its choices.
MODELS = {
    "0.2": {"sb3.zip": "sb3.zip", "model": "model"}
    | {f"runs/{name}": name for name in ("ppo", "distilled")},
    "0.3": {name: name for name in ("sb3.zip", "sb3-flat.zip", "model")}
    | {f"runs/{name}": f"runs/{name}" for name in ("td", "ppo-flat")},
}


@pytest.mark.parametrize("version", MODELS)
def test_weights_and_sb3_models_choose_as_they_did(enter, version):
    choices = enter(version)["choices"]
    states = unpickled("states")
    for spec, name in MODELS[version].items():
        assert agents.make(spec, 0, trust_pickle=True).act_many(states).tolist() == choices[name]


def test_the_pickles_of_0_2_open(enter):
    enter("0.2")
    assert unpickled("game").to_text() == unpickled("states").game(3).to_text()
    assert unpickled("record") == Record(Rules(), [])
    aec, batch, single, vector = unpickled("environments")
    aec.step(int(aec.last()[0]["action_mask"].argmax()))
    assert len(batch.step(batch.random_actions()).player) == 2
    assert not single.step(int(single.unwrapped.action_masks().argmax()))[2]
    assert not vector.step(np.argmax(vector.unwrapped.action_masks(), 1))[2].any()


def test_the_pickles_of_0_3_open_and_its_environments_play_on_as_they_did(enter):
    stored = enter("0.3")
    states = unpickled("states")
    assert [states.game(row).to_text() for row in range(len(states))] == stored["positions"]
    assert unpickled("game").to_text() == stored["positions"][3]
    assert unpickled("record") == Record.load("whole/records/records/000000.txt")
    assert unpickled("rules") == Rules(3, "held", board="11x11")
    for name, expected in stored["played_on"].items():
        assert released.play_on(unpickled(name)) == expected


def test_the_gymnasium_specs_of_0_3_make_their_environments(enter):
    enter("0.3")
    specs = [
        *unpickled("specs"),
        *map(EnvSpec.from_json, json.loads(Path("specs.json").read_text())),
    ]
    for spec, shape in zip(specs, [(24, 9, 9), (620,)] * 2, strict=True):
        env = gymnasium.make(spec)
        assert env.unwrapped.rules == Rules(max_rounds=7) and env.reset(seed=0)[0].shape == shape
