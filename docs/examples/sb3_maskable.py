"""MaskablePPO on the Gymnasium view, in subprocesses, with masked evaluation.

python sb3_maskable.py [fork|spawn]
otonakodomo match maskable.zip random --trust-pickle
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

from otonakodomo_env.sb3 import PlanesExtractor

GAMMA = 0.99


def make_env():
    options = {"opponent": "random", "shaping": 2.0, "gamma": GAMMA, "illegal": "raise"}
    return Monitor(gymnasium.make("otonakodomo_env:Otonakodomo-v0", **options))


if __name__ == "__main__":
    method = sys.argv[1] if len(sys.argv) > 1 else "spawn"
    env, test_env = SubprocVecEnv([make_env] * 2, method), SubprocVecEnv([make_env], method)
    extractor = {"features_extractor_class": PlanesExtractor}
    model = MaskablePPO("MlpPolicy", env, gamma=GAMMA, n_steps=256, policy_kwargs=extractor)
    model.learn(1024, callback=MaskableEvalCallback(test_env, eval_freq=512, n_eval_episodes=1))
    model.save("maskable.zip")
    env.close()
    test_env.close()
