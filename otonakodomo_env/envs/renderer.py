"""The environments' render modes."""

import warnings
from typing import Any

from .._util.checks import check_choice
from ..core.game import Game

RENDER_MODES = ("ansi", "rgb_array", "human")


class Renderer:
    """What an environment's `render` does in each mode."""

    def __init__(self, mode: str | None, fps: int) -> None:
        self.mode = mode if mode is None else check_choice("render_mode", mode, RENDER_MODES)
        self._fps = fps
        self._window: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode, self._fps)  # a copy opens a window of its own

    def render(self, game: Game) -> Any:
        if self.mode == "ansi":
            return str(game)
        if self.mode == "rgb_array":
            return game.to_image()
        if self.mode is None:
            warnings.warn("render() does nothing without a render_mode", stacklevel=3)
            return None
        from ..render.window import Window

        self._window = self._window or Window(self._fps)
        self._window.show(game.to_image())
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
