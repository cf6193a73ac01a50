"""Printing to a console of any encoding."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_SPELT_OUT = {"–": "-", "×": "x", "λ": "lambda", "±": "+-"}


def _spell_out(error: UnicodeError) -> tuple[str | bytes, int]:
    """A stand-in for one character. A path's undecodable bytes go out as they are."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    if "\udc80" <= character <= "\udcff" and not error.encoding.startswith(("utf-16", "utf-32")):
        return bytes([ord(character) - 0xDC00]), error.start + 1
    return _SPELT_OUT.get(character, ascii(character)[1:-1]), error.start + 1


@contextmanager
def any_encoding() -> Iterator[None]:
    """Within the block, a character that the console lacks is spelt out or escaped."""
    codecs.register_error(__name__, _spell_out)
    with ExitStack() as stack:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stack.callback(stream.reconfigure, errors=stream.errors)
                stream.reconfigure(errors=__name__)
        yield
