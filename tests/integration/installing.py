"""Clean environments with the package in them, and a program to run there."""

import subprocess

PLAY = """
import otonakodomo_agents
from otonakodomo_env import Game, env
from otonakodomo_experiments import match

aec, agent = env(players=3), otonakodomo_agents.make("greedy", seed=0)
aec.reset(seed=0)
game: Game = aec.game
while not game.is_over:
    aec.step(agent.act(game))
rounds: int = game.rounds
assert game.winner is not None and game.to_image().any()
wins: float = match(["greedy", "random"], games=4)["greedy"].wins
assert wins == 4
assert match(["ppo-flat", "random"], games=2)["ppo-flat"].wins == 2
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def environment(python, folder, *requirements):
    run(python, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", *requirements)
    (folder / "play.py").write_text(PLAY)
    return folder / "venv/bin"
