"""What to tell a caller whose ids were refused, when they are legal in the other encoding."""

from collections.abc import Mapping

from .encodings import Encoding

OTHER: Mapping[Encoding, Encoding] = {"planes": "flat", "flat": "planes"}
_NAMES = {
    "planes": "the encoding of the planes, which agents and records use",
    "flat": "the flat encoding",
}


def advice(ids: str, meant: Encoding, remedy: str) -> str:
    """The sentence that ends a message, such as ". 7 is legal in the flat encoding: pass ...".

    Args:
        ids: how it begins, up to the verb.
        meant: the encoding in which they are legal.
        remedy: what to do, in terms of the object that refused them.
    """
    return f". {ids} legal in {_NAMES[meant]}: {remedy}"
