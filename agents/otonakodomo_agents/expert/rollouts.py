"""Rollouts: all seats play on without search for some rounds, and the luck is taken out.

The luck is a control variate: it has a mean of zero, and moves with the result, so taking it away
leaves the mean as it is and lowers the variance.
"""

from otonakodomo_env.engine import DICE, FACES, Array, Ending, State, compiled, mix, play_roll

from ..common.lookahead import uniform
from .choice import NOW, Searcher, evaluate
from .features import NO_VICTIM
from .search import NEXT_ROUND, Shortlist, evenly_spread_face, play_round
from .setup import fill


@compiled
def take_out_luck(searcher: Searcher, shortlist: Shortlist, state: State, chances: Array) -> None:
    """Take from `chances` what `shortlist.faces` is worth above the mean of six rolls.

    They are that roll with 0 to 5 added to every die, round the faces. Each is as likely as the
    others, so the luck has a mean of zero whatever the network thinks.
    """
    trial = searcher.memory.trial[NOW]
    faces = shortlist.faces
    for turned in range(FACES):
        trial[0] = state
        play_roll(trial[0], searcher.tables, faces)
        evaluate(searcher, trial[0], NO_VICTIM, shortlist.chances)
        weight = 1 - 1 / FACES if turned == 0 else -1 / FACES
        for seat in range(searcher.tables.players):
            chances[seat] -= shortlist.chances[seat] * weight
        for die in range(DICE):  # after the sixth turn they are as they were
            faces[die] = faces[die] % FACES + 1


@compiled
def roll_out(
    searcher: Searcher, shortlist: Shortlist, rounds: int, key: int, number: int, chances: Array
) -> None:
    """Add to `chances` the result of a rollout from `shortlist.start`, where dice are due."""
    shortlist.game[0] = shortlist.start[0]
    state = shortlist.game[0]
    own_key = mix(key, DICE + number)
    fill(searcher, state, own_key)
    for played in range(rounds):
        if state.ending != Ending.NONE:
            break
        for die in range(DICE):
            if played == 0:
                shortlist.faces[die] = evenly_spread_face(key, number, die)
            else:
                shortlist.faces[die] = 1 + int(FACES * uniform(own_key, DICE * played + die))
        take_out_luck(searcher, shortlist, state, chances)
        play_roll(state, searcher.tables, shortlist.faces)
        play_round(searcher, shortlist, state, NEXT_ROUND)
    evaluate(searcher, state, NO_VICTIM, shortlist.chances)
    for seat in range(searcher.tables.players):
        chances[seat] += shortlist.chances[seat]
