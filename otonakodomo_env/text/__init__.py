"""The game as text, for language models: its rules, a prompt for each choice, and reading replies.

Results rest on the wording, so it is frozen: a change to it gets a new `VERSION`.

Examples:
    >>> from otonakodomo_env import Game, text
    >>> game = Game()
    >>> game.roll([3, 3, 1, 6, 2])
    >>> question = text.rules(game.rules) + text.prompt(game)
    >>> game.apply(text.parse(game, "A six goes furthest, so [6n2]"))
"""

from .arena import TextEnv, register_with_textarena
from .notation import spell
from .prompts import VERSION, prompt, rules
from .replies import MAX_REPLY, parse

__all__ = ["MAX_REPLY", "VERSION", "TextEnv", "parse", "prompt", "rules", "spell"]

register_with_textarena()
