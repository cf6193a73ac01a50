import random

import pytest

from helpers import BOARDS, damaged, record_of
from otonakodomo_env import Game, Record, Rules

NAMES = ['<b>"Ann" # 1</b>', "さくら\nＢ"]  # noqa: RUF001


@pytest.fixture(scope="module")
def record():
    return Record(Rules(), record_of().steps, NAMES)


@pytest.mark.parametrize("rules", [Rules(3), Rules(4, "held", 3, BOARDS["7x7"])])
def test_a_record_round_trips_from_any_step_and_after_a_forfeit(rules):
    steps = record_of(rules).steps
    for cut in [*range(0, len(steps), 7), len(steps)]:
        for ending in [(), ("forfeit",)][: 1 + (cut < len(steps))]:
            record = Record(rules, steps[:cut] + ending)
            assert Record.from_text(record.to_text()) == record


def test_an_edited_record_reads_the_same(record, tmp_path):
    text, path = record.to_text(), tmp_path / "game.txt"
    shouted = "\n".join(x if x.startswith("player") else x.upper() for x in text.split("\n"))
    spaced = "\n\n".join(x if '"' in x else "  " + x.replace(" ", " \t") for x in text.split("\n"))
    for data in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        shouted.encode(),
        spaced.replace("=", " = ").replace(":", " :").encode(),
    ):
        path.write_bytes(data)
        assert Record.load(path) == record


def test_a_record_cut_anywhere_is_refused(record):
    text = record.to_text().rstrip()
    for cut in [*range(0, len(text), 53), len(text) - 1]:
        with pytest.raises(ValueError, match=r"^line \d+: "):
            Record.from_text(text[:cut])


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        (1, "dicemond-record/2", "later release"),
        (2, "rules players=7", "players must be"),
        (5, "dice 1 2 3 4", "5 dice"),
        (6, "0: e5", "'e5' cannot be played here: player 0 can choose 2n1, "),
        (6, "1: 1n2", "player 1 cannot play"),
        (7, "end centre 0", "end unfinished"),
    ],
)
def test_a_wrong_record_is_refused_with_its_line(record, line, text, cause):
    lines = record.to_text().split("\n")
    lines[line - 1] = text
    with pytest.raises(ValueError, match=f"line {line}: .*{cause}"):
        Record.from_text("\n".join(lines))


def test_a_damaged_record_is_refused_or_whole():
    rng, text, accepted = random.Random(0), record_of(Rules(max_rounds=2)).to_text(), 0
    for _ in range(600):
        try:
            found = Record.from_text(damaged(text, rng))
        except ValueError:
            continue
        accepted += 1
        assert found.game.is_over
    assert accepted > 5
    with pytest.raises(ValueError, match="limit of 2,000,000"):
        Record.from_text(" " * 10**7)


def test_records_and_positions_under_the_nearest_limit():
    endings = set()
    for seed in range(25):
        record = record_of(Rules(4, max_rounds=1, limit="nearest"), seed, noise=1)
        text, last = record.to_text(), record.game
        assert Record.from_text(text) == record and "limit=nearest" in text
        assert Game.from_text(last.to_text()) == last
        endings.add(text.splitlines()[-1])
        with pytest.raises(ValueError, match="at the round limit this game has ending=round_limit"):
            Game.from_text(last.to_text().replace("limit=nearest", "limit=draw"))
    assert {"end nearest", "end nearest 0"} <= endings
