"""The modules of release 0.1, which its pickles, stored specs and entry points name."""

from otonakodomo_env._util.moved import keep_importable

keep_importable(
    "otonakodomo_agents",
    {
        "_blocker": "scripted.blocker",
        "_greedy": "scripted.greedy",
        "_make": "registry",
        "_mcts": "search.mcts",
        "_ppo": "distilled",
        "_ppo.agent": "distilled.agent",
        "_ppo.network": "distilled.network",
        "_random": "scripted.random",
        "_sb3": "sb3.agent",
        "_td": "td",
        "_td.agent": "td.agent",
        "_td.search": "search.rollouts",
        "_training": "training",
        "_training.settings": "settings",
        "_weights": "weights",
    },
)
