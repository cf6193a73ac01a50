"""What a dataset stores is true, and stays so when it is damaged, stopped or run again."""

import json
import re
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest

from otonakodomo_agents import from_chat
from otonakodomo_env import BatchEnv, Rules
from otonakodomo_experiments import dataset, datasets

SMALL = {"games": 4, "max_rounds": 2}


class Model:
    """Its reply depends only on the prompt. It has none for about one prompt in `slips`."""

    def __init__(self, slips=None, fails_at=None):
        self.slips = slips
        self.fails_at = fails_at
        self.prompts = []

    def fingerprint(self):
        return self.slips

    def __call__(self, messages):
        if len(self.prompts) == self.fails_at:
            raise ConnectionError("outage")
        prompt = messages[1]["content"]
        self.prompts.append(prompt)
        draw = zlib.crc32(prompt.encode())
        if self.slips and draw % self.slips == 0:
            return "I have no idea."
        choices = re.findall(r"\[.+?\]", prompt)
        return choices[draw % len(choices)]


def index_of(folder):
    return json.loads((folder / "dataset.json").read_text())


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def check_every_row(folder):
    """Steps an environment of the dataset's encoding with each game's actions."""
    index = index_of(folder)
    rules = Rules.from_dict(index["rules"])
    batch = BatchEnv(1, rules, encoding=index["encoding"], illegal="raise", threads=1)
    for listed in index["shards"]:
        shard = dict(np.load(folder / listed["file"]))
        assert {len(column) for column in shard.values()} == {listed["steps"]}
        for number in np.unique(shard["game"]):
            rows = np.flatnonzero(shard["game"] == number)
            forfeited = number in listed.get("forfeits", [])
            step = batch.reset(index["seed"], game_numbers=[number])
            for row in rows:
                assert np.array_equal(shard["observation"][row], step.observation[0])
                assert np.array_equal(shard["action_mask"][row], step.action_mask[0])
                assert shard["player"][row] == step.player[0]
                step = batch.step([shard["action"][row]])
                stopped = forfeited and row == rows[-1]
                assert shard["terminated"][row] == step.terminated[0]
                assert shard["truncated"][row] == (step.truncated[0] or stopped)
            rewards = np.zeros(rules.players) if forfeited else batch.final_states().rewards()[0]
            assert np.array_equal(shard["outcome"][rows], rewards[shard["player"][rows]])
            for seat in np.unique(shard["player"][rows]):
                own = rows[shard["player"][rows] == seat]
                assert shard["next"][own].tolist() == [*own[1:], -1]
                assert shard["reward"][own].tolist() == [0] * (len(own) - 1) + [rewards[seat]]
                for ending in ("terminated", "truncated"):
                    expected = [False] * (len(own) - 1) + [shard[ending][rows[-1]]]
                    assert shard[f"seat_{ending}"][own].tolist() == expected


@pytest.mark.parametrize("encoding", ["planes", "flat"])
@pytest.mark.parametrize(
    ("agents", "rules"),
    [
        (["random"], {"without": "entry,cube", "max_rounds": 6}),  # which declines many wins
        (["greedy:epsilon=0.3"], {"board": "7x7", "players": 3, "max_rounds": 12}),
        (["greedy", "user_agents:First"], {"players": 4, "limit": "nearest", "max_rounds": 3}),
    ],
)
def test_every_action_is_legal_and_leads_to_the_next_row(agents, rules, encoding, tmp_path):
    dataset(agents, tmp_path, games=8, seed=1, encoding=encoding, **rules)
    check_every_row(tmp_path)
    assert ("without" in index_of(tmp_path)["rules"]) == ("without" in rules)


@pytest.mark.parametrize("encoding", ["planes", "flat"])
@pytest.mark.parametrize("slips", [1, 25])
def test_a_language_models_forfeit_is_no_row(slips, encoding, tmp_path):
    with pytest.warns(UserWarning, match="forfeited [1-4] of 4 games"):
        dataset([from_chat(Model(slips), retries=0)], tmp_path, encoding=encoding, **SMALL)
    check_every_row(tmp_path)
    assert (index_of(tmp_path)["shards"][0]["steps"] == 0) == (slips == 1)


