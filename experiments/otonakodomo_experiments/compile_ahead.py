"""Calls every kernel once, so that an image can be built with the compiled code in it."""

import contextlib
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from otonakodomo_agents import Settings, best_response, gumbel_search, identify, make, names, train
from otonakodomo_env import BatchEnv, Game, Rules, States, env

RULES = Rules(max_rounds=1, limit="nearest")  # compiled code is the same under all rules


def _environments() -> None:
    aec = env(RULES, shaping=1, gamma=1)
    aec.reset(seed=0)
    while not aec.game.is_over:
        aec.observe(aec.agent_selection)
        aec.game.legal_actions()
        aec.game.observe(encoding="flat")
        action = aec.game.options()[0].steps[0]
        aec.game.to_flat(action)
        aec.step(action)
    Game.from_text(aec.game.to_text()).to_svg()
    game = Game(RULES)
    game.roll([1] * game.dice_to_roll)
    game.forfeit()

    batch = BatchEnv(2, RULES, shaping=1, gamma=1)
    batch.reset()
    batch.step(batch.random_actions())
    states = States.from_array(batch.states().to_array(), RULES)
    after = states.apply(states.action_mask().argmax(1)).options().after
    after = after.roll(np.random.default_rng(0))
    for method in (after.observe, after.keys, after.rewards, after.distances, after.potentials):
        method()
    after.possible_rolls()
    after.observe(encoding="flat")
    batch = BatchEnv(2, RULES, encoding="flat", reward="progress")
    batch.reset()
    batch.step(batch.random_actions())


def compile_ahead() -> None:
    _environments()
    specs = [name for name in names() if identify(name).built_in]
    for spec in [*specs, "greedy:epsilon=0.5"]:
        with contextlib.suppress(ModuleNotFoundError):  # it needs torch
            make(spec).act_many(States.start(1).roll(np.random.default_rng(0)))
    make("td").win_chances(States.start(1))
    make("td").round_chances(States.start(1))
    make("expert").win_chances(States.start(1))
    make("expert").rollouts(States.start(1), 1)
    gumbel_search(lambda planes, masks: (masks, masks[:, :2]), States.start(1), 1)
    gumbel_search(make("ppo-flat").policy, States.start(1), 1, encoding="flat")
    with tempfile.TemporaryDirectory() as folder:
        best_response(make("random"), RULES, Path(folder, "response"), games=2, spoiler=True)
        tiny: Any = {"games": 1, "max_rounds": 1, "intervals": 1, "eval_games": 2}
        runs = [Settings(algo=algo, **tiny) for algo in ("td", "expert")]
        if find_spec("pgx"):
            from otonakodomo_env import jax

            pure = jax.make()
            pure.states(pure.from_states(States.start(1).roll([[1] * 5])))
        if find_spec("torch"):
            from otonakodomo_env.nn import decode

            decode(Game().observe()["observation"][None], Rules()).action_mask()
            runs.append(Settings(steps=1, num_envs=8, max_rounds=1, intervals=1, eval_games=2))
        for settings in runs:
            train(settings, Path(folder, settings.algo), progress=False)
