"""Turns the names and files of earlier releases into today's, and keeps the agent `distilled`."""

from otonakodomo_env._util.moved import keep_importable

_DISTILLED = ("agent", "algorithm", "inputs", "learner", "network", "rollout")

keep_importable(
    "otonakodomo_agents",
    {
        # Release 0.1
        "_blocker": "scripted.blocker",
        "_greedy": "scripted.greedy",
        "_make": "registry",
        "_mcts": "search.mcts",
        "_ppo": "legacy.distilled",
        "_ppo.agent": "legacy.distilled.agent",
        "_ppo.network": "legacy.distilled.network",
        "_random": "scripted.random",
        "_sb3": "adapters.sb3 legacy.sb3",
        "_td": "td",
        "_td.agent": "td.agent",
        "_td.search": "search.rollouts",
        "_training": "training",
        "_training.settings": "training.settings",
        "_weights": "training.weights",
        # Release 0.2
        "algorithms": "training.algorithms",
        "distilled": "legacy.distilled",
        **{f"distilled.{name}": f"legacy.distilled.{name}" for name in _DISTILLED},
        "expert.vectors": "common.vectors",
        "imports": "common.imports",
        "inference": "common.inference",
        "learner": "training.learner",
        "lookahead": "common.lookahead",
        "policies": "adapters.policy",
        "pool": "training.pool",
        "sb3.agent": "adapters.sb3",
        "sb3.inputs": "adapters.sb3_inputs",
        "settings": "training.settings",
        "settings.file": "training.settings_file",
        "torch_state": "common.torch_state",
        "weights": "training.weights",
    },
)
