"""A program that follows a release's docs still works. See released.py.

tests/integration/test_released_programs.py runs their examples and their commands.
"""

import pytest

import released
from otonakodomo_env import BatchEnv, Game, Record, Rules, States
from otonakodomo_experiments.cli import parse

#: What a page's code would spend minutes on, and what it gets here in its place.
SHORTER = {
    "learn(300_000)": "learn(0)",
    "learn(1_000_000,": "learn(8,",
    "games=200": "games=2",
    "margin=50": "margin=50, games=48",
    "positions=210": "positions=14",
    "endgames(1000": "endgames(10",
    "States.start(256)": "States.start(4)",
}
OPTIONAL = ("jax", "pgx", "minari", "pyspiel")
HEAVY = ("torch", "sb3", 'make("ppo', "evaluate", *OPTIONAL)


def pages():
    """The code of each page, once however many releases had it."""
    found = {}
    for version in released.VERSIONS:
        for page, text in released.docs(version, ".md").items():
            if code := "\n".join(released.blocks(text, "python")):
                marks = [pytest.mark.slow] if any(word in code for word in HEAVY) else []
                found.setdefault(code, pytest.param(code, id=f"{version}-{page}", marks=marks))
    return list(found.values())


@pytest.mark.parametrize("code", pages())
def test_a_pages_code_runs(code, tmp_path, monkeypatch):
    for library in OPTIONAL:
        if library in code:
            pytest.importorskip(library)
    for long, short in SHORTER.items():
        code = code.replace(long, short)
    monkeypatch.chdir(tmp_path)
    # Some pages take it that the reader has these.
    Record.from_seed(Rules(), [], 0, 0).save("game.txt")
    game = Game()
    game.roll([3, 3, 1, 6, 2])
    batch = BatchEnv(2, seed=0)
    batch.reset()
    given = {"game": game, "states": States.of([game]), "batch": batch, "indices": [0]}
    if "SelfPlay()" in code:
        from sb3_contrib import MaskablePPO

        from otonakodomo_env.sb3 import SB3VecEnv

        given["model"] = MaskablePPO("MlpPolicy", SB3VecEnv(2), n_steps=4, batch_size=8)
    exec(code, {"__name__": "__main__", **given})


@pytest.mark.parametrize("version", released.VERSIONS)
def test_every_command_line_is_understood(version):
    commands = released.commands(version)
    assert len(commands) > 10
    for words in commands:
        assert parse(words)[0] == words[0]
