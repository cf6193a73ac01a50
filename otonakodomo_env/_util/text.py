"""Reading text as people type it and editors save it, and writing it for spreadsheets.

Everything here takes time in proportion to the text.
"""

import codecs
import functools
import os
import re
import unicodedata
from contextlib import suppress

from .checks import check_path

DOUBLE_QUOTES = "\u201c\u201d\u201e\u201f«»「」\uff02"
SINGLE_QUOTES = "\u2018\u2019\u201a\u201b\uff07"
_KEYS = {
    **dict.fromkeys(DOUBLE_QUOTES, '"'),
    **dict.fromkeys(SINGLE_QUOTES, "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212ー", "-"),
    "、": ",",
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


@functools.lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    forms = unicodedata.normalize("NFKC", character)
    return "".join(_KEYS.get(c, c) for c in forms if unicodedata.category(c) != "Cf")


def normalise(text: str) -> str:
    """Text as a plain keyboard gives it: no full-width forms, smart quotes or invisible marks.

    It goes character by character, since NFKC takes quadratic time on a run of accents.
    """
    return text if text.isascii() else "".join(map(_plain, text))


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A text file as editors save it: in Unicode, else Shift JIS or Windows-1252."""
    with check_path("the file", path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)]
    text = _decoded(data, marked[0] if marked else "utf-8")
    if text is None and not marked:
        japanese, western = _decoded(data, "cp932"), _decoded(data, "cp1252")
        text = japanese if japanese and (not western or _is_japanese(japanese)) else western
    if text is None or "\0" in text:
        raise ValueError(f"{path} is not a text file; save it as UTF-8")
    return text.rstrip("\x1a")  # the end-of-file mark of DOS


def _decoded(data: bytes, encoding: str) -> str | None:
    with suppress(UnicodeDecodeError):
        return data.decode(encoding)
    return None


def _is_japanese(text: str) -> bool:
    """Whether text read as Shift JIS was meant so.

    Western text misread has lone, mostly rare kanji or half-width kana in the midst of its words.
    """
    for run in re.finditer(r"[^\0-\x7f]+", text):
        codes = [character.encode("cp932", "replace") for character in run[0]]
        neighbours = text[max(0, run.start() - 1) : run.start()] + text[run.end() : run.end() + 1]
        apart = not any(map(str.isalpha, neighbours))
        western = b"".join(codes).decode("cp1252", "replace")
        is_word = western.isalpha() and (western.islower() or western.istitle())
        if (
            any(0x81 <= code[0] <= 0x83 for code in codes)  # kana, and full-width forms
            or (len(codes) > 1 and any(0x88 <= code[0] <= 0x98 for code in codes))  # common kanji
            or (apart and len(western) > 1 and not is_word)
        ):
            return True
    return False


def spreadsheet_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula, whichever separator it splits the line at."""
    parts = re.split(r"(?<=[,;\t\r\n])", cell)
    starts = (re.sub(r'[\s"]+', "", normalise(part))[:1] for part in parts)
    marked = ("'" * (start in tuple("=+-@")) + p for start, p in zip(starts, parts, strict=True))
    return "'" * cell.startswith(("\t", "\r")) + "".join(marked)
