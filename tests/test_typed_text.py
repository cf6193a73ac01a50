"""Boards, positions, records and settings as people type them, and at lengths that nobody does."""

import contextlib
import csv

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from helpers import DATA
from otonakodomo_agents import Settings
from otonakodomo_agents.training import settings_file
from otonakodomo_env import Game, Record, Rules
from otonakodomo_env._util.text import read_text, spreadsheet_text
from otonakodomo_env.formats import board, position_text

V0 = DATA / "v0"
BOARD, POSITION, RECORD, SETTINGS = (
    (V0 / name).read_text("utf-8")
    for name in ("board.txt", "position.txt", "record.txt", "td/settings.toml")
)
NO_BREAK, OPENING, CLOSING, APOSTROPHE = "\u00a0", "\u201c", "\u201d", "\u2019"
LONG = 1_000_000  # characters, which a reader of quadratic time would not get through
PIECES = st.sampled_from([*" \t\n=:,.;/#\"'[{\\1aSé\u3000\u0301\u0323", OPENING, "a.", '"""'])
seeded = settings(
    derandomize=True, database=None, deadline=None, phases=[Phase.explicit, Phase.generate]
)


def full_width(text):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "settings.toml"

    def settings_from(text):
        path.write_bytes(text.encode())
        return Settings.from_toml(path)

    return {
        "board": (lambda text: Rules(board=text), BOARD),
        "position": (Game.from_text, POSITION),
        "record": (Record.from_text, RECORD),
        "settings": (settings_from, SETTINGS),
    }


@pytest.mark.parametrize("kind", ["board", "position", "record", "settings"])
@settings(seeded, max_examples=8)
@given(where=st.floats(0, 1), pieces=st.lists(PIECES, min_size=1, max_size=2))
@example(where=0.002, pieces=[" "])
@example(where=0.0, pieces=["a."])
@example(where=0.5, pieces=["\u0301", "\u0323"])
def test_a_reader_gets_through_any_long_run(readers, kind, where, pieces):
    (read, text), unit = readers[kind], "".join(pieces)
    at, length = int(where * len(text)), LONG // (10 if kind == "board" else 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(board, "MAX_DIAGRAM", 2 * LONG)
        patch.setattr(position_text, "MAX_TEXT", 2 * LONG)
        patch.setattr(settings_file, "MAX_FILE", 4 * LONG)
        try:
            found = read(text[:at] + unit * (length // len(unit)) + text[at:])
        except ValueError as error:
            assert len(str(error)) < 1000 and "limit of" not in str(error)
        else:
            assert type(found) is type(read(text))


@pytest.mark.parametrize("kind", ["board", "position", "record", "settings"])
@settings(seeded, max_examples=25)
@given(data=st.data())
def test_wide_characters_and_odd_spaces_change_nothing(readers, kind, data):
    read, text = readers[kind]
    spaces = st.sampled_from(["  ", "\t", NO_BREAK, "\u3000", "\u200b "])
    lines = []
    for line in text.splitlines():
        if len(lines) < 25 and not line.startswith("player "):  # a name is kept as it is typed
            for mark in "=,:":
                line = line.replace(mark, data.draw(st.sampled_from([mark, f" {mark} "])))
            if '"' not in line and data.draw(st.booleans()):
                line = full_width(line)
            line = line.replace(" ", data.draw(spaces)) + data.draw(spaces)
        lines.append(line)
    assert read(data.draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines)) == read(text)


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        (f"entry = {OPENING}held{CLOSING}  # as ruled", "entry", "held"),
        (f"entry = \u2018held{APOSTROPHE}", "entry", "held"),
        (f'```toml\nentry = "{full_width("held")}"\n```', "entry", "held"),
        ("entry = held", "entry", "held"),
        ("board = 11x11", "board", "11x11"),
        (f'board = """\n{BOARD}"""\nseed = 1', "board", "11x11"),
        (f"Max-Rounds{NO_BREAK}={NO_BREAK}{full_width('1_200')}", "max_rounds", 1200),
        ("learning_rate = 1e\u22123", "learning_rate", 0.001),
    ],
)
def test_typed_settings(readers, line, name, value):
    assert getattr(readers["settings"][0](line), name) == value


@pytest.mark.parametrize("value", ["0,5", "1 000", "[1]", '"open', "", "1\n2"])
def test_an_unclear_setting_is_refused_with_its_line(readers, value):
    with pytest.raises(ValueError, match=r"line [23]: (seed must be a number|expected name =)"):
        readers["settings"][0](f"# mine\nseed = {value}")


def test_a_position_may_be_quoted_or_listed_with_commas():
    header, fields = POSITION.strip().split(" ", 1)
    for typed in (f"{OPENING}{POSITION}{CLOSING}", f"{header} {fields.replace(' ', ', ')},"):
        assert Game.from_text(typed) == Game.from_text(POSITION)
    with pytest.raises(ValueError, match="one value for pool"):
        Game.from_text("dicemond/1 pool= cube=spent")


WESTERN = ["Renée", "Müller", "Ángel", "Šárka", f"O{APOSTROPHE}Brien", "Françoise"]
JAPANESE = ["さくら", "太郎", "田中", "林", "谷", "翔", "AI太郎", "ﾀﾛｳ", "ケン"]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, "cp1252") for name in WESTERN]
    + [(name, "cp932") for name in JAPANESE]
    + [("Renée 太郎", encoding) for encoding in ("utf-8", "utf-16", "utf-32")]
    + [(name, "utf-8") for name in ("Åsa", "ça", "さ🎲くc@", "ç🎲вüü", "ñ$ñ")],
)
def test_a_name_survives_its_encoding(name, encoding, tmp_path):
    text = Record(Rules(), [], [name, "b"]).to_text()
    (tmp_path / "game.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "game.txt", 1000) == text


def test_a_name_in_smart_quotes():
    typed = RECORD.replace('"td"', f"{OPENING}td{CLOSING}")
    assert typed != RECORD and Record.from_text(typed).players == ("td", "greedy")


@seeded
@given(st.text([*'=+-@;,\t\r\n" a', *full_width("=+-@"), NO_BREAK]))
def test_no_spreadsheet_finds_a_formula_in_a_cell(cell):
    safe = spreadsheet_text(cell)
    assert safe.replace("'", "") == cell
    for separator in ",;\t":
        with contextlib.suppress(csv.Error):
            for row in csv.reader(safe.splitlines(), delimiter=separator):
                assert not any(c.strip()[:1] in (*"=+-@", *full_width("=+-@")) for c in row)


def test_an_ordinary_name_is_not_escaped():
    assert spreadsheet_text(name := "runs/a-1:budget=5,x=-1") == name
