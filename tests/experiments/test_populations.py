"""Mixtures, seats, ranges of boards and offline transitions."""

import csv
import hashlib
from collections import Counter

import numpy as np
import pytest

from otonakodomo_agents import Settings, make, play_games, resume, train
from otonakodomo_agents.ppo.arena import Arena
from otonakodomo_env import Rules, boards
from otonakodomo_experiments import Results, dataset, exploit, match, tournament
from otonakodomo_experiments.cli.lookup import stored_game


def rows_of(folder):
    with (folder / "games.csv").open() as file:
        return list(csv.DictReader(file))


def test_random_boards_are_frozen_and_all_differ():
    diagrams = [Rules(board=name).board for name in boards("random:train") + boards("random:test")]
    assert len(set(diagrams)) == 120
    assert hashlib.sha256("".join(diagrams).encode()).hexdigest()[:12] == "575db1e39057"


@pytest.mark.parametrize("players", [2, 3, 4])
def test_greedy_finishes_on_random_boards(players):
    for name in boards("random:0-19") + boards("random:test"):
        rules = Rules(players=players, board=name)
        final = play_games([make("greedy", 0)], [[0] * players] * 20, rules, 0).final
        assert (final.reason == "centre").mean() > 0.7, name


def test_a_match_shares_its_games_among_a_range_and_each_replays_on_its_own_board(tmp_path):
    results = match(["greedy", "td"], board="random:5-7", games=10, out=tmp_path)
    assert (results.games, results.boards) == (12, "random:5-7") and "random:5-7" in str(results)
    played = [stored_game(tmp_path, game)[0].rules for game in range(12)]
    assert played == [Rules(board=f"random:{seed}") for seed in (5, 6, 7) for _ in range(4)]
    assert match(["greedy", "td"], board="random:5-7", games=10, out=tmp_path) == results
    with pytest.raises(ValueError, match="other boards"):
        match(["greedy", "td"], board="random:5-6", games=12, out=tmp_path)


def test_training_goes_through_a_range(tmp_path):
    small = {"num_envs": 4, "rollout": 16, "steps": 256, "intervals": 2, "eval_games": 2}
    settings = Settings(encoding="flat", board="random:0-5", **small)
    arena, met = Arena(settings), set()
    for _ in range(2):
        arena.next_boards()
        met |= {row.tobytes() for row in arena.step.observation[:, 50:72]}  # the board's fields
    assert len(met) == 6
    train(settings, tmp_path, callback=lambda _: False, progress=False)
    assert resume(tmp_path, progress=False).is_file()
    assert Settings.from_toml(tmp_path / "settings.toml").board == "random:0-5"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: match(["td", "greedy"], board="random:9-3"), "reversed"),
        (lambda: match(["td", "greedy"], board="random:1-3", sequential=True), "sequential"),
        (lambda: Settings(algo="td", board="random:train"), "one board"),
        (lambda: exploit({}), "empty"),
        (lambda: exploit({"td": 1, "greedy": -1}), "number of 0 or more"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_exploit_meets_each_member_of_a_mixture_by_its_weight(tmp_path):
    options = {"train_games": 4, "games": 400, "max_rounds": 1, "out": tmp_path}
    results = exploit({"greedy": 3, "random": 1, "td": 1e-9}, **options)
    assert set(results) == {"best response", "greedy", "random"}
    assert results["best response"].games == 400 and 260 < results["greedy"].games < 340
    assert exploit({"greedy": 3, "random": 1, "td": 1e-9}, **options) == results
    with pytest.raises(ValueError, match="another mixture"):
        exploit({"greedy": 1, "random": 1, "td": 1e-9}, **options)


def test_wins_by_table_and_by_relative_seat_are_those_of_the_rows(tmp_path):
    agents = ["td", "greedy", "blocker", "random"]
    tournament(agents, players=3, games=36, out=tmp_path)
    results, seats, wins = Results.load(tmp_path), Counter(), Counter()
    for row in rows_of(tmp_path):
        seated = [row[f"player_{seat}"] for seat in range(3)]
        for seat, agent in enumerate(seated):
            for key in [
                (agent, frozenset(seated)),
                *((agent, seated[seat - n], n) for n in (1, 2)),
            ]:
                seats[key] += 1
                wins[key] += row["winner"] == agent
    found = {(a, frozenset(t.agents)): r for t in results.tables for a, r in t.win_rates.items()}
    for agent, others in results.wins_after.items():
        found |= {(agent, o, n): r for o, rates in others.items() for n, r in enumerate(rates, 1)}
    expected = {key: wins[key] / seats[key] for key in seats}
    assert {key: rate.rate for key, rate in found.items()} == pytest.approx(expected, abs=1e-4)
    assert "By table" in results.to_html()


def test_the_seat_after_a_weak_player_is_shown_to_matter():
    results = match(["random", "td"], players=4, games=400)
    first, *others = results.wins_after["td"]["random"]
    assert first.low > max(rate.high for rate in others)
    assert "Seats matter: in those after random" in str(results)
    assert "Who sits where" in results.to_html()


@pytest.mark.parametrize("encoding", ["planes", "flat"])
def test_a_dataset_gives_each_seats_transitions(encoding, tmp_path):
    dataset(["greedy"], tmp_path, players=3, games=12, max_rounds=11, encoding=encoding)
    data = dict(np.load(tmp_path / "000000.npz"))
    assert data["terminated"].any() and data["truncated"].any()
    for game in range(12):
        for seat in range(3):
            rows = np.flatnonzero((data["game"] == game) & (data["player"] == seat))
            assert data["next"][rows].tolist() == [*rows[1:], -1]
            assert data["reward"][rows].tolist() == [0] * (len(rows) - 1) + [
                data["outcome"][rows[0]]
            ]
            for end in ("terminated", "truncated"):
                ended = data[end][data["game"] == game].any()
                assert data[f"seat_{end}"][rows].tolist() == [False] * (len(rows) - 1) + [ended]
