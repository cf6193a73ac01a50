"""Turns a tally into results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from otonakodomo_env.engine import Array

from ..runner.plan import Entrant, Plan
from ..runner.tally import Deals, Tally
from ..statistics import Rate, SequentialTest, adjusted_rate, rate, ratings
from .results import Results
from .standings import Lead, Standing, TableWins


def _is_greedy(entrant: Entrant) -> bool:
    return entrant.identity.built_in == "greedy" and set(entrant.identity.parameters) <= {"seed"}


def summarise(
    plan: Plan, tally: Tally, test: SequentialTest | None, names: Sequence[str]
) -> Results:
    """`names` stand for those of the plan's entrants."""
    deals, players, renamed = (
        tally.deals(),
        plan.rules.players,
        dict(zip(plan.names, names, strict=True)),
    )
    counts, wins, draws = deals.counts, deals.by_place.sum(1), deals.drawn.sum(1)
    anchor = next((i for i, e in enumerate(plan.entrants) if _is_greedy(e)), None)
    scores = wins + draws[:, None] / players
    elos = ratings(deals.circle, scores, counts, anchor).round(1) + 0.0
    first, second = np.argsort(-elos[:, 0], kind="stable")[:2]
    lead = ratings(deals.circle, scores, counts, second)[first].round(1) + 0.0
    seated = [deals.circle == entrant for entrant in range(len(names))]
    standings, matrix, draw_matrix = [], {}, {}
    for index, (name, places) in enumerate(zip(names, seated, strict=True)):
        won, seats = (wins * places).sum(1), places.sum(1)
        forfeits = int(counts @ (deals.forfeits.sum(1) * places).sum(1))
        totals = int(counts @ seats) * players, float(counts @ won), int(counts @ (seats * draws))
        win_rate = rate(won, seats * players, counts)
        progress: list[Any] = (
            [round(x / totals[0], 6) for x in tally.progress[index]] if tally.progress else []
        )
        elo, low, high = elos[index].tolist()
        standing = Standing(name, elo, low, high, *totals, forfeits, win_rate, *progress)
        if tally.luck:
            adjusted, gain = adjusted_rate(np.array(tally.luck[index]), win_rate)
            standing = replace(standing, adjusted_win_rate=adjusted, luck_gain=round(gain, 2))
        standings.append(standing)
        met = {
            rival: counts * both
            for rival, theirs in zip(names, seated, strict=True)
            if rival != name and (both := places.any(1) & theirs.any(1)).any()
        }
        matrix[name] = {rival: rate(won, seats * players, met[rival]) for rival in met}
        draw_matrix[name] = {rival: rate(draws, players, met[rival]) for rival in met}
    return Results(
        rules=plan.rules,
        seed=plan.seed,
        games=tally.games,
        draws=int(counts @ draws),
        draw_rate=rate(draws, players, counts),
        ratings=sorted(standings, key=lambda standing: -standing.elo),
        win_matrix=matrix,
        seat_wins=[rate(won, players, counts) for won in deals.by_seat.sum(1).T],
        lengths=dict(sorted(tally.lengths.items())),
        variance_removed=_variance_removed(deals) if plan.duplicate else None,
        verdict=(test.verdict(*tally.leads()) or "unsettled") if test else None,
        faults=[f._replace(agent=renamed.get(f.agent, f.agent)) for f in tally.faults],
        seconds_a_step={
            name: seconds / max(1, steps)
            for name, seconds, steps in zip(names, tally.seconds, tally.steps, strict=True)
        },
        lead=Lead(*lead.tolist()),
        draw_matrix=draw_matrix,
        replies={renamed[name]: counts for name, counts in tally.replies.items()},
        boards=plan.boards.name if plan.boards else None,
        tables=_tables(deals, names),
        wins_after=_wins_after(deals, names),
    )


def _tables(deals: Deals, names: Sequence[str]) -> list[TableWins]:
    wins, players, found = deals.by_place.sum(1), deals.circle.shape[1], []
    tables, index = np.unique(np.sort(deals.circle), axis=0, return_inverse=True)
    for number, table in enumerate(tables.tolist()):
        rows = index.ravel() == number
        counts, rates = deals.counts[rows], {}
        for entrant in dict.fromkeys(table):
            places = deals.circle[rows] == entrant
            won = (wins[rows] * places).sum(1)
            rates[names[entrant]] = rate(won, places.sum(1) * players, counts)
        found.append(TableWins([names[e] for e in table], int(counts.sum()) * players, rates))
    return found


def _wins_after(deals: Deals, names: Sequence[str]) -> dict[str, dict[str, list[Rate | None]]]:
    """With two players each always sits after the other, so the win matrix says it all."""
    wins, players = deals.by_place.sum(1), deals.circle.shape[1]

    def after(own: int, other: int, seats: int) -> Rate | None:
        places = (deals.circle == own) & (np.roll(deals.circle, seats, 1) == other)
        if not (rows := places.any(1)).any():
            return None
        return rate((wins * places).sum(1)[rows], places.sum(1)[rows] * players, deals.counts[rows])

    entrants = range(len(names) if players > 2 else 0)
    return {
        names[own]: {
            names[other]: [after(own, other, seats) for seats in range(1, players)]
            for other in entrants
            if other != own
        }
        for own in entrants
    }


def _variance_removed(deals: Deals) -> float | None:
    """The variance of a place's wins in a deal, against that if each rotation had its own dice."""

    def squares(values: Array, weights: Array) -> float:
        return float((weights @ (values - weights @ values / weights.sum()) ** 2).sum())

    together = apart = 0.0
    groups, wins = np.unique(deals.circle, axis=0, return_inverse=True)[1].ravel(), deals.by_place
    for rows in np.split(np.arange(len(groups)), np.flatnonzero(np.diff(groups)) + 1):
        together += squares(wins[rows].sum(1), deals.counts[rows])
        apart += squares(wins[rows].reshape(len(rows), -1), deals.counts[rows])
    return round(1 - together / apart, 4) if apart > 1e-9 else None
