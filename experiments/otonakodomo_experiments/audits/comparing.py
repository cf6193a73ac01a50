"""Which differences between two agents' own games are settled.

An agent that is far behind, or far ahead, has little to lose in a decision. In points alone the
weaker of two can thus seem the better at a kind that it plays just as the other does, or even in
all. So a difference must also hold once the stakes are made equal.
"""

import dataclasses

import numpy as np

from ..judge.kinds import KINDS
from .estimates import Difference, share_by_game
from .figures import ALL, wins_seldom
from .losses import Losses


def share_difference(first: Losses, second: Losses) -> Difference | None:
    """None if one of them never came to a decision with anything at stake."""
    if not (first.stakes.any() and second.stakes.any()):
        return None
    ours = share_by_game(first.ordinary, first.stakes)
    theirs = share_by_game(second.ordinary, second.stakes)
    return Difference.of_pairs(ours - theirs)


def lost_differences(first: Losses, second: Losses, players: int) -> dict[str, Difference]:
    """For each kind, and for `ALL`."""
    share = share_difference(first, second)
    differences = {}
    for kind in (*KINDS, ALL):
        ours = first.of_kind(kind)
        theirs = second.of_kind(kind)
        points = Difference.of_pairs(ours - theirs)
        equal = Difference.of_pairs(ours * second.mean_stake - theirs * first.mean_stake)
        holds = equal.settled and equal.mean * points.mean > 0

        # Nothing is settled in favour of an agent that seldom wins and that the shares condemn.
        favoured = second if points.mean > 0 else first
        is_condemned = share and share.settled and share.mean * points.mean < 0
        flatters = is_condemned and wins_seldom(float(np.mean(favoured.won)), players)
        settled = points.settled and holds and not flatters
        differences[kind] = dataclasses.replace(points, settled=settled)
    return differences
