"""The judgement of recorded games: what each decision cost."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from otonakodomo_env import Game, Record, States, render
from otonakodomo_env._util.checks import brief, check_bool, check_int
from otonakodomo_env.engine import Array

from .chances import DECIMALS, best_options, chances_of
from .kinds import SWAP_STEPS, awaits_option, kinds_of
from .values import best_option, option_values, row_of

DOUBTFUL = 0.01  # a decision that cost less than this is not worth rollouts
#: Games that are judged together. Few enough that `expert` still remembers its choice in a position
#: when another line of play comes by it.
AT_ONCE = 16


class Costs(NamedTuple):
    """What `decision_costs` returns: a row for each whole option that was played, or forfeited.

    Attributes:
        game: int64 (n,): which of the records.
        event: int64 (n,): its place in `render.list_events`.
        player: int64 (n,).
        kind: text (n,), as in `audit`.
        cost: float64 (n,): the chance of winning that it lost, from 0 to 1. It is 0 where the
            judge cannot tell.
        value: float64 (n,): the player's chance before it, or NaN where the judge cannot tell.
        best: int64 (n, 5): the steps of the judge's own choice, padded with -1; none where it
            cannot tell.

    Examples:
        >>> from otonakodomo_env import Rules
        >>> decision_costs(Record(Rules(), [])).cost.shape
        (0,)
    """

    game: Array
    event: Array
    player: Array
    kind: Array
    cost: Array
    value: Array
    best: Array


def decision_costs(
    records: Record | Iterable[Record], rollouts: int = 0, *, progress: bool = False
) -> Costs:
    """Judge every decision of some games, just as `audit` and a replay's graph do.

    Args:
        records: one or several.
        rollouts: for a second opinion on each decision that cost something, as the suites of
            `audit` were judged. 128 of them take about a second a game.
        progress: show a bar.

    Examples:
        ```python
        costs = decision_costs(Record.load("game.txt"))
        costs.cost[costs.player == 0].sum()
        ```
    """
    records = _checked(records)
    rollouts = check_int("rollouts", rollouts, 0, 10**6)
    no_rows = [np.empty(0, kind) for kind in (int, int, int, str, float, float)]
    parts = [Costs._make([*no_rows, np.empty((0, SWAP_STEPS), int)])]
    hidden = not check_bool("progress", progress)
    with tqdm(total=len(records), unit=" games", disable=hidden) as bar:
        for first, batch in _batches(records):
            costs, _ = judge_games(batch)
            if rollouts:
                _correct_by_rollouts(costs, batch, rollouts)
            parts.append(costs._replace(game=costs.game + first))
            bar.update(len(batch))
    return Costs._make(np.concatenate(column) for column in zip(*parts, strict=True))


def _checked(given: Any) -> list[Record]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    records = list(given) if is_several else [given]
    for record in records:
        if not isinstance(record, Record):
            raise ValueError(f"expected a Record, such as Record.load(path), not {brief(record)}")
    return records


def _batches(records: Sequence[Record]) -> list[tuple[int, list[Record]]]:
    """Runs of records that have the same rules, each with the number of its first."""
    batches: list[tuple[int, list[Record]]] = []
    for number, record in enumerate(records):
        last = batches[-1][1] if batches else []
        if 0 < len(last) < AT_ONCE and last[0].rules == record.rules:
            last.append(record)
        else:
            batches.append((number, [record]))
    return batches


def judge_games(
    records: Sequence[Record], seats: Sequence[int] | None = None
) -> tuple[Costs, States]:
    """The decisions of games under the same rules, and the position before each.

    With `seats`, only those of one seat in each game are judged.
    """
    by_game = [[game for game in record.positions() if not game.mid_option] for record in records]
    states = States.of([position for positions in by_game for position in positions])
    lengths = np.array([len(positions) for positions in by_game])
    games = np.repeat(np.arange(len(records)), lengths)
    events = np.concatenate([np.arange(length) for length in lengths])

    is_decision = awaits_option(states) & (events < lengths[games] - 1)
    if seats is not None:
        is_decision &= states.player == np.take(seats, games)
    rows = np.flatnonzero(is_decision)
    before = states[rows]

    needed = np.union1d(rows, rows + 1)
    chances = np.full((len(states), states.rules.players), np.nan)
    chances[needed] = chances_of(states[needed])
    value = chances[rows, before.player]
    cost = fall_in_chance(value, chances[rows + 1, before.player])
    judged = ~np.isnan(value)
    best = np.full((len(rows), SWAP_STEPS), -1)
    best[judged] = best_options(before[judged])
    kind = kinds_of(before, best)
    return Costs(games[rows], events[rows], before.player, kind, cost, value, best), before


def fall_in_chance(before: Array, after: Array) -> Array:
    """A choice that betters the judge's own costs nothing, and so does one that it cannot judge."""
    return np.nan_to_num(before - after).clip(min=0).round(DECIMALS)


def _correct_by_rollouts(costs: Costs, records: Sequence[Record], rollouts: int) -> None:
    """Value every option of each doubtful decision, and change its row in place."""
    events = [render.list_events(record.positions(), record.steps) for record in records]
    for row in np.flatnonzero(costs.cost > DOUBTFUL):
        event = events[costs.game[row]][costs.event[row]]
        if event.kind == "forfeit":
            continue
        position = States.of([event.before])
        values = option_values(position, rollouts)
        costs.value[row] = values.max()
        costs.cost[row] = values.max() - values[row_of(position.options().steps, event.steps)]
        costs.best[row] = best_option(position, values)
        costs.kind[row] = kinds_of(position, costs.best[row : row + 1])[0]


def event_of(game: Game, steps: Iterable[int]) -> render.Event[Game]:
    """The event that an option's steps would make. They may be padded with -1."""
    ids = [int(step) for step in steps if step >= 0]
    after = game.copy()
    for step in ids:
        after.apply(step)
    return render.Event(game, ids, after)
