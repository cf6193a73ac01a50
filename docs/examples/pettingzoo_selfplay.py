"""Self-play through PettingZoo: one stock MaskablePPO plays every seat, and learns from one.

python pettingzoo_selfplay.py [SEED [STEPS]]
otonakodomo match selfplay.zip random --trust-pickle
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import otonakodomo_env

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
STEPS = int(sys.argv[2]) if len(sys.argv) > 2 else 60_000


class SelfPlay(gymnasium.Env):
    """The learner sees one seat of the game, and the model itself plays the others."""

    def __init__(self):
        self.env = otonakodomo_env.env(encoding="flat", reward="progress", max_rounds=30)
        self.observation_space = self.env.observation_space("player_0")["observation"]
        self.action_space = self.env.action_space("player_0")

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.env.reset(seed=seed)
        self.learner = self.np_random.choice(self.env.agents)
        return self.play_others()[0], {}

    def step(self, action):
        self.env.step(action)
        return self.play_others()

    def play_others(self):
        for agent in self.env.agent_iter():
            seen, reward, terminated, truncated, info = self.env.last()
            if agent == self.learner:
                break
            action = None
            if not (terminated or truncated):
                action, _ = model.predict(seen["observation"], action_masks=seen["action_mask"])
            self.env.step(action)
        return seen["observation"], reward, terminated, truncated, info

    def action_masks(self):
        return self.env.observe(self.learner)["action_mask"]


model = MaskablePPO(
    "MlpPolicy",
    make_vec_env(SelfPlay, n_envs=32),
    learning_rate=2e-3,
    n_steps=32,
    batch_size=256,
    n_epochs=4,
    gamma=0.9,
    gae_lambda=0.7,
    ent_coef=0.01,
    seed=SEED,
)
model.learn(STEPS).save("selfplay.zip")
