"""The command that compiles ahead."""

from ..compile_ahead import compile_ahead
from .flags import Given, Parser


def declare_compile(parser: Parser) -> None:
    """Compile everything now, as when building an image, so that no later run has to wait."""


def run_compile(given: Given) -> None:
    compile_ahead()
    print("Everything is compiled.")
