"""Reads from an observation the rules that it shows."""

import dataclasses

from otonakodomo_env import Plane, Rules
from otonakodomo_env.engine import Array

from .inference import Encoding

_FIELDS = Rules().flat_fields  # those read here lie in the same places on every board


def rules_shown(observation: Array, rules: Rules, encoding: Encoding) -> Rules:
    """`rules`, with the number of players and the entry reading of one observation.

    An observation does not show the round limit or `without`, so those stay, as does the board.
    """
    if encoding == "flat":
        players = 2 + observation[_FIELDS["players"]].argmax()
        held = observation[_FIELDS["held"]].any()
    else:
        players = observation[Plane.PLAYERS, 0, 0]
        held = observation[Plane.HELD, 0, 0]
    if "entry" in rules.without:  # then the readings play alike, and neither is shown
        return dataclasses.replace(rules, players=int(players))
    return dataclasses.replace(rules, players=int(players), entry="held" if held else "latched")
