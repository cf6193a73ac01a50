"""The digest by which a file counts in an agent's identity."""

import hashlib
from pathlib import Path


def file_digest(path: Path) -> str:
    """Its SHA-256. Line ends make no difference to source code."""
    if path.suffix == ".py":
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
