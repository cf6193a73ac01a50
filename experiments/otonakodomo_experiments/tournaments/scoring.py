"""Turns a tally into results.

A row of each array here is a kind of deal, and is weighted by how often that occurred.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from otonakodomo_env.engine import Array

from ..runner.entrants import Entrant
from ..runner.plan import Plan
from ..runner.tally import Deals, Tally
from ..statistics import Rate, SequentialTest, adjusted_rate, rate, ratings
from .results import Results
from .standings import Lead, Standing, TableWins


def summarise(
    plan: Plan, tally: Tally, test: SequentialTest | None, names: Sequence[str]
) -> Results:
    """`names` stand for those of the plan's entrants."""
    players = plan.rules.players
    renamed = dict(zip(plan.names, names, strict=True))
    deals = tally.deals()
    wins = deals.by_place.sum(1)  # (kinds, places)
    draws = deals.drawn.sum(1)  # (kinds,)
    scores = wins + draws[:, None] / players

    greedy = next((n for n, entrant in enumerate(plan.entrants) if _is_greedy(entrant)), None)
    elos = _elos(deals, scores, anchor=greedy)
    first, second = np.argsort(-elos[:, 0], kind="stable")[:2]
    standings = [
        _standing(entrant, name, elos[entrant], tally, deals, wins)
        for entrant, name in enumerate(names)
    ]

    def win_rate(entrant: int, counts: Array) -> Rate:
        return _win_rate(wins, deals.circle == entrant, counts)

    def draw_rate(entrant: int, counts: Array) -> Rate:
        return rate(draws, players, counts)

    verdict = None
    if test:
        verdict = test.verdict(*tally.leads()) or "unsettled"
    return Results(
        rules=plan.rules,
        seed=plan.seed,
        games=tally.games,
        draws=int(deals.counts @ draws),
        draw_rate=rate(draws, players, deals.counts),
        ratings=sorted(standings, key=lambda standing: -standing.elo),
        win_matrix=_matrix(deals, names, win_rate),
        seat_wins=[rate(won, players, deals.counts) for won in deals.by_seat.sum(1).T],
        lengths=dict(sorted(tally.lengths.items())),
        variance_removed=_variance_removed(deals) if plan.duplicate else None,
        verdict=verdict,
        faults=[f._replace(agent=renamed.get(f.agent, f.agent)) for f in tally.faults],
        seconds_a_step={
            name: seconds / max(1, steps)
            for name, seconds, steps in zip(names, tally.seconds, tally.steps, strict=True)
        },
        lead=Lead(*_elos(deals, scores, anchor=second)[first].tolist()),
        draw_matrix=_matrix(deals, names, draw_rate),
        replies={renamed[name]: counts for name, counts in tally.replies.items()},
        boards=plan.boards.name if plan.boards else None,
        tables=_tables(deals, names, wins),
        wins_after=_wins_after(deals, names, wins),
    )


def _is_greedy(entrant: Entrant) -> bool:
    return entrant.identity.built_in == "greedy" and set(entrant.identity.parameters) <= {"seed"}


def _elos(deals: Deals, scores: Array, anchor: int | None) -> Array:
    """As `ratings`, rounded. Adding 0 turns -0.0 into 0.0."""
    return ratings(deals.circle, scores, deals.counts, anchor).round(1) + 0.0


def _win_rate(wins: Array, places: Array, counts: Array) -> Rate:
    """For a seat, of who has `places`, bool (kinds, places). Each place plays every rotation."""
    rotations = places.shape[1]
    return rate((wins * places).sum(1), places.sum(1) * rotations, counts)


def _standing(
    entrant: int, name: str, rating: Array, tally: Tally, deals: Deals, wins: Array
) -> Standing:
    counts = deals.counts
    places = deals.circle == entrant
    games = int(counts @ places.sum(1)) * places.shape[1]
    elo, low, high = rating.tolist()
    standing = Standing(
        name,
        elo,
        low,
        high,
        games=games,
        wins=float(counts @ (wins * places).sum(1)),
        draws=int(counts @ (places.sum(1) * deals.drawn.sum(1))),
        forfeits=int(counts @ (deals.forfeits.sum(1) * places).sum(1)),
        win_rate=_win_rate(wins, places, counts),
    )
    if tally.progress:
        distance, qualified, cube = (round(total / games, 6) for total in tally.progress[entrant])
        standing = replace(standing, distance_covered=distance, qualified=qualified, took_cube=cube)
    if tally.luck:
        adjusted, gain = adjusted_rate(np.array(tally.luck[entrant]), standing.win_rate)
        standing = replace(standing, adjusted_win_rate=adjusted, luck_gain=round(gain, 2))
    return standing


def _matrix(
    deals: Deals, names: Sequence[str], rate_of: Callable[[int, Array], Rate]
) -> dict[str, dict[str, Rate]]:
    """For each two entrants that met, `rate_of(entrant, counts)` over the deals where they did."""
    has_played = [(deals.circle == entrant).any(1) for entrant in range(len(names))]
    matrix: dict[str, dict[str, Rate]] = {name: {} for name in names}
    for entrant, name in enumerate(names):
        for rival, rivals_name in enumerate(names):
            met = has_played[entrant] & has_played[rival]
            if rival != entrant and met.any():
                matrix[name][rivals_name] = rate_of(entrant, deals.counts * met)
    return matrix


def _tables(deals: Deals, names: Sequence[str], wins: Array) -> list[TableWins]:
    players = deals.circle.shape[1]
    tables, table_of = np.unique(np.sort(deals.circle), axis=0, return_inverse=True)
    found = []
    for number, table in enumerate(tables.tolist()):
        rows = table_of.ravel() == number
        counts = deals.counts[rows]
        rates = {
            names[entrant]: _win_rate(wins[rows], deals.circle[rows] == entrant, counts)
            for entrant in table
        }
        agents = [names[entrant] for entrant in table]
        found.append(TableWins(agents, int(counts.sum()) * players, rates))
    return found


def _wins_after(
    deals: Deals, names: Sequence[str], wins: Array
) -> dict[str, dict[str, list[Rate | None]]]:
    """Each entrant's win rate when it sits one, two or three seats after each other."""
    players = deals.circle.shape[1]
    if players == 2:  # each always sits after the other, so the win matrix says it all
        return {}

    def after(entrant: int, other: int, seats: int) -> Rate | None:
        places = (deals.circle == entrant) & (np.roll(deals.circle, seats, 1) == other)
        rows = places.any(1)
        return _win_rate(wins[rows], places[rows], deals.counts[rows]) if rows.any() else None

    return {
        name: {
            others_name: [after(entrant, other, seats) for seats in range(1, players)]
            for other, others_name in enumerate(names)
            if other != entrant
        }
        for entrant, name in enumerate(names)
    }


def _variance_removed(deals: Deals) -> float | None:
    """The variance of a place's wins in a deal, against that if each rotation had its own dice."""

    def squares(values: Array, weights: Array) -> float:
        mean = weights @ values / weights.sum()
        return float((weights @ (values - mean) ** 2).sum())

    wins = deals.by_place
    circle_of = np.unique(deals.circle, axis=0, return_inverse=True)[1].ravel()
    starts = np.flatnonzero(np.diff(circle_of)) + 1  # the kinds are sorted by their circles
    together = 0.0
    apart = 0.0
    for rows in np.split(np.arange(len(circle_of)), starts):
        together += squares(wins[rows].sum(1), deals.counts[rows])
        apart += squares(wins[rows].reshape(len(rows), -1), deals.counts[rows])
    return round(1 - together / apart, 4) if apart > 1e-9 else None
