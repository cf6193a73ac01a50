"""Reading text as people type it and editors save it."""

import os
import unicodedata

from .checks import check_path


def normalise(text: str) -> str:
    """Text as a plain keyboard gives it: no full-width forms, BOM or zero-width characters."""
    if text.isascii():
        return text
    return "".join(
        c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf"
    )


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A text file as editors save it: UTF-8 or UTF-16, else Shift JIS or Windows-1252."""
    with check_path("the file", path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    for encoding in ["utf-16"] if wide else ["utf-8-sig", "cp932", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.rstrip("\x1a")  # the end-of-file mark of DOS
    raise ValueError(f"{path} is not a text file; save it as UTF-8")
