import io
import json
import re
import sys

import numpy as np
import pytest

from otonakodomo_agents import names
from otonakodomo_env import Game, Record, Rules
from otonakodomo_experiments import SequentialTest, datasets, match
from otonakodomo_experiments.cli import COMMANDS, main
from otonakodomo_experiments.cli.lookup import folder_of_games, stored_game
from otonakodomo_experiments.studies import leaderboard


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert COMMANDS[command][0].__doc__[:20] in capsys.readouterr().out


def test_train_resume_and_match(tmp_path, capsys):
    (config := tmp_path / "td.toml").write_text("algo = 'td'\ngames = 500\neval_games = 2")
    flags = "train", "--config", config, "--games", 20, "--intervals", 1, "--out", tmp_path / "run"
    assert run(capsys, *flags)[:2] == (0, f"{tmp_path / 'run' / 'model.safetensors'}\n")
    assert "--resume" in run(capsys, *flags)[2]
    assert run(capsys, *flags, "--resume")[0] == 0
    assert "width = 128" in run(capsys, "train", "--resume", tmp_path / "run", "--width", 9)[2]
    status, out, _ = run(capsys, "match", tmp_path / "run", "greedy", "--games", 4)
    assert status == 0 and re.search(r"greedy +4 +\d +\d +[\d.]+% \([\d.]+–[\d.]+\)", out)


def test_json_is_all_that_is_printed(capsys):
    agents = "greedy", "user_agents:Unseeded"
    _, out, _ = run(capsys, "tournament", *agents, "--games", 2, "--time-limit", 0, "--json")
    assert [standing["agent"] for standing in json.loads(out)["ratings"]] == list(agents)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("match greedy", "2 to 100 agents"),
        ("match greedy td random --players 2", "cannot share 2 seats"),
        ("match greedy td --records", "need a folder"),
        ("match greedy td --players 4 --sequential", "an agent for each seat"),
        ("match mine.py:Agent td", "as mine:Agent"),
        ("train --lerning-rate 1", "Did you mean '--learning-rate'"),
        ("train --resume nowhere", "no run to resume"),
        ("replay nowhere.txt", "nowhere.txt"),
        ("study lederboard", "Did you mean 'leaderboard'"),
        ("bench envs", "Did you mean 'env'"),
        ("--seed=5 match greedy random", "--seed must come after match"),
        ("--json match greedy random --gmaes=3", "--json must come after match"),
        ("match greedy:epsilon=0,epsilon=1 random", "gives epsilon twice"),
        ("evaluate greedy --against gredy --against td", "Did you mean 'greedy'"),
        ("study ladder --agent td", "rungs are fixed"),
        ("study ladder --without jump", "defined only for the published game"),
        ("study rulings --without entry", "cannot be without entry"),
        ("study seats --without jumps", "jump, tumble, swap, warp, cube, entry"),
        ("exploit greedy --without jumps", "jump, tumble, swap, warp, cube, entry"),
        ("evaluate greedy --without jump", "published game"),
        ("play human", "2 to 4 players"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause, capsys):
    status, out, err = run(capsys, *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


@pytest.mark.parametrize(
    "options", [{"sequential": True}, {"margin": 0.3, "alpha": 0.2}, {"games": 2, "time_limit": 0}]
)
def test_match_takes_what_its_command_takes(options, capsys):
    flags = [f"--{k.replace('_', '-')}={v}".removesuffix("=True") for k, v in options.items()]
    printed = json.loads(run(capsys, "match", "greedy", "random", "--json", *flags)[1])
    results = match(["greedy", "random"], **options)
    assert (printed["games"], printed["verdict"]) == (results.games, results.verdict)
    assert results.games < 1000 and (results.verdict == "stronger") == ("games" not in options)
    with pytest.raises(ValueError, match="alpha cannot go with"):
        match(["greedy", "random"], sequential=SequentialTest(), alpha=0.1)


def test_a_dataset_replays(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(datasets, "SHARD_ROUNDS", 36)
    flags = "--games", 7, "--max-rounds", 12, "--seed", 3, "--out", tmp_path
    assert run(capsys, "dataset", "greedy", "random", *flags)[0] == 0
    about, rules = json.loads((tmp_path / "dataset.json").read_text()), Rules(max_rounds=12)
    assert [shard["games"] for shard in about["shards"]] == [3, 3, 1]
    for shard in about["shards"]:
        data = dict(np.load(tmp_path / shard["file"], allow_pickle=False))
        for number in set(data["game"].tolist()):
            rows = {name: column[data["game"] == number] for name, column in data.items()}
            record = Record.from_seed(rules, rows["action"].tolist(), 3, number)
            seen = [Game.observe(game) for game in record.positions() if game.legal_actions()]
            for name in ("observation", "action_mask"):
                assert np.array_equal(rows[name], [each[name] for each in seen])
            assert rows["outcome"].tolist() == [record.game.rewards()[p] for p in rows["player"]]
            assert np.array_equal(rows["agent"], (rows["player"] + number) % 2)
            ended = "truncated" if record.game.winner is None else "terminated"
            assert np.flatnonzero(rows[ended]).tolist() == [len(seen) - 1]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp932"])
def test_no_command_fails_on_its_consoles_encoding(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), encoding))
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            main([command, "--help"])
    assert main(["match", "greedy", "random", "--games=2", f"--out={tmp_path / 'ő'}"]) == 0
    console.seek(0)
    assert re.search(r"100\.0% .*\\u0151", console.read(), re.DOTALL)


@pytest.mark.parametrize(
    ("command", "manifest"),
    [
        ("match greedy random", "progress.json"),
        ("tournament greedy random", "progress.json"),
        ("exploit greedy --train-games 1", "exploit.json"),
        ("dataset greedy", "dataset.json"),
    ],
)
def test_without_is_obeyed_and_is_stored_only_when_set(command, manifest, tmp_path, capsys):
    command = [*command.split(), "--games", "2e0", "--max-rounds", 2, "--out"]
    usual, short = tmp_path / "usual", tmp_path / "short"
    assert run(capsys, *command, usual)[0] == 0
    assert not any("without" in path.read_text() for path in usual.rglob("*.json"))
    assert run(capsys, *command, short, "--without", "entry", "--without", "cube,jump")[0] == 0
    stored = json.loads((short / manifest).read_text())
    assert stored.get("plan", stored)["rules"]["without"] == ["jump", "cube", "entry"]
    assert run(capsys, *command, short, "--without", "jump,entry,cube")[0] == 0
    assert "with without = " in run(capsys, *command, short)[2]
    if command[0] != "dataset":
        record, _ = stored_game(folder_of_games(short), 1)
        assert record.rules.without == ("jump", "cube", "entry")


def test_a_study_leaves_out_the_rows_of_a_part_that_is_left_out(tmp_path, capsys):
    flags = "--scale", 0.001, "--without", "cube", "--out", tmp_path
    status, out, _ = run(capsys, "study", "wins", *flags)
    assert status == 0 and "Games among td (no cube)" in out
    assert "with a swap" in out and "cube move" not in out


def test_the_leaderboard_has_every_built_in_agent():
    assert sorted(leaderboard.AGENTS) == sorted(names())
