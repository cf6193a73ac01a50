"""Gumbel search over any policy, for many positions at once. docs/search.md is the guide.

It follows Gumbel MuZero (Danihelka et al., "Policy improvement by planning with Gumbel", 2022),
with the game itself as the model. The root samples a few ids by adding Gumbel noise to their
logits, and sequential halving shares the simulations among them. The *improved policy*,
softmax(logits + scale * value), is the target for training. It differs from the paper in that:

- a node has a value for each seat, so that it serves 3 and 4 players;
- rolls are chance nodes, in which each distinct roll is tried once;
- a node's value is its children's mean under the improved policy, and not over the visits;
- below the root, a simulation adds the node that the improved policies are the likeliest to reach;
- an ending is exact, and so is a node that is decided by endings.

`tree` has the nodes, `backup` their values, and `halving` the root. `forest` grows many trees in
step, in compiled code, and `search` carries their leaves to the policy; `flat` translates those.
"""

from .search import MAX_SIMULATIONS, Searched, gumbel_search, sample_by_search

__all__ = ["MAX_SIMULATIONS", "Searched", "gumbel_search", "sample_by_search"]
