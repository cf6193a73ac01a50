"""The environments' render modes."""

import warnings
from typing import TYPE_CHECKING

from .._util.checks import check_choice
from ..core.game import Game
from ..engine.state import Array

if TYPE_CHECKING:
    from ..render.window import Window

RENDER_MODES = ("ansi", "rgb_array", "human")


class Renderer:
    """What an environment's `render` does in each mode."""

    def __init__(self, mode: str | None, fps: int) -> None:
        self.mode = None if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self._fps = fps
        self._window: Window | None = None

    def __reduce__(self) -> tuple[type, tuple[str | None, int]]:
        return Renderer, (self.mode, self._fps)  # a copy opens a window of its own

    def render(self, game: Game) -> str | Array | None:
        if self.mode == "ansi":
            return str(game)
        if self.mode == "rgb_array":
            return game.to_image()
        if self.mode == "human":
            self._show(game)
        else:
            warnings.warn("render() does nothing without a render_mode", stacklevel=3)
        return None

    def _show(self, game: Game) -> None:
        if self._window is None:
            from ..render.window import Window  # pygame is optional, and slow to import

            self._window = Window(self._fps)
        self._window.show(game.to_image())

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
