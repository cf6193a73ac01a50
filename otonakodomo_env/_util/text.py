"""Reading text as people type it and editors save it, and writing it for spreadsheets.

Everything here takes time in proportion to the text.
"""

import functools
import os
import re
import unicodedata

from .checks import check_path

DOUBLE_QUOTES = "\u201c\u201d\u201e\u201f«»「」\uff02"
SINGLE_QUOTES = "\u2018\u2019\u201a\u201b\uff07"
_KEYS = {
    **dict.fromkeys(DOUBLE_QUOTES, '"'),
    **dict.fromkeys(SINGLE_QUOTES, "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212ー", "-"),
    "、": ",",
}
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp932", "cp1252"]


@functools.lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    forms = unicodedata.normalize("NFKC", character)
    visible = (form for form in forms if unicodedata.category(form) != "Cf")
    return "".join(_KEYS.get(form, form) for form in visible)


def normalise(text: str) -> str:
    """Text as a plain keyboard gives it: no full-width forms, smart quotes or invisible marks.

    It goes character by character, since NFKC takes quadratic time on a run of accents.
    """
    return text if text.isascii() else "".join(map(_plain, text))


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A text file as editors save it: in Unicode, else Shift JIS or Windows-1252."""
    from charset_normalizer import from_bytes  # slow to import

    with check_path("the file", path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    # These files are no prose, so no reading is dropped for looking odd or like no language.
    readings = from_bytes(
        data, threshold=10, cp_isolation=ENCODINGS, preemptive_behaviour=False, language_threshold=2
    )
    best = max(readings, key=lambda reading: reading.encoding.startswith("utf"), default=None)
    if best is None or "\0" in str(best):
        raise ValueError(f"{path} is not a text file; save it as UTF-8")
    return str(best).rstrip("\x1a")  # the end-of-file mark of DOS


def range_name(names: list[str]) -> str:
    """The one spelling of a range, such as "random:3-5", from its members' names."""
    return f"{names[0]}-{names[-1].rpartition(':')[2]}"


def spreadsheet_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula, whichever separator it splits the line at."""
    parts = re.split(r"(?<=[,;\t\r\n])", cell)
    marked = "".join(f"'{part}" if _is_formula(part) else part for part in parts)
    return f"'{marked}" if cell.startswith(("\t", "\r")) else marked


def _is_formula(text: str) -> bool:
    """Spreadsheets look past spaces and quotes, and take full-width signs for plain ones."""
    return re.sub(r'[\s"]+', "", normalise(text)).startswith(("=", "+", "-", "@"))