def test_after_an_outage_no_call_is_made_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "SHARD_ROUNDS", 4)

    def run(model, name):
        agent = from_chat(model, illegal="random", retries=1)
        dataset([agent, "greedy"], tmp_path / name, **SMALL)

    whole = Model(slips=5)
    run(whole, "whole")
    first = Model(slips=5, fails_at=len(whole.prompts) - 4)
    with pytest.raises(ValueError, match="outage"):
        run(first, "cut")
    second = Model(slips=5)
    run(second, "cut")
    assert Counter(first.prompts + second.prompts) == Counter(whole.prompts)
    assert files_in(tmp_path / "cut") == files_in(tmp_path / "whole")


@pytest.mark.parametrize("agent", ["random", "greedy:epsilon=0.5", "ppo-flat:deterministic=false"])
def test_a_lost_shard_is_written_again_as_it_was(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "SHARD_ROUNDS", 2)
    dataset([agent], tmp_path, encoding="flat", **SMALL)
    before = files_in(tmp_path)
    (tmp_path / "000002.npz").unlink()
    dataset([agent], tmp_path, encoding="flat", **SMALL)
    assert files_in(tmp_path) == before


def without_digests(folder):
    """As releases before 0.4 wrote it."""
    index = index_of(folder)
    del index["sha256"]
    for shard in index["shards"]:
        del shard["sha256"]
    (folder / "dataset.json").write_text(json.dumps(index))


def zero_a_part(file):
    content = file.read_bytes()
    file.write_bytes(content[:300] + bytes(100) + content[400:])


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-200])


def change_an_action(file):
    shard = dict(np.load(file))
    legal = np.flatnonzero(shard["action_mask"][0])
    shard["action"][0] = legal[legal != shard["action"][0]][0]
    np.savez_compressed(file, **shard)


def take_from(agents, **options):
    def replace(file):
        other = file.parent.with_name("other")
        dataset(agents, other, **SMALL, **options)
        shutil.copy(other / file.name, file)

    return replace


@pytest.mark.parametrize("has_digests", [True, False])
@pytest.mark.parametrize(
    "spoil",
    [
        zero_a_part,
        cut_short,
        change_an_action,
        take_from(["greedy"], seed=5),
        take_from(["random"]),
    ],
)
def test_a_damaged_or_foreign_shard_is_kept_aside_and_replaced(spoil, has_digests, tmp_path):
    folder = tmp_path / "mine"
    file = folder / "000000.npz"
    steps = dataset(["greedy"], folder, **SMALL)
    good = files_in(folder)
    if not has_digests:
        without_digests(folder)
    spoil(file)
    spoilt = file.read_bytes()
    with pytest.warns(UserWarning, match="000000.npz is damaged"):
        assert dataset(["greedy"], folder, **SMALL) == steps
    assert files_in(folder) == good
    assert (folder / "earlier/1/000000.npz").read_bytes() == spoilt


@pytest.mark.parametrize("encoding", ["planes", "flat"])
def test_true_shards_with_no_digest_are_left_as_they_are(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "SHARD_ROUNDS", 4)
    steps = dataset(["greedy", "random"], tmp_path, encoding=encoding, **SMALL)
    without_digests(tmp_path)
    before = files_in(tmp_path)
    assert dataset(["greedy", "random"], tmp_path, encoding=encoding, **SMALL) == steps
    assert files_in(tmp_path) == before


def test_other_parts_of_the_game_make_another_dataset(tmp_path):
    dataset(["greedy"], tmp_path, **SMALL)
    with pytest.raises(FileExistsError, match="without"):
        dataset(["greedy"], tmp_path, without="jump", **SMALL)
