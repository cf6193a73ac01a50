"""A file that grows while users read it, hold it open and edit it."""

import os
import shutil
from pathlib import Path

from otonakodomo_env._util.files import naming, replacing, set_aside, warn_if_busy

BLOCK = 2**20  # bytes


class Journal:
    """What is appended goes to a hidden file, from which `path` is brought up to date."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.hidden = path.with_name(f".{path.name}.journal")
        self._left: tuple[int, int] | None = None  # the size and time of `path`, as it was left

    def open(self, size: int) -> None:
        """Go on from the first `size` bytes: the hidden file's, or without it those of `path`."""
        source = whole_file(self.path)
        if size and (not source.is_file() or source.stat().st_size < size):
            raise ValueError(f"{source} has lost some games, so the work cannot resume")
        if size and source == self.path:
            with replacing(self.hidden) as file, self.path.open("rb") as original:
                shutil.copyfileobj(original, file)
        with naming(self.hidden), self.hidden.open("ab") as file:
            file.truncate(size)

    def append(self, text: str) -> None:
        with naming(self.path), self.hidden.open("ab") as file:
            file.write(text.encode(errors="replace"))

    def flush(self) -> None:
        with naming(self.path), self.hidden.open("ab") as file:
            os.fsync(file.fileno())

    def lags_behind(self, size: int) -> bool:
        """Whether `path` is shorter than this, and the hidden file is there to mend it from."""
        return self.hidden.exists() and (not self.path.exists() or self.path.stat().st_size < size)

    def show(self) -> bool:
        """Bring `path` up to date, if it can be written. A user's edited file is set aside."""
        with warn_if_busy(self.path, "once it is free, the same command brings it up to date"):
            if self.path.exists() and self._left != self._stamp() and not self._is_ours():
                set_aside(self.path)
            with naming(self.path), self.path.open("ab") as file, self.hidden.open("rb") as hidden:
                hidden.seek(file.tell())
                shutil.copyfileobj(hidden, file)
                file.flush()
                os.fsync(file.fileno())
            self._left = self._stamp()
            return True
        return False

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _is_ours(self) -> bool:
        """Whether `path` is the start of the hidden file."""
        with self.path.open("rb") as shown, self.hidden.open("rb") as hidden:
            blocks = iter(lambda: shown.read(BLOCK), b"")
            return all(block == hidden.read(len(block)) for block in blocks)


def whole_file(path: Path) -> Path:
    """Where to read a journal. While it grows, the hidden file is the whole and unedited one."""
    return hidden if (hidden := Journal(path).hidden).exists() else path
