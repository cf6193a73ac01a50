"""Plain PPO on the native VecEnv. It has no masks, so a legal id replaces each illegal one.

This shows how it is wired. To learn the game, use sb3_recipe.py.

python sb3_plain.py
otonakodomo match plain.zip random --trust-pickle
"""

from stable_baselines3 import PPO

from otonakodomo_env.sb3 import PlanesExtractor, SB3VecEnv

env = SB3VecEnv(32, opponent="random", illegal="random", shaping=2.0, gamma=1)
extractor = {"features_extractor_class": PlanesExtractor}
model = PPO("MlpPolicy", env, gamma=1, n_steps=32, batch_size=256, policy_kwargs=extractor)
model.learn(2048).save("plain.zip")
