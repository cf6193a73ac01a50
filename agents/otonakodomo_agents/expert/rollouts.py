"""Rollouts: all seats play on without search for some rounds, and the luck is taken out."""

from otonakodomo_env.engine import DICE, FACES, Array, Ending, State, compiled, mix, play_roll

from ..common.lookahead import uniform
from .choice import Searcher, evaluate
from .features import NO_VICTIM
from .search import NEXT_ROUND, STEPS, Shortlist, play_round
from .setup import fill


@compiled
def take_out_luck(searcher: Searcher, shortlist: Shortlist, state: State, chances: Array) -> None:
    """Take from `chances` what `shortlist.faces` is worth above the mean of six rolls.

    They are that roll with 0 to 5 added to every die, round the faces. Each is as likely as the
    others, so the luck has a mean of zero whatever the network thinks.
    """
    trial, faces = searcher.memory.trial[0], shortlist.faces
    for turned in range(FACES):
        trial[0] = state
        play_roll(trial[0], searcher.tables, faces)
        evaluate(searcher, trial[0], NO_VICTIM, shortlist.chances)
        for seat in range(searcher.tables.players + 0):
            chances[seat] -= shortlist.chances[seat] * ((turned == 0) - 1 / FACES)
        for die in range(DICE):
            faces[die] = faces[die] % FACES + 1


@compiled
def roll_out(
    searcher: Searcher, shortlist: Shortlist, rounds: int, key: int, number: int, chances: Array
) -> None:
    """Add to `chances` the result of a rollout from `shortlist.start`, where dice are due."""
    shortlist.game[0] = shortlist.start[0]
    state, own_key = shortlist.game[0], mix(key, DICE + number)
    fill(searcher, state, own_key)
    for played in range(rounds):
        if state.ending != Ending.NONE:
            break
        for die in range(DICE):
            evenly = (uniform(key, die) + number * STEPS[die]) % 1
            share = uniform(own_key, DICE * played + die) if played else evenly
            shortlist.faces[die] = 1 + int(FACES * share)
        take_out_luck(searcher, shortlist, state, chances)
        play_roll(state, searcher.tables, shortlist.faces)
        play_round(searcher, shortlist, state, NEXT_ROUND)
    evaluate(searcher, state, NO_VICTIM, shortlist.chances)
    for seat in range(searcher.tables.players + 0):
        chances[seat] += shortlist.chances[seat]
