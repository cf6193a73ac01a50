"""Runs the recipe of docs/examples/sb3_planes.py, or a variant, and measures it against `greedy`.

python docs/figures/sb3_runs.py --seed 0 --out runs/recipe
python docs/figures/sb3_runs.py --steps 500000 --opponent self --shaping 0

With --out it writes metrics.csv there, as curves.py reads it. Its seconds are the process's CPU
time in training. Each measure is of whole games under the default rules, on dice of their own.
"""

import argparse
import csv
import runpy
import time
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from otonakodomo_agents import endgames, from_sb3, make, play_games
from otonakodomo_agents.sb3 import NetworkPolicy, SelfPlay
from otonakodomo_env import Progress, Rules, States
from otonakodomo_env.sb3 import PlanesExtractor, SB3VecEnv

RECIPE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "sb3_planes.py"))
POLICIES = {  # and what each changes in the recipe's settings
    "network": (NetworkPolicy, {}),
    "mlp": (
        "MlpPolicy",
        {"learning_rate": 1e-3, "gae_lambda": 0.6, "vf_coef": 0.5, "ent_coef": 0.01}
        | {"max_grad_norm": 0.5, "policy_kwargs": {"activation_fn": torch.nn.ReLU}},
    ),
    "extractor": (
        "MlpPolicy",
        {
            "learning_rate": 3e-3,
            "policy_kwargs": {
                "features_extractor_class": PlanesExtractor,
                "features_extractor_kwargs": {"features_dim": 128},
                "net_arch": [],
            },
        },
    ),
}
TEST_SEED = 10**9


def against(agent, rival, games):
    """Means over games in which the agent takes each seat in turn."""
    seats = np.arange(games) % 2
    seating, own = np.stack([seats, 1 - seats], 1), (np.arange(games), seats)
    final, steps, _ = play_games([agent, make(rival, 0)], seating, Rules(), TEST_SEED)
    figures = {
        f"wins_against_{rival}": final.winner == seats,
        "distance_covered": Progress.of(final).distance_covered[own],
        "steps_a_game": steps[own],
        "rounds": final.rounds,
    }
    return {name: round(float(values.mean()), 3) for name, values in figures.items()}


class Measure(BaseCallback):
    def __init__(self, steps, points, games):
        super().__init__()
        self.due, self.games, self.rows = steps / points, games, []

    def _on_training_start(self):
        self.seconds, self.since = 0.0, time.process_time()

    def _on_step(self):
        return True

    def _on_rollout_start(self):
        if self.model.num_timesteps >= self.due * (len(self.rows) + 1):
            self._on_training_end()

    def _on_training_end(self):
        self.seconds += time.process_time() - self.since
        row = {"steps": self.model.num_timesteps, "seconds": round(self.seconds, 1)}
        self.rows.append(row | against(from_sb3(self.model), "greedy", self.games))
        print(self.rows[-1], flush=True)
        self.since = time.process_time()


def parse(words=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--steps", type=int, default=RECIPE["STEPS"])
    parser.add_argument("--points", type=int, default=1, help="how often to measure")
    parser.add_argument("--games", type=int, default=1000, help="in each measure")
    parser.add_argument("--policy", choices=POLICIES, default="network")
    parser.add_argument("--opponent", default=RECIPE["ENV"]["opponent"], help="a spec, or self")
    parser.add_argument("--shaping", type=float, default=RECIPE["ENV"]["shaping"])
    parser.add_argument("--gamma", type=float, default=RECIPE["PPO"]["gamma"])
    parser.add_argument("--nearest", type=int, metavar="ROUNDS", help="the nearest wins after them")
    parser.add_argument("--endgames", action="store_true", help="start 1 to 15 rounds from the end")
    return parser.parse_args(words)


def run(given):
    rules = Rules(limit="nearest", max_rounds=given.nearest) if given.nearest else Rules()
    options = RECIPE["ENV"] | {"shaping": given.shaping, "gamma": given.gamma, "rules": rules}
    callbacks = []
    if given.opponent == "self":
        callbacks.append(SelfPlay())
    else:
        options["opponent"] = given.opponent
    if given.endgames:
        parts = [endgames(255, rounds, rules, seed=rounds) for rounds in (1, 2, 3, 4, 6, 9, 15)]
        options["starts"] = States.concatenate(parts)
    policy, changes = POLICIES[given.policy]
    own = {"rules": rules} if policy is NetworkPolicy else {}
    settings = RECIPE["PPO"] | {"gamma": given.gamma, "policy_kwargs": own} | changes
    model = MaskablePPO(policy, SB3VecEnv(**options), seed=given.seed, **settings)
    measure = Measure(given.steps, given.points, given.games)
    model.learn(given.steps, callback=[measure, *callbacks])
    if measure.rows[-1]["wins_against_greedy"] < 0.05:
        print(against(from_sb3(model), "random", 100))
    if given.out:
        given.out.mkdir(parents=True, exist_ok=True)
        with (given.out / "metrics.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, measure.rows[0])
            writer.writeheader()
            writer.writerows(measure.rows)


if __name__ == "__main__":
    run(parse())
