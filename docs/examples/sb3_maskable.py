"""MaskablePPO in self-play on the Gymnasium view, in subprocesses, with masked evaluation.

python sb3_maskable.py [fork|spawn]
otonakodomo match maskable.zip random --trust-pickle
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

from otonakodomo_agents.sb3 import NetworkPolicy, SelfPlay


def make_env():
    options = {"opponent": "greedy", "shaping": 4, "gamma": 1, "illegal": "raise"}
    return Monitor(gymnasium.make("otonakodomo_env:Otonakodomo-v0", **options))


if __name__ == "__main__":
    method = sys.argv[1] if len(sys.argv) > 1 else "spawn"
    env = SubprocVecEnv([make_env] * 2, method)
    test_env = SubprocVecEnv([make_env], method)
    model = MaskablePPO(NetworkPolicy, env, gamma=1, n_steps=256, n_epochs=1)
    evaluation = MaskableEvalCallback(test_env, eval_freq=512, n_eval_episodes=1)  # against greedy
    model.learn(1024, callback=[SelfPlay(every=256), evaluation])
    model.save("maskable.zip")
    env.close()
    test_env.close()
