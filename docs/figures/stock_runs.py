"""Trains a stock learner on the flat encoding, and measures it along the way.

python docs/figures/stock_runs.py LEARNER --seed 0 --out runs/stock/LEARNER/seed-0
python docs/figures/stock_runs.py --draw runs/stock

It writes metrics.csv. Its seconds are the process's CPU time in training. Each measure is of whole
games under the default rules, in each seat in turn, on dice that training did not use.
"""

import argparse
import csv
import runpy
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from matplotlib.figure import Figure

from otonakodomo_agents import from_policy, from_sb3, make, play_games
from otonakodomo_env import Rules

EXAMPLES = Path(__file__).parent.parent / "examples"
LIBRARIES = "cleanrl_ppo", "torchrl_ppo", "tianshou_dqn", "rllib_selfplay"
LEARNERS = "sb3_defaults", "sb3_recipe", "sb3_recipe_3p", "sb3_recipe_4p", *LIBRARIES
TEST_SEED, POINTS, GAMES, LAST_GAMES = 10**9, 5, 240, 1200


def wins(agent, rival, players, games):
    seats = np.arange(games) % players
    seating = (np.arange(players) != seats[:, None]).astype(int)
    final = play_games([agent, make(rival, 0)], seating, Rules(players), TEST_SEED).final
    return round(float(np.mean(final.winner == seats)), 4)


class Curve:
    def __init__(self, steps, players=2):
        self.steps, self.players, self.rows = steps, players, []
        self.seconds, self.since = 0.0, time.process_time()

    def note(self, done, make_agent):
        """Measure, if a point is due."""
        if done < self.steps * (len(self.rows) + 1) / POINTS:
            return
        self.seconds += time.process_time() - self.since
        row, agent = {"steps": done, "seconds": round(self.seconds, 1)}, make_agent()
        for rival in ("random", "greedy"):
            games = LAST_GAMES if done >= self.steps else GAMES
            row[f"wins_against_{rival}"] = wins(agent, rival, self.players, games)
        print(row, flush=True)
        self.rows.append(row)
        self.since = time.process_time()


def run_sb3(learner, seed):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.callbacks import ConvertCallback

    from otonakodomo_env.sb3 import SB3VecEnv

    if learner == "sb3_defaults":
        env, settings = gymnasium.make("otonakodomo_env:OtonakodomoDense-v0"), {}
        curve = Curve(300_000)
    else:
        recipe = runpy.run_path(str(EXAMPLES / "sb3_recipe.py"))
        players = {"sb3_recipe": 2, "sb3_recipe_3p": 3, "sb3_recipe_4p": 4}[learner]
        env, settings = SB3VecEnv(**recipe["ENV"], players=players), recipe["PPO"]
        curve = Curve(recipe["STEPS"] if players == 2 else 600_000 * (players - 2), players)
    model = MaskablePPO("MlpPolicy", env, seed=seed, **settings)

    def note(*_):
        curve.note(min(model.num_timesteps, curve.steps - 1), lambda: from_sb3(model))
        return True

    model.learn(curve.steps, ConvertCallback(note))
    curve.note(model.num_timesteps, lambda: from_sb3(model))
    return curve.rows


def run_example(learner, seed):
    example = runpy.run_path(str(EXAMPLES / f"{learner}.py"))
    curve = Curve(example["STEPS"])

    @torch.no_grad()
    def policy(observation, action_mask):
        return network(torch.from_numpy(observation)), np.zeros((len(observation), 2))

    for done, network in example["train"](seed=seed):  # noqa: B007
        curve.note(done, lambda: from_policy(policy, encoding="flat"))
    return curve.rows


def draw(folder):
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    for axes, learner in zip(figure.subplots(2, 4, sharey=True).flat, LEARNERS, strict=True):
        for number, path in enumerate(sorted(folder.glob(f"{learner}/*/metrics.csv"))):
            rows = np.genfromtxt(path, delimiter=",", names=True)
            print(path.parent, *rows[-1].tolist())
            for rival, colour in (("random", "C0"), ("greedy", "C1")):
                label = None if number else f"against {rival}"
                won = 100 * rows[f"wins_against_{rival}"]
                axes.plot(rows["seconds"] / 60, won, "o-", c=colour, ms=3, lw=1, label=label)
        axes.set(title=learner, xlim=0, ylim=(-3, 103))
        axes.grid(alpha=0.3)
    figure.supxlabel("minutes of one core")
    figure.supylabel("games won (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(folder / "stock.png", dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("learner", nargs="?", choices=LEARNERS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--draw", type=Path, metavar="DIR", help="its runs, as stock.png")
    given = parser.parse_args()
    if given.draw:
        return draw(given.draw)
    if not (given.learner and given.out):
        parser.error("give a learner and --out, or --draw")
    torch.set_num_threads(1)
    rows = (run_example if given.learner in LIBRARIES else run_sb3)(given.learner, given.seed)
    given.out.mkdir(parents=True, exist_ok=True)
    with (given.out / "metrics.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        return writer.writerows(rows)


if __name__ == "__main__":
    main()
