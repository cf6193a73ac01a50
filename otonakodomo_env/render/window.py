"""The window of `render_mode="human"`."""

import os

from .._util.extras import require
from ..engine.state import Array


class Window:
    def __init__(self, fps: int) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        self._pygame = require("pygame", "window")
        self._fps = fps
        self._clock = self._pygame.time.Clock()

    def show(self, image: Array) -> None:
        pygame = self._pygame
        height, width, _ = image.shape
        size = width, height
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = pygame.display.set_mode(size)
            pygame.display.set_caption("Dicemond")
        screen.blit(pygame.surfarray.make_surface(image.swapaxes(0, 1)), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        if pygame.display.get_driver() not in ("dummy", "offscreen"):  # nobody is watching those
            self._clock.tick(self._fps)

    def close(self) -> None:
        self._pygame.display.quit()
