"""The agents that learn nothing and search nothing."""

from .blocker import BlockerAgent, blocker_option, posts_for
from .greedy import greedy_option, rank_options
from .random import random_option

__all__ = [
    "BlockerAgent",
    "blocker_option",
    "greedy_option",
    "posts_for",
    "random_option",
    "rank_options",
]
